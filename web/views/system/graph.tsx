// One measure: its name and help, and a chart for each run, on one scale.

import { createContext } from "preact";
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { SIDES } from "../../data/comparison";
import type { Series, SystemRun } from "../../data/system";
import { type Palette, usePalette } from "../../design/theme";
import type { TimeRange } from "../../engine/query";
import { compareNaturally } from "../../engine/text";
import { formatNumber } from "../../ui/amount";
import { useDrag } from "../../ui/drag";
import { Swatch } from "../../ui/legend";
import { pointOf } from "../../ui/point";
import { RangeVeil, type TimeScale, rangeOfDrag, timeOfX, xOfTime } from "../../ui/time-axis";
import { Chart, type Line, rangeOf } from "./chart";
import {
  INSTANCES_DRAWN,
  type Pair,
  chooseSeries,
  formatLevel,
  instancesOf,
  pointAt,
} from "./series";

/** The time under the pointer, in whichever chart that is. */
export const CursorContext = createContext<number | null>(null);

/** What all charts share. */
export interface Board {
  readonly runs: readonly SystemRun[];
  readonly scale: TimeScale;
  readonly selection: TimeRange | null;
  readonly onHover: (timeNs: number | null) => void;
  readonly onSelect: (range: TimeRange | null, side: number) => void;
}

function describeAt(run: SystemRun, series: Series, unit: string, timeNs: number): string {
  const point = pointAt(run, series, timeNs);
  const { mean, low, high } = run.points;
  const [level, least, most] = [mean, low, high].map((column) =>
    formatLevel(column[point] ?? null, unit),
  );
  return least === most ? level : `${level} (${least} to ${most})`;
}

interface PanelProps {
  readonly board: Board;
  readonly side: number;
  readonly lines: readonly Line[];
  readonly unit: string;
  readonly range: readonly [number, number];
}

/** Each line's value at the cursor, or without one its mean. */
function Readings({ board, side, lines, unit }: PanelProps) {
  const cursor = useContext(CursorContext);
  const isAlone = lines.length === 1;
  return (
    <ul class="readings">
      {lines.map(({ series, colour }) => (
        <li title={series.instance}>
          {(!isAlone || series.instance) && (
            <>
              <Swatch colour={colour} />
              <span class="clipped muted">{series.instance || "all"}</span>{" "}
            </>
          )}
          {isAlone && cursor === null && <span class="muted">mean </span>}
          {cursor === null
            ? formatLevel(series.mean, unit)
            : describeAt(board.runs[side], series, unit, cursor)}
          {isAlone && cursor === null && (
            <>
              <span class="muted peak"> peak </span>
              {formatLevel(series.high, unit)}
            </>
          )}
        </li>
      ))}
    </ul>
  );
}

export function CursorLine({ scale }: { scale: TimeScale }) {
  const cursor = useContext(CursorContext);
  if (cursor === null) return null;
  return <div class="cursor-line" style={{ left: `${Math.round(xOfTime(scale, cursor))}px` }} />;
}

function Overlay({ board: { scale, selection, onHover, onSelect }, side }: PanelProps) {
  const [drag, dragProps] = useDrag({
    onDrop: (dropped) => onSelect(rangeOfDrag(scale, dropped), side),
    onClick: () => onSelect(null, side),
  });
  const onPointerMove = (event: PointerEvent) => {
    dragProps.onPointerMove(event);
    const { x } = pointOf(event);
    onHover(x >= 0 && x < scale.width ? timeOfX(scale, x) : null);
  };
  return (
    <div
      class="chart-overlay"
      {...dragProps}
      onPointerMove={onPointerMove}
      onPointerLeave={() => onHover(null)}
    >
      <RangeVeil scale={scale} range={(drag && rangeOfDrag(scale, drag)) ?? selection} />
      <CursorLine scale={scale} />
    </div>
  );
}

