// Time along the width of something: where a moment lies, the ticks, and the selected range.

import { clamp } from "../engine/arrays";
import { type TimeRange, lengthOf } from "../engine/query";
import { formatDuration, formatMoment, formatRange } from "./amount";
import type { Drag } from "./drag";
import type { Point } from "./point";
import { Figures, Tooltip } from "./tooltip";
import "./ui.css";

const TICK_DISTANCE = 80;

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

/** The least of 1, 2, 5, 10, 20 and so on that is at least `size`. */
export function roundStep(size: number): number {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(size)));
  return ([1, 2, 5].find((digit) => digit * power >= size) ?? 10) * power;
}

/** The dragged range, with ends as round as a pixel allows. null if it has no length. */
export function rangeOfDrag(scale: TimeScale, { start, end }: Drag): TimeRange | null {
  const step = roundStep(lengthOf(scale) / scale.width / 2);
  const timeOf = (x: number) => {
    const round = x >= scale.width ? Math.ceil : Math.round;
    return round(timeOfX(scale, clamp(x, 0, scale.width)) / step) * step;
  };
  const range = { from: timeOf(Math.min(start.x, end.x)), to: timeOf(Math.max(start.x, end.x)) };
  return range.from < range.to ? range : null;
}

export function TimeAxis({ scale, leastStep = 1 }: { scale: TimeScale; leastStep?: number }) {
  const wanted = (lengthOf(scale) * TICK_DISTANCE) / Math.max(1, scale.width);
  const step = leastStep * roundStep(wanted / leastStep);
  const ticks = [];
  for (let time = Math.ceil(scale.from / step) * step; time < scale.to; time += step) {
    const x = Math.round(xOfTime(scale, time));
    if (scale.width - x < TICK_DISTANCE / 2) break;
    ticks.push(<span style={{ left: `${x}px` }}>{formatMoment(time, step, scale.to)}</span>);
  }
  return (
    <div class="time-axis" aria-hidden>
      {ticks}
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
      <Figures title={formatRange(range)} subtitle={formatDuration(lengthOf(range))} />
    </Tooltip>
  );
}
