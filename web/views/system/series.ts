// Turns a measure into the lines of its charts.

import type { Instance, Measure, Series, SystemRun } from "../../data/system";
import type { Palette } from "../../design/theme";
import { firstWhere } from "../../engine/arrays";
import type { TimeRange } from "../../engine/query";
import { compareNaturally } from "../../engine/text";
import { formatAmount, formatNumber, formatPercent } from "../../ui/amount";

export const INSTANCES_DRAWN = 4;

const isZero = (series: Series | null) => !series?.low && !series?.high;

/** In every run. What is not available is no zero, and stays in view to say so. */
export function isAllZero({ instances }: Measure): boolean {
  return instances.every(({ series }) => series.every((own) => isZero(own) && !own?.unavailable));
}

export interface Line {
  readonly title: string;
  readonly colour: string;
  /** An outline of many instances, which has no figures but its peak. */
  readonly isEnvelope: boolean;
  readonly mean: number;
  readonly least: number;
  readonly peak: number;
  /** By slot; NaN for a gap. */
  readonly values: Float64Array;
  /** By slot, as in `Points.weight`. */
  readonly weights: Float64Array | null;
  /** By slot, if ticks were joined: the least and the greatest of them. */
  readonly extremes: readonly [low: Float64Array, high: Float64Array] | null;
}

/** By slot: the greatest value that any of the series has in a column of the points. */
function greatestBySlot(run: SystemRun, all: readonly Series[], column: Float64Array) {
  const values = new Float64Array(run.slots.endNs.length).fill(NaN);
  for (const { first, count } of all) {
    for (let point = first; point < first + count; point++) {
      const value = column[point];
      if (Number.isNaN(value)) continue;
      const until = point + 1 < first + count ? run.points.slot[point + 1] : values.length;
      for (let slot = run.points.slot[point]; slot < until; slot++) {
        if (!(values[slot] >= value)) values[slot] = value;
      }
    }
  }
  return values;
}

function lineOf(run: SystemRun, series: Series, title: string, colour: string): Line {
  const { mean, low, high, weight } = run.points;
  const bySlot = (column: Float64Array) => greatestBySlot(run, [series], column);
  return {
    title,
    colour,
    isEnvelope: false,
    mean: series.mean ?? NaN,
    least: series.low ?? 0,
    peak: series.high ?? 0,
    values: bySlot(mean),
    weights: bySlot(weight),
    extremes: run.ticksPerSlot > 1 ? [bySlot(low), bySlot(high)] : null,
  };
}

/** One hot CPU of 192 must show, whichever it is. */
function envelopeOf(run: SystemRun, rest: readonly Series[], colour: string): Line {
  return {
    title: `highest of ${formatNumber(rest.length)} more`,
    colour,
    isEnvelope: true,
    mean: NaN,
    least: 0,
    peak: rest.reduce((most, { high }) => Math.max(most, high ?? 0), 0),
    values: greatestBySlot(run, rest, run.ticksPerSlot > 1 ? run.points.high : run.points.mean),
    weights: null,
    extremes: null,
  };
}

/** By run. An instance has one colour in all runs. */
export function linesOf(
  runs: readonly SystemRun[],
  instances: readonly Instance[],
  palette: Palette,
): Line[][] {
  const colours = [0, 2, 3, 5].map((i) => palette.lines[i]); // the second is like the whole machine's
  const whole = instances.filter(({ name }) => name === "");
  const parts = instances.filter(({ name }) => name !== "");
  const lively = parts.filter(({ series }) => !series.every(isZero));
  const shown = lively.length > 0 || whole.length > 0 ? lively : parts;
  // In order of name, a CPU or a disk keeps its colour from one graph to the next.
  const top = shown.slice(0, INSTANCES_DRAWN).sort((a, b) => compareNaturally(a.name, b.name));
  const drawn = [...whole, ...top];
  return runs.map((run, side) => {
    const lines = drawn.flatMap(({ name, series: { [side]: series } }, i) => {
      const colour = name === "" ? palette.running : colours[i - whole.length];
      return series && series.mean !== null ? [lineOf(run, series, name, colour)] : [];
    });
    const rest = lively.slice(INSTANCES_DRAWN).flatMap(({ series }) => series[side] ?? []);
    return rest.length > 0 ? [...lines, envelopeOf(run, rest, palette.muted)] : lines;
  });
}

/** -1 if no slot covers the time. */
export function slotAt({ slots }: SystemRun, timeNs: number): number {
  const slot = firstWhere(0, slots.endNs.length, (i) => slots.endNs[i] > timeNs);
  return slot < slots.endNs.length && slots.startNs[slot] <= timeNs ? slot : -1;
}

/** The mean and the peak of the slots that overlap a range, each counting for as much as it does. */
export function summarize({ slots }: SystemRun, line: Line, { from, to }: TimeRange) {
  let [sum, whole, peak] = [0, 0, -Infinity];
  line.values.forEach((value, slot) => {
    const overlap = Math.min(to, slots.endNs[slot]) - Math.max(from, slots.startNs[slot]);
    if (overlap <= 0 || Number.isNaN(value)) return;
    const length = slots.endNs[slot] - slots.startNs[slot];
    const weight = (line.weights?.[slot] || length) * (overlap / length);
    sum += value * weight;
    whole += weight;
    peak = Math.max(peak, line.extremes?.[1][slot] ?? value);
  });
  return { mean: sum / whole, peak };
}

function formatPlain(value: number): string {
  const size = Math.abs(value);
  if (size >= 99.95 || Number.isInteger(value)) return formatNumber(Math.round(value));
  if (size < 0.0005) return value < 0 ? ">-0.001" : "<0.001";
  return value.toFixed(size >= 9.995 ? 1 : size >= 0.0995 ? 2 : 3);
}

/** As `scorch system` prints a value. */
export function formatLevel(value: number, unit: string): string {
  if (!Number.isFinite(value)) return "–";
  if (unit.endsWith("/s")) return `${formatLevel(value, unit.slice(0, -2))}/s`;
  if (unit === "percent") return formatPercent(value / 100);
  if (unit === "bytes" || unit === "nanoseconds") return formatAmount(value, unit);
  return ["", "count", "ratio"].includes(unit)
    ? formatPlain(value)
    : `${formatPlain(value)} ${unit}`;
}
