// Values as people read them, digit for digit as `src/render/text/amount.c` prints them.

import type { Metric } from "../data/report";

type Scale = readonly [size: number, symbol: string];

const TIME_SCALES: readonly Scale[] = [
  [1, "ns"],
  [1e3, "µs"],
  [1e6, "ms"],
  [1e9, "s"],
];
const BYTE_SCALES = ["B", "KiB", "MiB", "GiB", "TiB"].map((name, i): Scale => [1024 ** i, name]);

/** As C's printf, which rounds an exact half to the even digit. */
function fixed(number: number, decimals: number): string {
  const text = number.toFixed(decimals);
  const isHalf = Math.abs(number * 2 ** (decimals + 1)) % 2 === 1;
  const isOdd = Number(text.at(-1)) % 2 === 1;
  return isHalf && isOdd ? number.toFixed(decimals + 1).slice(0, -1) : text;
}

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });

/** With commas between thousands, and at most three decimals. */
export function formatNumber(number: number): string {
  if (number === 0) return "0";
  return Math.abs(number) < 0.001 ? String(Number(number.toPrecision(3))) : grouped.format(number);
}

const formatWhole = (number: number) =>
  formatNumber(Math.sign(number) * Math.round(Math.abs(number)));

export function scaleOf(number: number, scales = TIME_SCALES): Scale {
  return scales.findLast(([size]) => Math.abs(number) >= size * 0.9995) ?? scales[0];
}

function formatScaled(number: number, scales: readonly Scale[]): string {
  const [size, symbol] = scaleOf(number, scales);
  const scaled = number / size;
  const isWhole = Math.abs(scaled) >= 99.95 || (size === 1 && Number.isInteger(scaled));
  const digits = isWhole ? formatWhole(scaled) : fixed(scaled, Math.abs(scaled) >= 9.995 ? 1 : 2);
  return `${digits} ${symbol}`;
}

/** "2.31 s", "14.5 MiB", "1,234" for a count, and "1,234 widgets" for any other unit. */
export function formatAmount(number: number, unit: string): string {
  if (unit === "nanoseconds") return formatDuration(number);
  if (unit === "bytes") return formatScaled(number, BYTE_SCALES);
  return unit === "count" || unit === "" ? formatNumber(number) : `${formatNumber(number)} ${unit}`;
}

export function formatDuration(ns: number): string {
  return formatScaled(ns, TIME_SCALES);
}

/** For use outside a table, where a count needs its noun: "1,234 samples". */
export function formatValue(number: number, metric: Pick<Metric, "name" | "unit">): string {
  const amount = formatAmount(number, metric.unit);
  if (metric.unit !== "count") return amount;
  return metric.name === "samples" ? formatCount(number, "sample") : `${amount} ${metric.name}`;
}

/** "1 thread", "2 threads". */
export function formatCount(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** A share as "4.1%": with one decimal, but none from 100% and two below 0.1%. */
export function formatPercent(share: number): string {
  const percent = 100 * share;
  const size = Math.abs(percent);
  if (size < 0.005 || !Number.isFinite(size)) return "0%";
  return `${size >= 99.95 ? formatWhole(percent) : fixed(percent, size < 0.095 ? 2 : 1)}%`;
}

/** The same with its sign: "+4.1%". */
export function formatChange(share: number): string {
  return (100 * share >= 0.005 ? "+" : "") + formatPercent(share);
}

/** The change as a share of `before`, or else "new" or "gone". */
export function formatGrowth(before: number, after: number): string {
  if ((before === 0) !== (after === 0)) return before === 0 ? "new" : "gone";
  return formatChange(before === 0 ? 0 : (after - before) / before);
}

/** The least of 1, 2, 5, 10, 20 and so on that is at least `size`. */
export function roundStep(size: number): number {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(size)));
  return ([1, 2, 5].find((digit) => digit * power >= size) ?? 10) * power;
}
