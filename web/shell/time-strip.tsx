// The whole run in miniature. Dragging over it selects a time.

import { useCallback, useRef } from "preact/hooks";

import { type Palette, usePalette } from "../design/theme";
import { type Activity, activityOf } from "../engine/activity";
import { clamp, maximum } from "../engine/arrays";
import { type Query, lengthOf, wholeRun } from "../engine/query";
import { rowsAtAnyTime } from "../engine/select";
import { useKeys } from "../state/keys";
import { selectTime } from "../state/selection";
import { Canvas, type Context, fillSharp } from "../ui/canvas";
import { useDrag } from "../ui/drag";
import { useHover } from "../ui/hover";
import { useSize } from "../ui/size";
import { roundTime } from "../ui/time";
import { RangeTooltip, RangeVeil, TimeAxis, rangeOfDrag } from "../ui/time-axis";

const HEIGHT = 30;
/** With fewer, the bars would show how the samples fall into steps, and not what the program did. */
const SAMPLES_IN_STEP = 8;

function drawActivity(context: Context, palette: Palette, activity: Activity, barWidth: number) {
  const { running, waiting } = activity;
  const both = running.map((value, step) => value + waiting[step]);
  const peak = maximum(both);
  const drawBars = (values: Float64Array, colour: string) => {
    context.fillStyle = colour;
    values.forEach((value, step) => {
      const height = (value / peak) * HEIGHT;
      if (value > 0) fillSharp(context, step * barWidth, HEIGHT - height, barWidth, height);
    });
  };
  drawBars(both, palette.waiting);
  drawBars(running, palette.running);
}

function moveSelection({ profile, time }: Query, direction: number): void {
  if (!time) return;
  const length = lengthOf(time);
  const from = clamp(time.from + direction * length, 0, profile.samples.endNs - length);
  selectTime({ from, to: from + length });
}

export function TimeStrip({ query }: { query: Query }) {
  const { profile, metric } = query;
  const ref = useRef<HTMLDivElement>(null);
  const { width } = useSize(ref);
  const palette = usePalette();
  const scale = { ...wholeRun(profile), width };

  const mostSteps = clamp(profile.samples.eventCount / SAMPLES_IN_STEP, 40, width);
  const step = roundTime(scale.to / mostSteps);
  const stepCount = Math.ceil(scale.to / step);
  const activity =
    width > 0 ? activityOf(profile, metric, rowsAtAnyTime(query), step, stepCount) : null;
  const barWidth = (step / scale.to) * width;
  const draw = useCallback(
    (context: Context) => activity && drawActivity(context, palette, activity, barWidth),
    [palette, activity, barWidth],
  );

  const [hover, hoverProps] = useHover();
  const [drag, dragProps] = useDrag({
    onDrop: (dropped) => selectTime(rangeOfDrag(scale, dropped)),
    onClick: () => selectTime(null),
  });
  const dragged = drag && rangeOfDrag(scale, drag);
  useKeys({ "[": () => moveSelection(query, -1), "]": () => moveSelection(query, 1) });

  return (
    <div
      ref={ref}
      class="time-strip"
      role="img"
      aria-label="Activity over time"
      title={
        drag ? undefined : `${metric.name} over time, with waiting in grey. Drag to select a time.`
      }
      {...dragProps}
      {...hoverProps}
    >
      <Canvas width={width} height={HEIGHT} draw={draw} />
      <TimeAxis scale={scale} />
      <RangeVeil scale={scale} range={dragged ?? query.time} />
      {dragged && hover && <RangeTooltip at={hover.inWindow} range={dragged} />}
    </div>
  );
}
