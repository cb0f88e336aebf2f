// The functions that changed or, where nothing could be tested, those that differ most.

import type { ComponentChildren } from "preact";

import type { Comparison } from "../../data/comparison";
import { linkTo } from "../../state/address";
import { changeOfSide } from "../../state/selection";
import { Section } from "../document";
import { EstimateTable } from "./estimate-table";
import { type EstimateRow, causeRows } from "./estimates";

interface Props {
  readonly comparison: Comparison;
  readonly limit: number;
  readonly aside?: ComponentChildren;
}

/** What is new, or has vanished, can be seen on only one side. */
function linkOf({ title, estimate }: EstimateRow): string {
  const side = estimate.new === 0 ? "base" : estimate.base === 0 ? "new" : null;
  return linkTo({ view: "functions", function: title, ...(side && changeOfSide(side)) });
}

export function Causes({ comparison, limit, aside }: Props) {
  const rows = causeRows(comparison);
  if (rows.length === 0) return null;
  const isTested = comparison.verdict.changes.length > 0;
  const meaning = isTested
    ? "significant changes, each a share of the base total"
    : "not tested, so any of them may be noise";
  return (
    <Section
      title={isTested ? "Causes" : "Largest differences"}
      remark={rows.length > limit ? `${meaning}; the first ${limit} of ${rows.length}` : meaning}
      aside={aside}
    >
      <EstimateTable
        rows={rows.slice(0, limit)}
        subject="Function"
        changeHeading="Of the total"
        confidence={comparison.confidence}
        linkOf={linkOf}
      />
    </Section>
  );
}
