// Every view, in the order of the tabs. The first that is shown opens first.

import { comparisonView } from "./comparison/comparison";
import { flameView } from "./flame/flame-view";
import { guideView } from "./guide/guide";
import { overviewView } from "./overview/overview";
import { systemView } from "./system/system";
import type { View } from "./view";

export const VIEWS: readonly View[] = [
  overviewView,
  comparisonView,
  flameView,
  systemView,
  guideView,
];
