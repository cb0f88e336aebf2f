// What a lane was doing under the pointer.

import { type LockWait, causedWait, lockWaitAt } from "../../engine/locks";
import { NO_FRAME, pathsOf } from "../../engine/paths";
import { type Query, lengthOf } from "../../engine/query";
import { ROOT } from "../../engine/tree";
import { formatCount } from "../../ui/amount";
import { formatMoment } from "../../ui/time";
import { type TimeScale, timeOfX } from "../../ui/time-axis";
import { type Figure, Figures } from "../../ui/tooltip";
import type { Lane } from "./lanes";
import { spansWithin, threadSpansOf } from "./spans";
import { STATES, statesOf } from "./states";

const FRAMES_SHOWN = 8;

interface Props {
  readonly query: Query;
  readonly lane: Lane;
  readonly scale: TimeScale;
  readonly x: number;
}

/**
 * The innermost first. Between the leaf and the program's own code lie the kernel and the runtime,
 * of which only the function that the program called is told.
 */
function innerFrames(query: Query, row: number): string[] {
  const { leafOf, parent, frame, name, names } = pathsOf(query);
  const nodes = [];
  for (let node = leafOf(row); node !== ROOT; node = parent[node]) nodes.push(node);
  const isOwn = (node: number) =>
    frame[node] !== NO_FRAME && !query.profile.frames.isRuntime[frame[node]];
  const called = nodes.findIndex((node, i) => i > 0 && isOwn(node)) - 1;
  const frames = nodes.map((node) => names[name[node]]);
  if (called > 2) frames.splice(1, called - 1, "…");
  return frames.length > FRAMES_SHOWN ? [...frames.slice(0, FRAMES_SHOWN), "…"] : frames;
}

/** A sample of each thread that has one under the pointer, by state, the most common first. */
function samplesAt({ query: { profile }, lane, scale, x }: Props): number[][] {
  const range = { from: timeOfX(scale, x - 1), to: timeOfX(scale, x + 1) };
  const byState = STATES.map((): number[] => []);
  for (const spans of threadSpansOf(profile, lane.rows)) {
    const { first, last } = spansWithin(spans, range);
    if (first >= last) continue;
    const row = spans.rows[(first + last - 1) >> 1];
    byState[statesOf(profile)[row]].push(row);
  }
  return byState.filter((rows) => rows.length > 0).sort((a, b) => b.length - a.length);
}

/** The wait for a lock under the pointer. `isHolder` says which of its threads the lane has. */
export function lockWaitUnder(props: Props): { wait: LockWait; isHolder: boolean } | null {
  const { query, scale, x } = props;
  const row = samplesAt(props).at(0)?.[0];
  if (row === undefined) return null;
  const caused = causedWait(query.profile, row);
  const wait =
    caused ??
    lockWaitAt(query.profile, row, { from: timeOfX(scale, x), to: timeOfX(scale, x + 1) });
  return wait && { wait, isHolder: caused !== null };
}

function LockFigures({ wait, isHolder }: { wait: LockWait; isHolder: boolean }) {
  return (
    <p class="lane-lock">
      {isHolder ? `${wait.waiter} waits for ${wait.lock}` : `${wait.holder} holds ${wait.lock}`}
      {(isHolder || wait.holderThread) && (
        <span class="muted">. Click to go to the {isHolder ? "waiter" : "holder"}.</span>
      )}
    </p>
  );
}

export function LaneFigures(props: Props) {
  const { query, lane, scale, x } = props;
  const groups = samplesAt(props);
  const moment = formatMoment(timeOfX(scale, x), lengthOf(scale) / scale.width);
  if (groups.length === 0)
    return <Figures title={lane.title} subtitle={`no sample at ${moment}`} />;
  const stateOf = ([row]: number[]) => STATES[statesOf(query.profile)[row]].title;
  const counts = groups.map((rows): Figure => [stateOf(rows), formatCount(rows.length, "thread")]);
  const lock = lockWaitUnder(props);
  return (
    <>
      {groups.flat().length > 1 ? (
        <Figures title={lane.title} subtitle={`at ${moment}`} figures={counts} />
      ) : (
        <Figures title={lane.title} subtitle={`${stateOf(groups[0])} at ${moment}`} />
      )}
      <ol class="lane-stack">
        {innerFrames(query, groups[0][0]).map((name) => (
          <li class="clipped">{name}</li>
        ))}
      </ol>
      {lock && <LockFigures {...lock} />}
    </>
  );
}
