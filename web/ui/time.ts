// Moments and stretches of a run, as people read and count them.

import { type TimeRange, lengthOf } from "../engine/query";
import { formatDuration, roundStep, scaleOf } from "./amount";

const SECOND = 1e9;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
/** From here on, seconds alone are hard to picture. */
const LONG = 2 * MINUTE;

const CLOCK_STEPS = [
  ...[15, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
];

/** The least round time that is at least `ns`, and a multiple of `unitNs`. */
export function roundTime(ns: number, unitNs = 1): number {
  if (ns <= 10 * SECOND) return unitNs * roundStep(ns / unitNs);
  const day = 24 * HOUR;
  const steps = [...CLOCK_STEPS, day * roundStep(ns / day)];
  return steps.find((step) => step >= ns && step % unitNs === 0) ?? unitNs * roundStep(ns / unitNs);
}

/** "1 h 20 min", "2 min 5.25 s". */
function formatClock(ns: number, decimals: number): string {
  const step = SECOND / 10 ** decimals;
  const round = Math.round(ns / step) * step;
  const [hours, minutes] = [Math.floor(round / HOUR), Math.floor((round % HOUR) / MINUTE)];
  const seconds = (round % MINUTE) / SECOND;
  const parts = [
    hours > 0 && `${hours} h`,
    minutes > 0 && `${minutes} min`,
    (seconds > 0 || round === 0) && `${seconds.toFixed(decimals)} s`,
  ];
  return parts.filter(Boolean).join(" ");
}

/** A moment of the run, with as many decimals as tell it from one `precisionNs` later. */
export function formatMoment(ns: number, precisionNs: number, largestNs = ns): string {
  const [size, symbol] = scaleOf(Math.max(largestNs, precisionNs));
  const decimals = Math.max(0, Math.ceil(Math.log10(size / Math.max(1, precisionNs)) - 1e-9));
  return largestNs >= LONG
    ? formatClock(ns, decimals)
    : `${(ns / size).toFixed(decimals)} ${symbol}`;
}

/** Time on the clock. A cost, which may be summed over threads, is an amount instead. */
export function formatElapsed(ns: number): string {
  return ns >= LONG ? formatClock(ns, 0) : formatDuration(ns);
}

/** "1.5 s to 3.0 s": no more decimals than the ends have, or than matter beside the length. */
export function formatRange(range: TimeRange): string {
  const { from, to } = range;
  let precision = 10 ** Math.max(0, Math.floor(Math.log10(lengthOf(range) / 100)));
  while (precision < to && from % (10 * precision) === 0 && to % (10 * precision) === 0)
    precision *= 10;
  return `${formatMoment(from, precision, to)} to ${formatMoment(to, precision, to)}`;
}
