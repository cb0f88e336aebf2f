// Estimates with their intervals and runs.

import type { ComponentChildren } from "preact";

import { formatChange } from "../../ui/amount";
import { CodeName } from "../../ui/code-name";
import "./comparison.css";
import { type EstimateRow, formatMean } from "./estimates";
import { type Interval, IntervalPlot, RunLegend, RunPlot, formatInterval, scaleOf } from "./plots";

function intervalOf({ estimate: { delta, ci }, whole }: EstimateRow): Interval {
  if (whole === 0) return { low: null, middle: 0, high: null };
  const [low, high] = ci.map((end) => (end === null ? null : end / whole));
  return { low, middle: delta / whole, high };
}

interface RowProps {
  readonly row: EstimateRow;
  readonly title: ComponentChildren;
  readonly place: (share: number) => number;
  readonly isCurrent: boolean;
}

function Row({ row, title, place, isCurrent }: RowProps) {
  const { estimate, unit, doubt } = row;
  const interval = intervalOf(row);
  const isWorse = row.isHigherBetter ? estimate.delta < 0 : estimate.delta > 0;
  const isFromZero = row.whole === 0 && estimate.delta !== 0;
  const direction = !estimate.significant ? "muted" : isWorse ? "worse" : "better";
  return (
    <tr aria-current={isCurrent || undefined}>
      <th scope="row">
        <div class="clipped name" title={row.title}>
          {title}
        </div>
        <div class="detail muted small" title={`${row.detail} ${row.path ?? ""}`}>
          {row.detail}
          {row.links?.map(({ text, href }, i) => (
            <>
              {i > 0 && ", "}
              {href ? <a href={href}>{text}</a> : text}
            </>
          ))}{" "}
          <span class="clipped">
            <bdi dir="ltr">{row.path}</bdi>
          </span>
        </div>
      </th>
      <td class="number">{formatMean(estimate.base, unit)}</td>
      <td class="number">{formatMean(estimate.new, unit)}</td>
      <td class="number">
        <strong class={direction}>{isFromZero ? "from 0" : formatChange(interval.middle)}</strong>
      </td>
      <td class={direction}>
        <IntervalPlot interval={interval} place={place} />
      </td>
      <td class="muted small">
        <div>{formatInterval(interval)}</div>
        {doubt}
      </td>
      <td>
        <RunPlot runs={row.runs} unit={unit} />
      </td>
    </tr>
  );
}

interface Props {
  readonly rows: readonly EstimateRow[];
  readonly subject: string;
  readonly changeHeading: string;
  /** In percent. */
  readonly confidence: number;
  /** Where a row's title leads. */
  readonly linkOf?: (place: number) => string;
  /** The place of the row that is open. */
  readonly current?: number;
}

export function EstimateTable(props: Props) {
  const { rows, subject, changeHeading, confidence, linkOf, current } = props;
  const place = scaleOf(rows.map(intervalOf));
  const titles = rows.map(({ title }) => title);
  const isTested = rows.some(({ estimate }) => estimate.p !== null);
  return (
    <table class="plain-table ruled estimates">
      <colgroup>
        {["subject", "mean", "mean", "change", "interval", "ends", "dots"].map((name) => (
          <col class={name} />
        ))}
      </colgroup>
      <thead>
        <tr>
          <th>{subject}</th>
          <th class="number">Base</th>
          <th class="number">New</th>
          <th class="number">{changeHeading}</th>
          <th colSpan={2}>{isTested && `${confidence}% interval`}</th>
          <th>
            <RunLegend />
          </th>
        </tr>
      </thead>
      <tbody>
        {rows.map((row, i) => (
          <Row
            row={row}
            title={
              linkOf ? (
                <a href={linkOf(i)}>
                  <CodeName name={row.title} others={titles} />
                </a>
              ) : (
                row.title
              )
            }
            place={place}
            isCurrent={i === current}
          />
        ))}
      </tbody>
    </table>
  );
}
