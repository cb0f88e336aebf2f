// A sweep as curves: an amount over the values of a parameter.

import { useRef } from "preact/hooks";

import type { Amounts, Comparison, Ranking, Sweep } from "../../data/comparison";
import type { Report } from "../../data/report";
import { linkTo, useChoice } from "../../state/address";
import { changeOfVariant, reportOfVariant } from "../../state/variant";
import { Select } from "../../ui/controls";
import { Swatch } from "../../ui/legend";
import { useSize } from "../../ui/size";
import { Section, capitalized } from "../document";
import { formatMean, heapRows, measureRows, totalRows } from "./estimates";

const HEIGHT = 240;
const MARGIN = { top: 10, right: 28, bottom: 42, left: 72 };
/** Between the axis and the first value. */
const INSET = 20;
const LETTER_WIDTH = 7;
const COLOURS = 6;
const TICKS = 5;
/** The axis goes to about this many times the largest mean, and cuts off wider intervals. */
const HEADROOM = 1.2;
/** Values whose last is this many times their first, with growing steps, get a logarithmic axis. */
const WIDE_RATIO = 16;

interface Quantity {
  readonly unit: string;
  /** By variant. One may lack a measure. */
  readonly amounts: readonly (Amounts | undefined)[];
}

/** By title: what the variants are ranked by, and then every other total and measure. */
function quantitiesOf(report: Report, ranking: Ranking): Map<string, Quantity> {
  const ranked = ranking.rows.toSorted((a, b) => a.variant - b.variant);
  const tables = ranked.slice(1).map(({ variant }) => {
    const comparison = reportOfVariant(report, variant).comparison as Comparison;
    return [...measureRows(comparison), ...totalRows(comparison), ...heapRows(comparison)];
  });
  const quantities = new Map<string, Quantity>();
  quantities.set(capitalized(ranking.yardstick), { unit: ranking.unit, amounts: ranked });
  for (const { title, unit, estimate } of tables[0]) {
    const base: Amounts = { base: estimate.base, new: estimate.base, ci: [null, null] };
    const others = tables.map((rows) => rows.find((row) => row.title === title)?.estimate);
    quantities.set(capitalized(title), { unit, amounts: [base, ...others] });
  }
  return quantities;
}

/** Where each value lies, from 0 to 1. Words are spaced evenly. */
function placeValues(values: readonly string[]) {
  const numbers = values.map((value) => (value.trim() ? Number(value) : NaN));
  const isNumeric = numbers.every(Number.isFinite) && new Set(numbers).size > 1;
  const sorted = numbers.toSorted((a, b) => a - b);
  const [least, most] = [sorted[0], sorted[sorted.length - 1]];
  const isLogarithmic =
    isNumeric &&
    least > 0 &&
    most >= WIDE_RATIO * least &&
    most - sorted[sorted.length - 2] > 2 * (sorted[1] - least);
  const spots = !isNumeric
    ? values.map((_, i) => i)
    : isLogarithmic
      ? numbers.map(Math.log)
      : numbers;
  const [first, last] = [Math.min(...spots), Math.max(...spots)];
  return { places: spots.map((spot) => (spot - first) / (last - first)), isNumeric, isLogarithmic };
}

/** Round amounts that span these and zero. */
function ticksFor(amounts: readonly number[], unit: string): number[] {
  const [least, most] = [Math.min(0, ...amounts), Math.max(0, ...amounts)];
  const rough = (most - least || 1) / TICKS;
  const scale = unit === "bytes" ? 1024 ** Math.floor(Math.log2(Math.max(rough, 1)) / 10) : 1;
  const power = scale * 10 ** Math.floor(Math.log10(rough / scale));
  const step = power * ([1, 2, 5].find((digit) => digit * power >= rough) ?? 10);
  const first = Math.floor(least / step);
  const count = Math.max(Math.ceil(most / step) - first, 1) + 1;
  return Array.from({ length: count }, (_, i) => (first + i) * step);
}

const endsOf = ({ base, new: own, ci }: Amounts) =>
  ci.map((end) => (end === null ? own : base + end));
const colourOf = (curve: number) => `var(--line-${(curve % COLOURS) + 1})`;

/** Those values whose labels don't run into the one before. */
function labelled(values: readonly string[], x: (value: number) => number): number[] {
  let taken = -Infinity;
  return values
    .map((_, value) => value)
    .sort((a, b) => x(a) - x(b))
    .filter((value) => {
      const half = (LETTER_WIDTH * (values[value].length + 1)) / 2;
      if (x(value) - half < taken) return false;
      taken = x(value) + half;
      return true;
    });
}