function Panel(props: PanelProps) {
  const { board, side, lines, unit, range } = props;
  const label = board.runs.length > 1 ? SIDES[side] : "Chart";
  if (lines.every(({ series }) => series.mean === null)) {
    const why = lines.find(({ series }) => series.unavailable)?.series.unavailable;
    return (
      <figure class="panel absent muted small" aria-label={label}>
        {why ? `not available: ${why}` : "no values"}
      </figure>
    );
  }
  return (
    <figure class="panel" aria-label={label}>
      <Readings {...props} />
      <Chart run={board.runs[side]} lines={lines} unit={unit} range={range} scale={board.scale} />
      <Overlay {...props} />
    </figure>
  );
}

interface PickerProps {
  readonly instances: readonly string[];
  readonly picked: string;
  readonly onPick: (instance: string) => void;
}

/** There can be thousands of processes, so the options are made only once they are wanted. */
function InstancePicker({ instances, picked, onPick }: PickerProps) {
  const [isWanted, setWanted] = useState(false);
  const want = () => setWanted(true);
  const count = formatNumber(instances.length);
  return (
    <select
      aria-label="Instance"
      value={picked}
      onFocus={want}
      onPointerEnter={want}
      onChange={(event) => onPick(event.currentTarget.value)}
    >
      <option value="">
        {instances.length > INSTANCES_DRAWN ? `highest of ${count}` : `all ${count}`}
      </option>
      {(isWanted ? instances.toSorted(compareNaturally) : []).map((instance) => (
        <option value={instance}>{instance}</option>
      ))}
    </select>
  );
}

function linesOf(palette: Palette, chosen: readonly Series[]): Line[] {
  const colours = [0, 2, 3, 4].map((i) => palette.lines[i]); // the others are too like the first
  const own = chosen.filter(({ instance }) => instance !== "");
  return chosen.map((series) => ({
    series,
    colour: series.instance === "" ? palette.running : colours[own.indexOf(series)],
  }));
}

/** There can be a thousand graphs, so only those in or near the window are drawn. */
function useIsNear() {
  const ref = useRef<HTMLElement>(null);
  const [isNear, setNear] = useState(false);
  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    const observer = new IntersectionObserver(
      (entries) => setNear(entries[entries.length - 1].isIntersecting),
      { root: element.closest(".document"), rootMargin: "300px" },
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [ref, isNear] as const;
}

interface GraphProps {
  readonly board: Board;
  readonly pair: Pair;
  /** Keeps only some instances, and not the whole machine. */
  readonly filter: ((instance: string) => boolean) | null;
}

function Panels({ board, pair, filter, picked }: GraphProps & { picked: string }) {
  const palette = usePalette();
  const { lines, range } = useMemo(() => {
    const instances = picked ? [picked] : instancesOf(pair).filter(filter ?? (() => true));
    const chosen = pair.series.map((all) => chooseSeries(all, instances, !picked && !filter));
    return {
      lines: chosen.map((series) => linesOf(palette, series)),
      range: rangeOf(chosen.flat(), pair.unit),
    };
  }, [pair, filter, picked, palette]);
  return (
    <>
      {lines.map((own, side) => (
        <Panel board={board} side={side} lines={own} unit={pair.unit} range={range} />
      ))}
    </>
  );
}

export function Graph(props: GraphProps) {
  const { pair } = props;
  const [ref, isNear] = useIsNear();
  const [picked, setPicked] = useState("");
  const instances = instancesOf(pair);
  const better = pair.good === "neither" ? "" : ` (${pair.good}er is better)`;
  return (
    <article ref={ref} class="graph board-row" aria-label={`${pair.collector} ${pair.name}`}>
      <header>
        <h3 class="clipped" title={pair.name}>
          {pair.name}
        </h3>
        {instances.length > 1 && (
          <InstancePicker instances={instances} picked={picked} onPick={setPicked} />
        )}
        <p class="muted small" title={pair.help + better}>
          {pair.help + better}
        </p>
      </header>
      {isNear && <Panels {...props} picked={picked} />}
    </article>
  );
}
