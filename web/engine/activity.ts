// Sums samples into equal steps of time.

import type { Metric, Profile } from "../data/report";
import { memo, memoEach } from "./memo";
import type { Rows } from "./select";

export interface Activity {
  readonly running: Float64Array;
  readonly waiting: Float64Array;
}

/** Shares `amount` among the bins from `start` to `end`, which may lie outside them or be fractions. */
export function spread(bins: Float64Array, start: number, end: number, amount: number): void {
  const perBin = amount / (end - start);
  const last = Math.min(bins.length, end);
  for (let bin = Math.max(0, Math.floor(start)); bin < last; bin++) {
    bins[bin] += perBin * (Math.min(end, bin + 1) - Math.max(start, bin));
  }
}

/** By sample: for how many nanoseconds it stands, or 0 where the profile doesn't say. */
export const lengthsOf = memoEach(({ samples, metrics }: Profile): Float64Array => {
  const main = samples.lengthMetric === null ? null : metrics[samples.lengthMetric];
  const lengths = main ? main.values.slice() : new Float64Array(samples.count);
  // Some profilers have a metric for each kind of wait.
  for (const { values } of metrics.filter((metric) => metric.isElapsed && metric !== main)) {
    for (let row = 0; row < lengths.length; row++) lengths[row] ||= values[row];
  }
  return lengths;
});

/**
 * Steps start at time 0. A sample counts in the step of its time, unless it is long: then it is shared
 * among the steps that it covers, or they would show how samples happen to fall into them.
 */
export const activityOf = memo(
  (profile: Profile, metric: Metric, rows: Rows, stepNs: number, stepCount: number): Activity => {
    const { timeNs, isWaiting, bucketNs, firstTimed } = profile.samples;
    const lengths = lengthsOf(profile);
    const running = new Float64Array(stepCount);
    const waiting = new Float64Array(stepCount);
    // In steps. Counts stay whole numbers for as long as they can.
    const longest = metric.unit === "nanoseconds" ? 0.1 : 1;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      if (row < firstTimed) continue;
      const bins = isWaiting[row] ? waiting : running;
      const start = timeNs[row] / stepNs;
      const length = Math.max(bucketNs, lengths[row]) / stepNs;
      if (length > longest) spread(bins, start, start + length, metric.values[row]);
      else bins[Math.min(stepCount - 1, Math.floor(start))] += metric.values[row];
    }
    return { running, waiting };
  },
);
