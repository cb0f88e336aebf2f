// What a lane was doing under the pointer.

import { pathsOf } from "../../engine/paths";
import { type Query, lengthOf } from "../../engine/query";
import { ROOT } from "../../engine/tree";
import { formatMoment } from "../../ui/time";
import { type TimeScale, timeOfX } from "../../ui/time-axis";
import { Figures } from "../../ui/tooltip";
import type { Lane } from "./lanes";
import { spansOf, spansWithin } from "./spans";
import { STATES, statesOf } from "./states";

const FRAMES_SHOWN = 8;

interface Props {
  readonly query: Query;
  readonly lane: Lane;
  readonly scale: TimeScale;
  readonly x: number;
}

/** The innermost first. */
function innerFrames(query: Query, row: number): string[] {
  const { leafOf, parent, name, names } = pathsOf(query);
  const frames = [];
  let node = leafOf(row);
  for (; node !== ROOT && frames.length < FRAMES_SHOWN; node = parent[node])
    frames.push(names[name[node]]);
  return node === ROOT ? frames : [...frames, "…"];
}

export function LaneFigures({ query, lane, scale, x }: Props) {
  const spans = spansOf(query.profile, lane.rows);
  const { first, last } = spansWithin(spans, {
    from: timeOfX(scale, x - 1),
    to: timeOfX(scale, x + 1),
  });
  const moment = formatMoment(timeOfX(scale, x), lengthOf(scale) / scale.width);
  if (first >= last) return <Figures title={lane.title} subtitle={`no sample at ${moment}`} />;
  const row = spans.rows[(first + last - 1) >> 1];
  return (
    <>
      <Figures
        title={lane.title}
        subtitle={`${STATES[statesOf(query.profile)[row]].title} at ${moment}`}
      />
      <ol class="lane-stack">
        {innerFrames(query, row).map((name) => (
          <li class="clipped">{name}</li>
        ))}
      </ol>
    </>
  );
}
