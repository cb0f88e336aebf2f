// A lane for each value of a label, in an order.

import type { Label, Metric, Profile } from "../../data/report";
import { filterIds } from "../../engine/arrays";
import { type Group, groupsOf } from "../../engine/labels";
import { memo } from "../../engine/memo";
import type { Query } from "../../engine/query";
import { type Rows, rowsAtAnyTime, sumRows } from "../../engine/select";
import { compareNaturally } from "../../engine/text";

export type Lane = Group;

export const LANE_ORDERS = ["weight", "name", "start"] as const;
export type LaneOrder = (typeof LANE_ORDERS)[number];

/** Under the metric "wall" every thread weighs as much as it lived, so only running counts. */
function weightOf({ samples }: Profile, metric: Metric, rows: Rows): number {
  const running = filterIds(rows, (row) => samples.isWaiting[row] === 0);
  return sumRows(metric, running);
}

const sortLanes = memo(
  (profile: Profile, metric: Metric, lanes: readonly Lane[], order: LaneOrder) => {
    if (order === "name") return [...lanes].sort((a, b) => compareNaturally(a.title, b.title));
    if (order === "start") return [...lanes].sort((a, b) => a.rows[0] - b.rows[0]);
    return lanes
      .map((lane) => ({
        lane,
        running: weightOf(profile, metric, lane.rows),
        all: sumRows(metric, lane.rows),
      }))
      .sort((a, b) => b.running - a.running || b.all - a.all)
      .map(({ lane }) => lane);
  },
);

const oneLane = memo((rows: Rows): Lane[] =>
  rows.length > 0 ? [{ value: "", title: "all", rows }] : [],
);

/** The samples that lack the label are of many threads, and so are the least telling. */
const withUnlabelledLast = memo((lanes: readonly Lane[]) =>
  [...lanes].sort((a, b) => Number(a.value === "") - Number(b.value === "")),
);

/** Without a label, all samples share one lane. */
export function lanesOf(query: Query, label: Label | undefined, order: LaneOrder): readonly Lane[] {
  if (!label) return oneLane(rowsAtAnyTime(query));
  return withUnlabelledLast(sortLanes(query.profile, query.metric, groupsOf(query, label), order));
}
