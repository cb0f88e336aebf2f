// Decides which samples a query keeps.

import type { Metric, Profile } from "../data/report";
import { filterIds, firstWhere, indexes, mapIds, sum } from "./arrays";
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

export function rowsWithin(profile: Profile, rows: Rows, range: TimeRange): Rows {
  const { timeNs } = profile.samples;
  const firstFrom = (time: number) => firstWhere(0, rows.length, (i) => timeNs[rows[i]] >= time);
  return rows.subarray(firstFrom(range.from), firstFrom(range.to));
}

const rememberedRowsWithin = memo(rowsWithin);

export function selectedRows(query: Query): Rows {
  const rows = rowsAtAnyTime(query);
  return query.time ? rememberedRowsWithin(query.profile, rows, query.time) : rows;
}

export function sumRows(metric: Metric, rows: Rows): number {
  let total = 0;
  for (let i = 0; i < rows.length; i++) total += metric.values[rows[i]];
  return total;
}

/** Of all samples, whatever is selected. */
export const wholeTotal = memoEach((metric: Metric) => sum(metric.values));

const rememberedSum = memo(sumRows);

/** The `total` of `scorch top --json`. */
export function selectedTotal(query: Query): number {
  return rememberedSum(query.metric, selectedRows(query));
}
