// Pairs the runs' measures, chooses which instances to draw, and turns points into lines.

import type { Measure, Series, System, SystemRun } from "../../data/system";
import { firstWhere } from "../../engine/arrays";
import { memoEach } from "../../engine/memo";
import { formatAmount, formatNumber } from "../../ui/amount";

/** One measure in every run. */
export interface Pair extends Omit<Measure, "series"> {
  /** By run; empty where it lacks the measure. */
  readonly series: readonly (readonly Series[])[];
  /** It is zero, or has no value, in every run. */
  readonly isZero: boolean;
}

const isZero = ({ low, high }: Series) => !low && !high;

export const pairsOf = memoEach(({ runs }: System): readonly Pair[] => {
  const pairs = new Map<string, Omit<Measure, "series"> & { series: (readonly Series[])[] }>();
  runs.forEach((run, side) => {
    for (const measure of run.measures) {
      const key = JSON.stringify([measure.collector, measure.name, measure.unit]);
      const pair = pairs.get(key) ?? { ...measure, series: runs.map(() => []) };
      pair.series[side] = measure.series;
      pairs.set(key, pair);
    }
  });
  // What is not available is no zero, and stays in view to say so.
  const isHidden = (series: Series) => isZero(series) && !series.unavailable;
  return [...pairs.values()].map((pair) => ({
    ...pair,
    isZero: pair.series.flat().every(isHidden),
  }));
});

/** The pair's instances, without the whole machine. Both a high level and a spike rank first. */
export const instancesOf = memoEach((pair: Pair): readonly string[] => {
  const weights = new Map<string, number>();
  for (const { instance, mean, high } of pair.series.flat()) {
    const weight = Math.abs(mean ?? 0) + Math.abs(high ?? 0);
    if (instance) weights.set(instance, Math.max(weight, weights.get(instance) ?? 0));
  }
  return [...weights].sort((a, b) => b[1] - a[1]).map(([instance]) => instance);
});

export const INSTANCES_DRAWN = 4;

/** The whole machine if `withWhole`, and the first few of `instances` that have something to show. */
export function chooseSeries(
  all: readonly Series[],
  instances: readonly string[],
  withWhole: boolean,
): Series[] {
  const byInstance = new Map(all.map((series) => [series.instance, series]));
  const whole = withWhole ? byInstance.get("") : undefined;
  const own = instances.flatMap((instance) => byInstance.get(instance) ?? []);
  const lively = own.filter((series) => !isZero(series));
  const shown = lively.length > 0 || whole ? lively : own;
  return [...(whole ? [whole] : []), ...shown.slice(0, INSTANCES_DRAWN)];
}

/** The value in each slot; NaN for a gap. */
export function valuesBySlot(run: SystemRun, series: Series, column: Float64Array): Float64Array {
  const values = new Float64Array(run.slots.endNs.length).fill(NaN);
  const end = series.first + series.count;
  for (let point = series.first; point < end; point++) {
    const until = point + 1 < end ? run.points.slot[point + 1] : values.length;
    values.fill(column[point], run.points.slot[point], until);
  }
  return values;
}

/** The series' point at a time; -1 if there is none. */
export function pointAt({ slots, points }: SystemRun, series: Series, timeNs: number): number {
  const slot = firstWhere(0, slots.endNs.length, (i) => slots.endNs[i] > timeNs);
  if (slot === slots.endNs.length || slots.startNs[slot] > timeNs) return -1;
  const next = firstWhere(series.first, series.first + series.count, (i) => points.slot[i] > slot);
  return next > series.first ? next - 1 : -1;
}

/** With three significant digits, or all that a large whole number has. */
export function formatLevel(value: number | null, unit: string): string {
  if (value === null || Number.isNaN(value)) return "–";
  const rounded = Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
  if (unit === "percent") return `${formatNumber(rounded)}%`;
  if (unit === "ratio") return formatNumber(rounded);
  if (unit.endsWith("/s")) return `${formatAmount(rounded, unit.slice(0, -2))}/s`;
  return formatAmount(rounded, unit);
}
