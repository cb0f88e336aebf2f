// Comparison: the verdict, its causes with their intervals and runs, and where they lie.

import type { Comparison } from "../../data/comparison";
import { formatPercent } from "../../ui/amount";
import { Section, Sheet } from "../document";
import type { View, ViewProps } from "../view";
import { Causes } from "./causes";
import { EstimateTable } from "./estimate-table";
import { type EstimateRow, formatMean, measureRows, totalRows } from "./estimates";
import { ChangeGraphs } from "./graphs";
import { Headline } from "./headline";

const MOVE_KINDS = { renamed: "the name", code: "own code", calls: "calls" };

function Moves({ comparison: { verdict } }: { comparison: Comparison }) {
  if (verdict.moved.length === 0) return null;
  return (
    <Section title="Moved or renamed" remark="not a change">
      <table class="plain-table ruled moves">
        <thead>
          <tr>
            <th>From</th>
            <th>To</th>
            <th>What</th>
            <th class="number">Amount</th>
            <th class="number">Of the total</th>
          </tr>
        </thead>
        <tbody>
          {verdict.moved.map(({ kind, from, to, delta }) => (
            <tr>
              <td class="wraps">{from}</td>
              <td class="wraps">{to}</td>
              <td>{MOVE_KINDS[kind]}</td>
              <td class="number">{formatMean(delta, verdict.unit)}</td>
              <td class="number">{formatPercent(delta / verdict.total.base)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Section>
  );
}

function Amounts({ title, rows }: { title: string; rows: readonly EstimateRow[] }) {
  if (rows.length === 0) return null;
  return (
    <Section title={title} remark="means per run">
      <EstimateTable rows={rows} subject="Measure" changeHeading="Change" confidence={95} />
    </Section>
  );
}

function ComparisonView({ report }: ViewProps) {
  const comparison = report.comparison as Comparison;
  return (
    <Sheet>
      <Headline comparison={comparison} />
      <Amounts title="Measures" rows={measureRows(comparison)} />
      <Amounts title="Totals" rows={totalRows(comparison)} />
      <Causes comparison={comparison} limit={Infinity} />
      <Moves comparison={comparison} />
      <ChangeGraphs comparison={comparison} />
    </Sheet>
  );
}

export const comparisonView: View = {
  id: "comparison",
  title: "Comparison",
  isShown: ({ report }) => report.comparison !== null,
  ignoresSelection: true,
  Component: ComparisonView,
};