interface Props {
  readonly report: Report;
  readonly ranking: Ranking;
  readonly sweep: Sweep;
  readonly current: number;
}

function Curves({
  ranking,
  sweep,
  current,
  quantity,
  width,
}: Props & { quantity: Quantity; width: number }) {
  const { unit, amounts } = quantity;
  const { places, isNumeric, isLogarithmic } = placeValues(sweep.values);
  const measured = amounts.filter((own) => own !== undefined);
  const reach = HEADROOM * Math.max(...measured.map((own) => Math.abs(own.new)));
  const ticks = ticksFor(
    measured.flatMap(endsOf).map((end) => Math.min(Math.max(end, -reach), reach)),
    unit,
  );
  const [left, right, floor] = [MARGIN.left, width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = (value = 0) => left + INSET + places[value] * (right - left - 2 * INSET);
  const y = (amount: number) =>
    floor - ((amount - ticks[0]) / (ticks[ticks.length - 1] - ticks[0])) * (floor - MARGIN.top);

  const point = (variant: number, own: Amounts, value?: number) => {
    const name = ranking.rows.find((row) => row.variant === variant)?.name ?? "";
    const place = value === undefined ? "" : `, ${sweep.parameter}=${sweep.values[value]}`;
    const [low, high] = endsOf(own);
    const at = value === undefined ? left : x(value);
    return (
      <a href={variant ? linkTo(changeOfVariant(name)) : undefined}>
        <title>{`${name}${place}: ${formatMean(own.new, unit)}`}</title>
        <line
          class="range"
          x1={at}
          x2={at}
          y1={Math.min(y(low), floor)}
          y2={Math.max(y(high), MARGIN.top)}
        />
        <circle class={variant === current ? "current" : ""} cx={at} cy={y(own.new)} r="4.5" />
      </a>
    );
  };
  return (
    <svg width={width} height={HEIGHT} role="group" aria-label="Curves">
      {ticks.map((tick) => (
        <g class="tick">
          <line x1={left} x2={right} y1={y(tick)} y2={y(tick)} />
          <text x={left - 8} y={y(tick) + 4} text-anchor="end">
            {tick ? formatMean(tick, unit === "nanoseconds" || unit === "bytes" ? unit : "") : "0"}
          </text>
        </g>
      ))}
      {labelled(sweep.values, x).map((value) => (
        <text class="value" x={x(value)} y={floor + 17} text-anchor="middle">
          {sweep.values[value]}
        </text>
      ))}
      <text x={(left + right) / 2} y={HEIGHT - 5} text-anchor="middle">
        {sweep.parameter}
        {isLogarithmic && " (logarithmic)"}
      </text>
      {sweep.curves.map(({ points }, curve) => {
        const known = points
          .flatMap(({ variant, value }) =>
            amounts[variant] ? [{ variant, value, own: amounts[variant] }] : [],
          )
          .sort((a, b) => x(a.value) - x(b.value));
        const isLevel = known.length === 1 && known[0].value === undefined;
        const corners = isLevel
          ? [left, right].map((at) => [at, y(known[0].own.new)])
          : known.map(({ value, own }) => [x(value), y(own.new)]);
        return (
          <g class="curve" style={{ color: colourOf(curve) }}>
            <polyline class={isLevel || !isNumeric ? "dashed" : ""} points={corners.join(" ")} />
            {known.map(({ variant, value, own }) => point(variant, own, value))}
          </g>
        );
      })}
    </svg>
  );
}

export function SweepPlot(props: Props) {
  const { report, ranking, sweep } = props;
  const ref = useRef<HTMLDivElement>(null);
  const { width } = useSize(ref);
  const quantities = quantitiesOf(report, ranking);
  const titles = [...quantities.keys()];
  const [title, setTitle] = useChoice("curve", titles);
  return (
    <Section
      title="Sweep"
      remark="means per run; bars are 95% intervals, against the base"
      aside={<Select label="Show" words={titles} value={title} onChange={setTitle} />}
    >
      <div class="sweep" ref={ref} style={{ height: `${HEIGHT}px` }}>
        {width > 0 && (
          <Curves {...props} quantity={quantities.get(title) as Quantity} width={width} />
        )}
      </div>
      <ul class="curve-names" aria-label="Legend">
        {sweep.curves.map(({ name }, curve) => (
          <li>
            <Swatch colour={colourOf(curve)} /> <code>{name}</code>
          </li>
        ))}
      </ul>
    </Section>
  );
}
