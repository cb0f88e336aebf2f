// Every view, in the order of the tabs. The first that is shown opens first.

import { flameView } from "./flame/flame-view";
import type { View } from "./view";

export const VIEWS: readonly View[] = [flameView];
