// One measure: its name and help, and a chart for each run, on one scale.

import { createContext } from "preact";
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { SIDES } from "../../data/comparison";
import type { Instance, Measure, SystemRun } from "../../data/system";
import { usePalette } from "../../design/theme";
import type { TimeRange } from "../../engine/query";
import { compareNaturally } from "../../engine/text";
import { useText } from "../../state/address";
import { formatNumber } from "../../ui/amount";
import { useDrag } from "../../ui/drag";
import { Swatch } from "../../ui/legend";
import { pointOf } from "../../ui/point";
import { RangeVeil, type TimeScale, rangeOfDrag, timeOfX, xOfTime } from "../../ui/time-axis";
import { Chart, rangeOf } from "./chart";
import { INSTANCES_DRAWN, type Line, formatLevel, linesOf, slotAt, summarize } from "./series";

/** More readings than this, in all runs together, get a second line. */
const MOST_IN_LINE = 6;

/** The time under the pointer, in whichever chart that is. */
export const CursorContext = createContext<number | null>(null);

/** What all charts share. */
export interface Board {
  readonly runs: readonly SystemRun[];
  readonly scale: TimeScale;
  readonly selection: TimeRange | null;
  readonly isZoomed: boolean;
  readonly onHover: (timeNs: number | null) => void;
  readonly onSelect: (range: TimeRange | null, side: number) => void;
}

function describeSlot({ values, extremes }: Line, slot: number, unit: string): string {
  const level = formatLevel(values[slot], unit);
  const [least, most] = (extremes ?? []).map((edge) => formatLevel(edge[slot], unit));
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
  const describe = (line: Line) => {
    if (cursor !== null) return describeSlot(line, slotAt(board.runs[side], cursor), unit);
    if (line.isEnvelope) return "";
    const figures = board.selection ? summarize(board.runs[side], line, board.selection) : line;
    const mean = formatLevel(figures.mean, unit);
    const peak = formatLevel(figures.peak, unit);
    return lines.length > 1 || peak === mean ? (
      mean
    ) : (
      <>
        {mean} <span class="muted peak">peak {peak}</span>
      </>
    );
  };
  return (
    <ul class="readings">
      {lines.map((line) => (
        <li title={line.title}>
          {(lines.length > 1 || line.title) && (
            <>
              <Swatch colour={line.colour} />
              <span class="clipped muted">{line.title || "all"}</span>{" "}
            </>
          )}
          {describe(line)}
        </li>
      ))}
    </ul>
  );
}

function CursorLine({ scale }: { scale: TimeScale }) {
  const cursor = useContext(CursorContext);
  if (cursor === null) return null;
  return <div class="cursor-line" style={{ left: `${Math.round(xOfTime(scale, cursor))}px` }} />;
}

function Overlay({ board: { scale, selection, isZoomed, onHover, onSelect }, side }: PanelProps) {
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
      <RangeVeil
        scale={scale}
        range={(drag && rangeOfDrag(scale, drag)) ?? (isZoomed ? null : selection)}
      />
      <CursorLine scale={scale} />
    </div>
  );
}

function Panel(props: PanelProps & { unavailable: string }) {
  const { board, side, lines, unit, range, unavailable: why } = props;
  const label = board.runs.length > 1 ? SIDES[side] : "Chart";
  if (lines.length === 0) {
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
  readonly instances: readonly Instance[];
  /** An instance's name, or "" for none. */
  readonly picked: string;
  readonly onPick: (name: string) => void;
}

/** There can be thousands of processes, so the options are made only once they are wanted. */
function InstancePicker({ instances, picked, onPick }: PickerProps) {
  const [isWanted, setWanted] = useState(false);
  const names = instances.map(({ name }) => name).filter(Boolean);
  if (names.length < 2) return null;
  const options = isWanted ? names.sort(compareNaturally) : [picked].filter(Boolean);
  const count = formatNumber(names.length);
  return (
    <select
      aria-label="Instance"
      value={picked}
      onFocus={() => setWanted(true)}
      onPointerEnter={() => setWanted(true)}
      onChange={(event) => onPick(event.currentTarget.value)}
    >
      <option value="">
        {names.length > INSTANCES_DRAWN ? `top of ${count}` : `all ${count}`}
      </option>
      {options.map((name) => (
        <option key={name} value={name}>
          {name}
        </option>
      ))}
    </select>
  );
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
  readonly measure: Measure;
  /** Those of the measure's that are to be shown. */
  readonly instances: readonly Instance[];
}

function Panels({ board, measure: { unit }, instances }: GraphProps) {
  const palette = usePalette();
  const lines = useMemo(
    () => linesOf(board.runs, instances, palette),
    [board.runs, instances, palette],
  );
  const range = useMemo(() => rangeOf(lines.flat(), unit), [lines, unit]);
  return (
    <>
      {lines.map((own, side) => (
        <Panel
          board={board}
          side={side}
          lines={own}
          unit={unit}
          range={range}
          unavailable={instances[0].series[side]?.unavailable ?? ""}
        />
      ))}
    </>
  );
}

export function Graph({ board, measure, instances }: GraphProps) {
  const { collector, name, good } = measure;
  const [ref, isNear] = useIsNear();
  const [wanted, pick] = useText(`instance:${collector}.${name}`);
  const picked = useMemo(
    () => measure.instances.filter((own) => wanted !== "" && own.name === wanted),
    [measure, wanted],
  );
  const hasValues = instances.some(({ series }) => series.some((own) => own && own.mean !== null));
  const isCrowded = instances.length * board.runs.length > MOST_IN_LINE;
  const help = good === "neither" ? measure.help : `${measure.help} (${good}er is better)`;
  return (
    <article
      ref={ref}
      class="graph board-row"
      data-size={!hasValues ? "low" : isCrowded ? "tall" : undefined}
      aria-label={`${collector} ${name}`}
    >
      <header>
        <h3 class="clipped" title={name}>
          {name}
        </h3>
        <InstancePicker
          instances={measure.instances}
          picked={picked.at(0)?.name ?? ""}
          onPick={pick}
        />
        <p class="muted small" title={help}>
          {help}
        </p>
      </header>
      {isNear && (
        <Panels
          board={board}
          measure={measure}
          instances={picked.length > 0 ? picked : instances}
        />
      )}
    </article>
  );
}
