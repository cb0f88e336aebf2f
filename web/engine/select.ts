// Decides which samples a query keeps.

import type { Metric, Profile } from "../data/report";
import { filterIds, firstWhere, indexes, mapIds, maximum, sum } from "./arrays";
import { memo, memoEach } from "./memo";
import type { LabelFilter, Query, Target, TimeRange } from "./query";
import { isTargetRoot, markFrames } from "./targets";
import { markDescendants } from "./tree";

/** Ids in `Samples`, ascending and so in order of time. */
export type Rows = Uint32Array;

export const allRows = memoEach(({ samples }: Profile): Rows => indexes(samples.count));

function keptLabelSets(profile: Profile, filters: readonly LabelFilter[]): Uint8Array {
  const isKept = new Uint8Array(profile.labelSets.count).fill(1);
  for (const filter of filters) {
    const label = profile.labelSets.labels.find(({ key }) => key === filter.key);
    if (!label) return isKept.fill(0);
    const wanted = new Set(filter.values);
    label.value.forEach((value, set) => {
      if (!wanted.has(label.values[value])) isKept[set] = 0;
    });
  }
  return isKept;
}

/** Returns a test of whether a sample's path holds one of the targets. */
function holdsAny(profile: Profile, targets: readonly Target[]): (row: number) => boolean {
  const { stacks, roots, traces, samples } = profile;
  const isTarget = markFrames(profile, targets);
  const inStack = new Uint8Array(stacks.count);
  for (let stack = 1; stack < stacks.count; stack++) inStack[stack] = isTarget[stacks.frame[stack]];
  markDescendants(stacks.parent, inStack);
  const inRoot = roots.map((names) => names.some((name) => isTargetRoot(profile, targets, name)));
  const inTrace = mapIds(indexes(traces.count), (trace) =>
    Number(inStack[traces.stack[trace]] === 1 || inRoot[traces.root[trace]]),
  );
  return (row) => inTrace[samples.trace[row]] === 1;
}

const filterRows = memo(
  (
    profile: Profile,
    metric: Metric,
    labels: readonly LabelFilter[],
    focus: readonly Target[],
    ignore: readonly Target[],
  ): Rows => {
    const { labelSet } = profile.samples;
    const isKept = keptLabelSets(profile, labels);
    let rows = allRows(profile);
    if (metric.values.includes(0)) rows = filterIds(rows, (row) => metric.values[row] !== 0);
    if (labels.length > 0) rows = filterIds(rows, (row) => isKept[labelSet[row]] === 1);
    for (const target of focus) rows = filterIds(rows, holdsAny(profile, [target]));
    if (ignore.length === 0) return rows;
    const isIgnored = holdsAny(profile, ignore);
    return filterIds(rows, (row) => !isIgnored(row));
  },
);

/** The samples that pass everything but the query's time range. */
export function rowsAtAnyTime({ profile, metric, labels, focus, ignore }: Query): Rows {
  return filterRows(profile, metric, labels, focus, ignore);
}

function rowsStartingIn({ samples }: Profile, rows: Rows, range: TimeRange): Rows {
  const { timeNs } = samples;
  const firstFrom = (time: number) => firstWhere(0, rows.length, (i) => timeNs[rows[i]] >= time);
  return rows.subarray(firstFrom(range.from), firstFrom(range.to));
}

const longestOf = memoEach((metric: Metric) => maximum(metric.values));

/** Those that may reach into a range: a wait can have begun long before it. */
function rowsNear(profile: Profile, metric: Metric, rows: Rows, { from, to }: TimeRange): Rows {
  const reach = metric.isElapsed ? longestOf(metric) : 0;
  return rowsStartingIn(profile, rows, { from: from - reach, to });
}

const cutElapsed = memo((profile: Profile, metric: Metric, range: TimeRange): Metric => {
  const { timeNs, endNs } = profile.samples;
  // The sum of a bucket may seem to last beyond the run.
  const to = range.to < endNs ? range.to : Infinity;
  const values = new Float64Array(metric.values.length);
  const rows = rowsNear(profile, metric, allRows(profile), range);
  for (let i = 0; i < rows.length; i++) {
    const start = timeNs[rows[i]];
    const value = metric.values[rows[i]];
    const before = Math.max(0, range.from - start);
    values[rows[i]] = before > 0 && before >= value ? 0 : Math.min(value, to - start) - before;
  }
  return { ...metric, values };
});

/** The query's metric, with elapsed time cut to the query's range. */
export function selectedMetric({ profile, metric, time }: Query): Metric {
  return time && metric.isElapsed ? cutElapsed(profile, metric, time) : metric;
}

function rowsWithin(profile: Profile, metric: Metric, rows: Rows, range: TimeRange): Rows {
  const near = rowsNear(profile, metric, rows, range);
  if (!metric.isElapsed) return near;
  const { values } = cutElapsed(profile, metric, range);
  return filterIds(near, (row) => values[row] !== 0);
}

const rememberedRowsWithin = memo(rowsWithin);

/** Their values are those of `selectedMetric`. */
export function selectedRows(query: Query): Rows {
  const { profile, metric, time } = query;
  const rows = rowsAtAnyTime(query);
  return time ? rememberedRowsWithin(profile, metric, rows, time) : rows;
}

export function sumRows(metric: Metric, rows: Rows): number {
  let total = 0;
  for (let i = 0; i < rows.length; i++) total += metric.values[rows[i]];
  return total;
}

/** What some samples, such as a thread's, have in the query's time. */
export function sumInTime(query: Query, rows: Rows): number {
  const { profile, metric, time } = query;
  return sumRows(selectedMetric(query), time ? rowsNear(profile, metric, rows, time) : rows);
}

/** Of all samples, whatever is selected. */
export const wholeTotal = memoEach((metric: Metric) => sum(metric.values));

const rememberedSum = memo(sumRows);

/** The `total` of `scorch top --json`. */
export function selectedTotal(query: Query): number {
  return rememberedSum(selectedMetric(query), selectedRows(query));
}
