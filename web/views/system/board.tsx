// Graphs on one time axis, with one cursor. Dragging over any of them sets the page's selection.

import type { ComponentChildren } from "preact";
import { useContext, useMemo, useRef, useState } from "preact/hooks";

import { SIDES } from "../../data/comparison";
import type { Instance, Measure, Round } from "../../data/system";
import { type TimeRange, lengthOf, wholeRound } from "../../engine/query";
import { baseName, matcherOf } from "../../engine/text";
import { type Changes, linkTo, navigate } from "../../state/address";
import { printLabels } from "../../state/selection";
import { printRange } from "../../state/time-range";
import { formatCount } from "../../ui/amount";
import { useSize } from "../../ui/size";
import { formatElapsed, formatMoment } from "../../ui/time";
import { TimeAxis } from "../../ui/time-axis";
import type { ViewProps } from "../view";
import { type Board, CursorContext, Graph } from "./graph";

/** The samples to show are those of the very run that was dragged over. */
function selectionOf(
  { report, query, round }: Props,
  range: TimeRange | null,
  side: number,
): Changes {
  const profile = range ? report.profiles[side] : query.profile;
  const input = profile.inputs[round.runs[side].input];
  const isLabelled = profile.labelSets.labels.some(
    ({ key, values }) => key === "input" && values.includes(input),
  );
  // The other side has other threads.
  const kept = profile === query.profile ? query.labels.filter(({ key }) => key !== "input") : [];
  return {
    time: printRange(range),
    side: profile === report.profiles.at(-1) ? null : "base",
    label: printLabels(range && isLabelled ? [...kept, { key: "input", values: [input] }] : kept),
  };
}

function CursorTime({ scale, selection }: Pick<Board, "scale" | "selection">) {
  const cursor = useContext(CursorContext);
  if (cursor === null) return <>Means of the {selection ? "selected time" : "whole run"}</>;
  return <>At {formatMoment(cursor, lengthOf(scale) / Math.max(1, scale.width), scale.to)}</>;
}

function describeRun({ report, round }: Props, side: number): string {
  const { inputs } = report.profiles[side];
  const { input, ticksPerSlot, slots } = round.runs[side];
  const step = formatElapsed(slots.endNs[1] - slots.startNs[1]);
  return [
    inputs.length > 1 && `${baseName(inputs[input])}, one of ${inputs.length} runs`,
    ticksPerSlot > 1 && `each step joins ${step}; paler lines keep its extremes`,
  ]
    .filter(Boolean)
    .join("; ");
}

interface Props extends ViewProps {
  readonly round: Round;
  readonly measures: readonly Measure[];
  /** Those that are left out for being all zero. */
  readonly hidden: readonly Measure[];
  readonly search: string;
  readonly isZoomed: boolean;
}

/** A search finds measures by name or help, and failing that some of their instances. */
function findGraphs(measures: readonly Measure[], search: string) {
  const matches = matcherOf(search);
  const byCollector = new Map<string, { measure: Measure; instances: readonly Instance[] }[]>();
  for (const measure of measures) {
    const { collector, name, help } = measure;
    const isNamed = [name, help, `${collector} ${name}`].some(matches);
    const instances = isNamed
      ? measure.instances
      : measure.instances.filter((own) => matches(own.name));
    if (instances.length === 0) continue;
    if (!byCollector.has(collector)) byCollector.set(collector, []);
    byCollector.get(collector)?.push({ measure, instances });
  }
  return [...byCollector];
}

function NoGraphs({ hidden, search }: Props) {
  const zeroCount = findGraphs(hidden, search).flatMap(([, graphs]) => graphs).length;
  return (
    <p class="empty">
      {search ? `No series to show for the search “${search}”.` : "No series to show."}{" "}
      {zeroCount > 0 && (
        <a href={linkTo({ zeros: "shown" })}>Show {formatCount(zeroCount, "all-zero graph")}</a>
      )}
    </p>
  );
}

/** Holds the cursor, so that moving it draws only what shows it. */
function WithCursor({ children }: { children: (onHover: Board["onHover"]) => ComponentChildren }) {
  const [cursor, setCursor] = useState<number | null>(null);
  const content = useMemo(() => children(setCursor), [children]);
  return <CursorContext.Provider value={cursor}>{content}</CursorContext.Provider>;
}

export function Graphs(props: Props) {
  const { round, query, measures, search, isZoomed } = props;
  const axisRef = useRef<HTMLDivElement>(null);
  const { width } = useSize(axisRef);
  const scale = { ...((isZoomed && query.time) || wholeRound(round)), width };
  const groups = useMemo(() => findGraphs(measures, search), [measures, search]);
  const board = {
    runs: round.runs,
    scale,
    selection: query.time,
    isZoomed,
    onSelect: (range: TimeRange | null, side: number) => navigate(selectionOf(props, range, side)),
  };
  return (
    <WithCursor>
      {(onHover) => (
        <div class="board" style={{ "--runs": round.runs.length }}>
          <div class="board-row board-head small">
            <span class="muted">
              <CursorTime scale={scale} selection={query.time} />
            </span>
            {round.runs.map((_, side) => (
              <div ref={side === 0 ? axisRef : undefined} class="board-axis">
                <div class="clipped">
                  {round.runs.length > 1 && <strong>{SIDES[side]} </strong>}
                  <span class="muted">{describeRun(props, side)}</span>
                </div>
                <TimeAxis scale={scale} />
              </div>
            ))}
          </div>
          {groups.map(([collector, graphs]) => (
            <section key={collector} aria-label={collector}>
              <h2>{collector}</h2>
              {graphs.map(({ measure, instances }) => (
                <Graph
                  key={measure}
                  board={{ ...board, onHover }}
                  measure={measure}
                  instances={instances}
                />
              ))}
            </section>
          ))}
          {groups.length === 0 && <NoGraphs {...props} />}
        </div>
      )}
    </WithCursor>
  );
}
