// Draws some series of one run with uPlot. Whoever uses it lays the cursor and the selection over it.

import { useLayoutEffect, useRef } from "preact/hooks";
import UPlot from "uplot";
import "uplot/dist/uPlot.min.css";

import type { Series, SystemRun } from "../../data/system";
import { type Palette, usePalette } from "../../design/theme";
import { usePixelRatio } from "../../ui/size";
import { type TimeScale, roundStep } from "../../ui/time-axis";
import { formatLevel, valuesBySlot } from "./series";

export const CHART_HEIGHT = 60;
/** Of the labels to the left of the plot. system.css has it too. */
const AXIS_WIDTH = 72;
/** Above and below the plot, so that those labels fit. */
const MARGIN = 6;

export interface Line {
  readonly series: Series;
  readonly colour: string;
}

/** From zero, or below it, to a round number that holds all the series. */
export function rangeOf(all: readonly Series[], unit: string): readonly [number, number] {
  const roundUp = (size: number) => {
    if (size <= 0) return 0;
    const binary = unit.startsWith("bytes")
      ? 1024 ** Math.floor(Math.log2(Math.max(1, size)) / 10)
      : 1;
    const step = roundStep((size / binary) * 2e8) / 1e9;
    const limit = unit === "percent" && size <= 100 ? 100 : Infinity;
    return Math.min(limit, Math.ceil(size / binary / step - 1e-9) * step * binary);
  };
  const least = -roundUp(Math.max(0, ...all.map(({ low }) => -(low ?? 0))));
  const most = roundUp(Math.max(0, ...all.map(({ high }) => high ?? 0)));
  return [least, most > least ? most : 1];
}

/** A value holds for all of its slot, so each slot gives two points: a step. */
function stepsOf(run: SystemRun, series: Series, column: Float64Array): (number | null)[] {
  return [...valuesBySlot(run, series, column)].flatMap((value) =>
    Number.isNaN(value) ? [null, null] : [value, value],
  );
}

/** Where ticks were joined, a band from the least to the greatest keeps the peaks in view. */
function plotLines(run: SystemRun, lines: readonly Line[]) {
  const { startNs, endNs } = run.slots;
  const data: [number[], ...(number | null)[][]] = [
    [...endNs].flatMap((end, i) => [startNs[i], end]),
  ];
  const series: UPlot.Series[] = [{}];
  const bands: UPlot.Band[] = [];
  const add = (line: Line, column: Float64Array, style: UPlot.Series) => {
    data.push(stepsOf(run, line.series, column));
    return series.push({ points: { show: false }, ...style }) - 1;
  };
  for (const line of run.ticksPerSlot > 1 ? lines.toReversed() : []) {
    const edge = { stroke: `${line.colour}50`, width: 1 };
    const edges: [number, number] = [
      add(line, run.points.high, edge),
      add(line, run.points.low, edge),
    ];
    bands.push({ series: edges, fill: `${line.colour}24` });
  }
  for (const line of lines.toReversed()) {
    const isMain = line.series.instance === "" || lines.length === 1;
    const fill = isMain && run.ticksPerSlot === 1 ? `${line.colour}24` : undefined;
    add(line, run.points.mean, { stroke: line.colour, width: isMain ? 1.5 : 1, fill });
  }
  return { data, series, bands };
}

function valueAxis(palette: Palette, range: readonly [number, number], unit: string): UPlot.Axis {
  return {
    size: AXIS_WIDTH,
    gap: 6,
    font: `11px ${palette.font}`,
    stroke: palette.muted,
    ticks: { show: false },
    grid: { stroke: palette.border, width: 1 },
    splits: () => [...range],
    values: (_, splits) => splits.map((value) => (value ? formatTick(value, unit) : "0")),
  };
}

const compact = new Intl.NumberFormat("en-US", { notation: "compact" });

function formatTick(value: number, unit: string): string {
  if (Math.abs(value) < 1e4 || !unit.startsWith("count")) {
    return formatLevel(value, unit).replace(/\.0+(?= )/, "");
  }
  return compact.format(value) + unit.slice("count".length);
}

interface Props {
  readonly run: SystemRun;
  readonly lines: readonly Line[];
  readonly unit: string;
  readonly range: readonly [number, number];
  readonly scale: TimeScale;
}

export function Chart({ run, lines, unit, range, scale: { from, to, width } }: Props) {
  const ref = useRef<HTMLDivElement>(null);
  const palette = usePalette();
  const ratio = usePixelRatio();
  useLayoutEffect(() => {
    if (width <= 0) return;
    const { data, series, bands } = plotLines(run, lines);
    const options: UPlot.Options = {
      width: width + AXIS_WIDTH,
      height: CHART_HEIGHT,
      padding: [MARGIN, 0, MARGIN, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false, range: () => [from, to] }, y: { range: () => [...range] } },
      axes: [{ show: false }, valueAxis(palette, range, unit)],
      series,
      bands,
    };
    const plot = new UPlot(options, data, ref.current as HTMLElement);
    return () => plot.destroy();
  }, [run, lines, unit, range, from, to, width, palette, ratio]);
  return <div ref={ref} class="chart" />;
}
