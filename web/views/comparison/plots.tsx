// The two small pictures beside each estimate: its interval, and its runs.

import { type BySide, SIDES } from "../../data/comparison";
import { formatAmount, formatChange } from "../../ui/amount";
import { formatMean } from "./estimates";

const percent = (part: number) => `${100 * part}%`;

/** Shares of the base, from 0 to 1. The ends are null where nothing was tested. */
export interface Interval {
  readonly low: number | null;
  readonly middle: number;
  readonly high: number | null;
}

/** Where a share lies, from 0 to 1, on a scale that holds zero and all these intervals. */
export function scaleOf(intervals: readonly Interval[]): (share: number) => number {
  const ends = intervals.flatMap(({ low, middle, high }) => [low ?? middle, high ?? middle]);
  const reach = Math.max(...ends.map(Math.abs), 1e-9);
  // Some room on both sides shows that zero is a line to cross, and no edge.
  const [least, most] = [Math.min(...ends, -reach / 8), Math.max(...ends, reach / 8)];
  return (share) => (share - least) / (most - least);
}

interface IntervalProps {
  readonly interval: Interval;
  readonly place: (share: number) => number;
}

export function IntervalPlot({ interval: { low, middle, high }, place }: IntervalProps) {
  const x = (share: number) => percent(place(share));
  return (
    <svg class="plot interval" aria-hidden>
      <line class="zero" x1={x(0)} x2={x(0)} y1="0" y2="100%" />
      {low !== null && high !== null && (
        <line class="range" x1={x(low)} x2={x(high)} y1="50%" y2="50%" />
      )}
      <circle cx={x(middle)} cy="50%" r="4" />
    </svg>
  );
}

export function formatInterval({ low, high }: Interval): string {
  return low === null || high === null ? "" : `${formatChange(low)} to ${formatChange(high)}`;
}

interface RunsProps {
  readonly runs: BySide<readonly number[]>;
  readonly unit: string;
}

/** A row of dots for each side, on a scale from the least run to the greatest. */
export function RunPlot({ runs, unit }: RunsProps) {
  const all = [...runs.base, ...runs.new];
  const [least, most] = [Math.min(...all), Math.max(...all)];
  const x = (value: number) => percent(most > least ? (value - least) / (most - least) : 0.5);
  const label = `Runs from ${formatAmount(least, unit)} to ${formatAmount(most, unit)}`;
  return (
    <div class="runs">
      <span class="number">{formatMean(least, unit)}</span>
      <svg class="plot" role="img" aria-label={label}>
        {SIDES.map((side) => {
          const y = side === "base" ? "25%" : "75%";
          return (
            <g class={side}>
              <line x1="0" x2="100%" y1={y} y2={y} />
              {runs[side].map((value, run) => (
                <circle cx={x(value)} cy={y} r="3.5">
                  <title>{`${side}, run ${run + 1}: ${formatMean(value, unit)}`}</title>
                </circle>
              ))}
            </g>
          );
        })}
      </svg>
      <span>{formatMean(most, unit)}</span>
    </div>
  );
}

export function RunLegend() {
  return (
    <span class="run-legend">
      Each run:
      {SIDES.map((side) => (
        <span>
          <svg class="plot" aria-hidden>
            <g class={side}>
              <circle cx="50%" cy="50%" r="3.5" />
            </g>
          </svg>
          {side}
        </span>
      ))}
    </span>
  );
}
