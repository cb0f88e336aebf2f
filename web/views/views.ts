// Every view, in the order of the tabs. The first that is shown opens first.

import { comparisonView } from "./comparison/comparison";
import { flameView } from "./flame/flame-view";
import { functionsView } from "./functions/functions-view";
import { guideView } from "./guide/guide";
import { heatMapView } from "./heat-map/heat-map-view";
import { overviewView } from "./overview/overview";
import { systemView } from "./system/system";
import { timelineView } from "./timeline/timeline-view";
import type { View } from "./view";

export const VIEWS: readonly View[] = [
  overviewView,
  comparisonView,
  flameView,
  functionsView,
  heatMapView,
  timelineView,
  systemView,
  guideView,
];
