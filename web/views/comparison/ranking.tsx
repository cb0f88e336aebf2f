// Many variants: their ranking, and the choice of the one that the rest of the page is about.

import type { Ranking, RankingRow } from "../../data/comparison";
import type { Report } from "../../data/report";
import { linkTo, navigate, useAddress } from "../../state/address";
import { changeOfVariant, readVariant, reportOfVariant } from "../../state/variant";
import { formatChange } from "../../ui/amount";
import { CodeName } from "../../ui/code-name";
import { Select } from "../../ui/controls";
import { Note, Section, capitalized } from "../document";
import "./comparison.css";
import { formatMean } from "./estimates";
import { GATE } from "./headline";
import { type Interval, IntervalPlot, formatInterval, scaleOf } from "./plots";
import { SweepPlot } from "./sweep";

const TONES = new Map([
  ["slower", "worse"],
  ["faster", "better"],
]);

function intervalOf(row: RankingRow): Interval {
  const shareOf = (amount: number) => (row.base === 0 ? 0 : amount / Math.abs(row.base));
  const [low, high] = row.ci.map((end) => (end === null || row.base === 0 ? null : shareOf(end)));
  return { low, middle: shareOf(row.new - row.base), high };
}

function Row({
  report,
  row,
  place,
  isCurrent,
}: {
  report: Report;
  row: RankingRow;
  place: (share: number) => number;
  isCurrent: boolean;
}) {
  const { variant, name, command, outcome, gate, cause } = row;
  const interval = intervalOf(row);
  const verdict = variant ? reportOfVariant(report, variant).comparison?.verdict.verdict : "";
  const tone = TONES.get(verdict ?? "") ?? "muted";
  // Where the verdict rests on something else, its words say on what.
  const ownTone = outcome === verdict ? tone : "muted";
  return (
    <tr aria-current={isCurrent || undefined}>
      <th scope="row">
        <div class="name">
          {variant ? <a href={linkTo(changeOfVariant(name))}>{name}</a> : name}
        </div>
        <code class="command muted">{command}</code>
      </th>
      <td class="number">{formatMean(row.new, (report.ranking as Ranking).unit)}</td>
      <td class="number">
        {variant > 0 && (
          <strong class={ownTone}>
            {row.base === 0 && row.new !== 0 ? "from 0" : formatChange(interval.middle)}
          </strong>
        )}
      </td>
      <td class={ownTone}>
        <IntervalPlot interval={interval} place={place} />
      </td>
      <td class="muted small">{formatInterval(interval)}</td>
      <td>
        <span class={tone}>{outcome}</span>
        {gate && <span class={gate === "fail" ? "worse" : "muted"}> · gate: {gate}</span>}
        <div class="clipped muted small" title={cause}>
          <CodeName name={cause} />
        </div>
      </td>
    </tr>
  );
}

/** The worst of the variants' results counts. */
function OverallGate({ rows }: Ranking) {
  const results = ["fail", "undecided", "pass"] as const;
  const result = results.find((word) => rows.some(({ gate }) => gate === word));
  if (!result) return null;
  const names = rows.filter(({ gate }) => gate === result).map(({ name }) => name);
  return (
    <ul class="notes" aria-label="Gate of all variants">
      <Note tone={GATE[result].tone} tag={result}>
        <strong>{GATE[result].title}</strong> for{" "}
        {result === "pass" ? "every variant" : names.join(", ")}.
      </Note>
    </ul>
  );
}

export function VariantSelect({ report }: { report: Report }) {
  const variant = readVariant(report, useAddress());
  if (!report.ranking) return null;
  const rows = report.ranking.rows.toSorted((a, b) => a.variant - b.variant);
  const names = rows.map(({ name }) => name);
  return (
    <Select
      label="Variant"
      words={names.slice(1)}
      value={names[variant]}
      titleOf={(name) => [name, rows[names.indexOf(name)].command].filter(Boolean).join(": ")}
      onChange={(name) => navigate(changeOfVariant(name))}
    />
  );
}

export function Variants({ report }: { report: Report }) {
  const current = readVariant(report, useAddress());
  const { ranking } = report;
  if (!ranking) return null;
  const { rows, yardstick, method, sweep } = ranking;
  const place = scaleOf(rows.map(intervalOf));
  return (
    <>
      <OverallGate {...ranking} />
      {sweep && <SweepPlot report={report} ranking={ranking} sweep={sweep} current={current} />}
      <Section title="Variants" remark="the best first">
        <table class="plain-table ruled estimates ranking">
          <colgroup>
            {["subject", "amount", "change", "interval", "ends", "dots"].map((name) => (
              <col class={name} />
            ))}
          </colgroup>
          <thead>
            <tr>
              <th>Variant</th>
              <th class="number clipped" title={yardstick}>
                {capitalized(yardstick)}
              </th>
              <th class="number">Change</th>
              <th colSpan={2}>95% interval</th>
              <th>Verdict{rows.some(({ cause }) => cause) && " and main cause"}</th>
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <Row report={report} row={row} place={place} isCurrent={row.variant === current} />
            ))}
          </tbody>
        </table>
        <p class="muted small">{method}</p>
      </Section>
      <header class="chosen-variant">
        <h2>{rows.find(({ variant }) => variant === current)?.name} against base</h2>
        <VariantSelect report={report} />
      </header>
    </>
  );
}
