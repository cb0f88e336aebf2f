// A lane for each value of a label, in an order.

import type { Label, Metric, Profile } from "../../data/report";
import { filterIds, maximum } from "../../engine/arrays";
import { type Group, groupsOf } from "../../engine/labels";
import { memo } from "../../engine/memo";
import type { Query } from "../../engine/query";
import { type Rows, rowsAtAnyTime, sumRows } from "../../engine/select";
import { compareNaturally } from "../../engine/text";
import { spansOf, threadSpansOf, timeIn } from "./spans";

export type Lane = Group;

export const LANE_ORDERS = ["weight", "name", "start"] as const;
export type LaneOrder = (typeof LANE_ORDERS)[number];

/** Under the metric "wall" every thread weighs as much as it lived, so only running counts. */
function weightOf({ samples }: Profile, metric: Metric, rows: Rows): number {
  const running = filterIds(rows, (row) => samples.isWaiting[row] === 0);
  return sumRows(metric, running);
}

const startOf = ({ rows }: Lane) => rows.at(0) ?? Number.MAX_SAFE_INTEGER;

const sortLanes = memo(
  (profile: Profile, metric: Metric, lanes: readonly Lane[], order: LaneOrder) => {
    if (order === "name") return [...lanes].sort((a, b) => compareNaturally(a.title, b.title));
    if (order === "start") return [...lanes].sort((a, b) => startOf(a) - startOf(b));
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

/** Samples come a little early or late, so threads that take turns seem to overlap by this much. */
const SLIGHT_OVERLAP = 1.25;

/** A flame chart has room for one stack at a time. Of threads that overlap, it gets the busiest. */
export const chartedOf = memo((profile: Profile, metric: Metric, { rows }: Lane) => {
  const threads = threadSpansOf(profile, rows);
  const all = spansOf(profile, rows);
  const apart = threads.reduce((sum, spans) => sum + timeIn(spans), 0);
  if (apart <= SLIGHT_OVERLAP * timeIn(all)) return { spans: all, threadCount: 1 };
  const weights = threads.map((spans) => weightOf(profile, metric, spans.rows));
  return {
    spans: threads[Math.max(0, weights.indexOf(maximum(weights)))],
    threadCount: threads.length,
  };
});
