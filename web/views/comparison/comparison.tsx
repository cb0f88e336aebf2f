// Comparison: the verdict, its causes with their intervals and runs, and where they lie.

import type { Comparison } from "../../data/comparison";
import { formatPercent } from "../../ui/amount";
import { Note, Section, Sheet } from "../document";
import type { View, ViewProps } from "../view";
import { Allocations } from "./allocations";
import { Causes } from "./causes";
import { EstimateTable } from "./estimate-table";
import { type EstimateRow, formatMean, measureRows, totalRows } from "./estimates";
import { ChangeGraphs } from "./graphs";
import { GATE, Headline } from "./headline";
import { Variants } from "./ranking";
import { Sources, linkToSource, useOpened } from "./source";

const MOVE_KINDS = { renamed: "the name", code: "own code", calls: "calls" };

function Moves({
  comparison: { verdict, moves },
  current,
}: {
  comparison: Comparison;
  current?: number;
}) {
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
          {verdict.moved.map(({ kind, from, to, delta }, i) => (
            <tr aria-current={i === current || undefined}>
              <td class="wraps">{from}</td>
              <td class="wraps">
                {moves[i].length > 0 ? <a href={linkToSource("move", i)}>{to}</a> : to}
              </td>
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

/** With one check, the verdict has said it all. */
function Gate({ comparison: { verdict, checks } }: { comparison: Comparison }) {
  if (!verdict.gate || checks.length < 2) return null;
  return (
    <Section title="Gate" remark="each limit; the worst result counts">
      <ul class="notes">
        {verdict.gate.checks.map(({ result }, i) => (
          <Note tone={GATE[result].tone} tag={result}>
            {checks[i]}
          </Note>
        ))}
      </ul>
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
  const cause = useOpened("cause", comparison.causes.length);
  const move = useOpened("move", comparison.moves.length);
  return (
    <Sheet>
      <Variants report={report} />
      <Headline comparison={comparison} />
      <Gate comparison={comparison} />
      <Amounts title="Measures" rows={measureRows(comparison)} />
      <Amounts title="Totals" rows={totalRows(comparison)} />
      <Allocations comparison={comparison} />
      <Causes comparison={comparison} by={report.view.by} limit={Infinity} current={cause} />
      {cause !== undefined && (
        <Sources
          sources={comparison.sources}
          unit={comparison.verdict.unit}
          name={comparison.causes[cause].function}
          own={comparison.causes[cause].sources}
          callers={comparison.causes[cause].callers}
        />
      )}
      <Moves comparison={comparison} current={move} />
      {move !== undefined && (
        <Sources
          sources={comparison.sources}
          unit={comparison.verdict.unit}
          name={comparison.verdict.moved[move].to}
          own={comparison.moves[move]}
        />
      )}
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
