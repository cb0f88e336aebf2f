// Draws some series of one run with uPlot. Whoever uses it lays the cursor and the selection over it.

import { useLayoutEffect, useRef } from "preact/hooks";
import UPlot from "uplot";
import "uplot/dist/uPlot.min.css";

import type { SystemRun } from "../../data/system";
import { type Palette, usePalette } from "../../design/theme";
import { roundStep } from "../../ui/amount";
import { usePixelRatio } from "../../ui/size";
import type { TimeScale } from "../../ui/time-axis";
import { type Line, formatLevel } from "./series";

const CHART_HEIGHT = 60;
/** Of the labels to the left of the plot. system.css has it too. */
const AXIS_WIDTH = 72;
/** Above and below the plot, so that those labels fit. */
const MARGIN = 6;

/** From zero, or below it, to a round number that holds all the lines. */
export function rangeOf(lines: readonly Line[], unit: string): readonly [number, number] {
  const roundUp = (size: number) => {
    if (size <= 0) return 0;
    const binary = unit.startsWith("bytes")
      ? 1024 ** Math.floor(Math.log2(Math.max(1, size)) / 10)
      : 1;
    const step = roundStep((size / binary) * 2e8) / 1e9;
    const round = Math.ceil(size / binary / step - 1e-9) * step;
    const limit = unit === "percent" && size <= 100 ? 100 : Infinity;
    return Math.min(limit, (round === 1000 && binary > 1 ? 1024 : round) * binary);
  };
  const least = -roundUp(Math.max(0, ...lines.map((line) => -line.least)));
  const most = roundUp(Math.max(0, ...lines.map((line) => line.peak)));
  return [least, most > least ? most : 1];
}

/** A value holds for all of its slot, so each slot gives two points: a step. */
function stepsOf(values: Float64Array): (number | null)[] {
  return [...values].flatMap((value) => (Number.isNaN(value) ? [null, null] : [value, value]));
}

/** Where ticks were joined, a band from the least to the greatest keeps the peaks in view. */
function plotLines({ slots }: SystemRun, lines: readonly Line[]) {
  const times = [...slots.endNs].flatMap((end, slot) => [slots.startNs[slot], end]);
  const data: [number[], ...(number | null)[][]] = [times];
  const series: UPlot.Series[] = [{}];
  const bands: UPlot.Band[] = [];
  const add = (values: Float64Array, style: UPlot.Series) => {
    data.push(stepsOf(values));
    return series.push({ points: { show: false }, width: 1, ...style }) - 1;
  };
  for (const { title, colour, values, extremes, isEnvelope } of lines.toReversed()) {
    const [faint, fill] = [`${colour}58`, `${colour}22`];
    const isMain = title === "" || lines.length === 1;
    // Several bands on top of each other would make mud, so the others keep only their peaks.
    const high = extremes && add(extremes[1], { stroke: faint });
    if (high && isMain) bands.push({ series: [high, add(extremes[0], { stroke: faint })], fill });
    if (isMain) add(values, { stroke: colour, width: 1.5, ...(!extremes && { fill }) });
    else add(values, { stroke: isEnvelope ? `${colour}90` : colour });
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
    return formatLevel(value, unit).replace(/(\.\d*[1-9])0+|\.0+(?!\d)/, "$1");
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
  const label = `On a scale from ${range.map((end) => formatTick(end, unit)).join(" to ")}`;
  return <div ref={ref} class="chart" role="img" aria-label={label} />;
}
