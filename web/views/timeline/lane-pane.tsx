// The lanes, each after its name and its total. Only those in view are drawn.

import { useCallback } from "preact/hooks";

import type { Label } from "../../data/report";
import { usePalette } from "../../design/theme";
import type { Query } from "../../engine/query";
import { sumInTime } from "../../engine/select";
import { navigate } from "../../state/address";
import { showHolder, showWaiter } from "../../state/locks";
import { selectedValues, toggleValue } from "../../state/selection";
import { formatAmount } from "../../ui/amount";
import { Canvas, type Context } from "../../ui/canvas";
import type { Point } from "../../ui/point";
import { type Viewport, visibleRows } from "../../ui/scroller";
import { Tooltip } from "../../ui/tooltip";
import { LANE_HEIGHT, drawLane } from "./draw-lane";
import { LaneFigures, lockWaitUnder } from "./lane-figures";
import type { Lane } from "./lanes";
import { threadSpansOf } from "./spans";
import { stateColours } from "./states";
import { type Timing, Track } from "./track";

const UNSELECTED_OPACITY = 0.3;

interface Props {
  readonly query: Query;
  readonly label: Label | undefined;
  readonly lanes: readonly Lane[];
  readonly picked: Lane;
  readonly timing: Timing;
  readonly viewport: Viewport;
  readonly onPick: (lane: Lane) => void;
}

function LaneHead({
  query,
  label,
  picked,
  onPick,
  lane,
  top,
}: Props & { lane: Lane; top: number }) {
  const total = sumInTime(query, lane.rows);
  return (
    <li
      class="lane"
      aria-current={lane === picked}
      style={{ top: `${top}px`, height: `${LANE_HEIGHT}px` }}
    >
      <div>
        {label && (
          <input
            type="checkbox"
            tabIndex={lane === picked ? 0 : -1}
            aria-label={`Select ${lane.title}`}
            title="Keep only the ticked lanes, in every view"
            checked={selectedValues(query, label.key).includes(lane.value)}
            onChange={() => toggleValue(query, label.key, lane.value, { lane: lane.value })}
          />
        )}
        <button class="quiet clipped" tabIndex={-1} title={lane.title} onClick={() => onPick(lane)}>
          {lane.title}
        </button>{" "}
        <span class="muted">{formatAmount(total, query.metric.unit)}</span>
      </div>
    </li>
  );
}

export function LanePane(props: Props) {
  const { query, label, lanes, timing, viewport, onPick } = props;
  const { profile } = query;
  const { scale } = timing;
  const { first, end } = visibleRows(viewport, LANE_HEIGHT, lanes.length);
  const shown = lanes.slice(first, end);
  const topOf = (i: number) => (first + i) * LANE_HEIGHT - viewport.offset;
  const laneAt = (y: number) => lanes.at(Math.floor((viewport.offset + y) / LANE_HEIGHT));

  function onClick({ x, y }: Point): void {
    const lane = laneAt(y);
    const lock = lane && lockWaitUnder({ query, lane, scale, x });
    if (lock?.isHolder) navigate(showWaiter(lock.wait));
    else if (lock?.wait.holderThread) navigate(showHolder(lock.wait));
    else onPick(lane ?? props.picked);
  }

  const colours = stateColours(usePalette());
  const draw = useCallback(
    (context: Context) => {
      const selected = label ? selectedValues(query, label.key) : [];
      shown.forEach((lane, i) => {
        context.globalAlpha =
          selected.length === 0 || selected.includes(lane.value) ? 1 : UNSELECTED_OPACITY;
        drawLane(context, profile, threadSpansOf(profile, lane.rows), scale, topOf(i), colours);
      });
    },
    [lanes, query.labels, scale, viewport.offset, viewport.height, colours],
  );

  return (
    <>
      <ul class="lanes" aria-label="Lanes">
        {shown.map((lane, i) => (
          <LaneHead key={lane.value} {...props} lane={lane} top={topOf(i)} />
        ))}
      </ul>
      <Track
        label="Running and waiting"
        timing={timing}
        onClick={onClick}
        hovering={({ x, y, inWindow }) => {
          const lane = laneAt(y);
          return (
            lane && (
              <Tooltip at={inWindow}>
                <LaneFigures query={query} lane={lane} scale={scale} x={x} />
              </Tooltip>
            )
          );
        }}
      >
        <Canvas width={scale.width} height={viewport.height} draw={draw} />
      </Track>
    </>
  );
}
