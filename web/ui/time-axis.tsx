// Time along the width of something: where a moment lies, the ticks, and the selected range.

import { clamp, maximum } from "../engine/arrays";
import { type TimeRange, lengthOf } from "../engine/query";
import type { Drag } from "./drag";
import type { Point } from "./point";
import { formatElapsed, formatMoment, formatRange, roundTime } from "./time";
import { Figures, Tooltip } from "./tooltip";
import "./ui.css";

const TICK_DISTANCE = 80;
/** Of a tick's label; generous, to leave a gap before the next. */
const LETTER_WIDTH = 7;

/** A range of time laid over `width` pixels. */
export interface TimeScale extends TimeRange {
  readonly width: number;
}

export function xOfTime(scale: TimeScale, time: number): number {
  return ((time - scale.from) / lengthOf(scale)) * scale.width;
}

export function timeOfX(scale: TimeScale, x: number): number {
  return scale.from + (x / scale.width) * lengthOf(scale);
}

/** The dragged range, with ends as round as a pixel allows. null if it has no length. */
export function rangeOfDrag(scale: TimeScale, { start, end }: Drag): TimeRange | null {
  const step = roundTime(lengthOf(scale) / scale.width / 2);
  const timeOf = (x: number) => {
    const round = x >= scale.width ? Math.ceil : Math.round;
    return round(timeOfX(scale, clamp(x, 0, scale.width)) / step) * step;
  };
  const range = { from: timeOf(Math.min(start.x, end.x)), to: timeOf(Math.max(start.x, end.x)) };
  return range.from < range.to ? range : null;
}

function ticksOf(scale: TimeScale, distance: number, leastStep: number) {
  const step = roundTime((lengthOf(scale) * distance) / Math.max(1, scale.width), leastStep);
  const ticks = [];
  for (let time = Math.ceil(scale.from / step) * step; time < scale.to; time += step) {
    const x = Math.round(xOfTime(scale, time));
    const label = formatMoment(time, step, scale.to);
    if (scale.width - x >= label.length * LETTER_WIDTH) ticks.push({ x, label });
  }
  return ticks;
}

export function TimeAxis({ scale, leastStep = 1 }: { scale: TimeScale; leastStep?: number }) {
  // Zoomed in on a late moment of a long run, labels need more room than usual.
  const lengths = ticksOf(scale, TICK_DISTANCE, leastStep).map(({ label }) => label.length);
  const ticks = ticksOf(scale, Math.max(TICK_DISTANCE, maximum(lengths) * LETTER_WIDTH), leastStep);
  return (
    <div class="time-axis" aria-hidden>
      {ticks.map(({ x, label }) => (
        <span style={{ left: `${x}px` }}>{label}</span>
      ))}
    </div>
  );
}

/** Veils its parent outside the range. */
export function RangeVeil({ scale, range }: { scale: TimeScale; range: TimeRange | null }) {
  if (!range) return null;
  const edge = (time: number) => clamp(Math.round(xOfTime(scale, time)), -2, scale.width + 2);
  const [left, right] = [edge(range.from), edge(range.to)];
  return (
    <div class="veil">
      <div style={{ left: `${left}px`, width: `${Math.max(2, right - left)}px` }} />
    </div>
  );
}

export function RangeTooltip({ at, range }: { at: Point; range: TimeRange }) {
  return (
    <Tooltip at={at}>
      <Figures title={formatRange(range)} subtitle={formatElapsed(lengthOf(range))} />
    </Tooltip>
  );
}
