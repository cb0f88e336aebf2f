// The part of a pane that lies along the time axis. Dragging selects, and the wheel zooms and pans.

import type { ComponentChildren } from "preact";

import type { TimeRange } from "../../engine/query";
import { selectTime } from "../../state/selection";
import { useDrag } from "../../ui/drag";
import { type Hover, useHover } from "../../ui/hover";
import { type Point, pointOf } from "../../ui/point";
import { RangeTooltip, RangeVeil, type TimeScale, rangeOfDrag } from "../../ui/time-axis";
import type { TimeWindow } from "./window";

/** What the panes share. */
export interface Timing {
  readonly scale: TimeScale;
  readonly window: TimeWindow;
  readonly selection: TimeRange | null;
}

interface Props {
  readonly label: string;
  readonly timing: Timing;
  readonly onClick: (point: Point) => void;
  /** Draws what the pointer brings up. */
  readonly hovering: (hover: Hover) => ComponentChildren;
  readonly children: ComponentChildren;
}

const PIXELS_TO_DOUBLE = 200;

function turnWheel(event: WheelEvent, { scale, window }: Timing): void {
  const sideways = event.deltaX || (event.shiftKey ? event.deltaY : 0);
  // A pinch on a touchpad comes as the wheel with Ctrl.
  if (event.ctrlKey || event.metaKey) {
    window.zoom(2 ** (event.deltaY / PIXELS_TO_DOUBLE), pointOf(event).x / scale.width);
  } else if (Math.abs(sideways) >= Math.abs(event.deltaY)) {
    window.pan(sideways / scale.width);
  } else {
    return;
  }
  event.preventDefault();
}

export function Track({ label, timing, onClick, hovering, children }: Props) {
  const { scale, selection } = timing;
  const [hover, hoverProps] = useHover();
  const [drag, dragProps] = useDrag({
    onDrop: (dropped) => selectTime(rangeOfDrag(scale, dropped)),
    onClick: (click) => onClick(click.end),
  });
  const dragged = drag && rangeOfDrag(scale, drag);
  return (
    <div
      class="track"
      role="img"
      aria-label={label}
      onWheel={(event) => turnWheel(event, timing)}
      {...dragProps}
      {...hoverProps}
    >
      {children}
      <RangeVeil scale={scale} range={dragged ?? selection} />
      {hover && (dragged ? <RangeTooltip at={hover.inWindow} range={dragged} /> : hovering(hover))}
    </div>
  );
}
