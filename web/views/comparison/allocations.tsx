// The metrics of allocations, each with its causes and their source.

import type { Comparison } from "../../data/comparison";
import { Section } from "../document";
import { EstimateTable } from "./estimate-table";
import { formatMean, heapRows } from "./estimates";
import { Sources, linkToSource, useOpened } from "./source";

const CAUSES_NAMED = 3;

function namedCauses(comparison: Comparison) {
  return Object.entries(comparison.verdict.heap ?? {}).flatMap(([key, estimate]) => {
    const { unit, changes, untested } = estimate;
    const { causes, sources } = comparison.heapCauses[key] ?? comparison;
    const named = (changes.length > 0 ? changes : untested).slice(0, CAUSES_NAMED);
    return named.map(({ caller, name, delta, significant }, i) => {
      const amount = `${delta > 0 ? "+" : ""}${formatMean(delta, unit)}`;
      const text = `${amount} in ${caller ?? name}${significant ? "" : " (untested)"}`;
      const { function: cause, sources: own, callers } = causes[i];
      return { key, text, source: { sources, unit, name: cause, own, callers } };
    });
  });
}

export function Allocations({ comparison }: { comparison: Comparison }) {
  const causes = namedCauses(comparison);
  const opened = useOpened("allocation", causes.length);
  if (comparison.heap.length === 0) return null;
  const links = causes.map(({ key, text, source: { own, callers } }, place) => {
    const hasSource = own.length + callers.length > 0;
    return { key, text, href: hasSource ? linkToSource("allocation", place) : undefined };
  });
  const rows = heapRows(comparison).map((row, i) => ({
    ...row,
    links: links.filter(({ key }) => key === comparison.heap[i].key),
  }));
  const current = comparison.heap.findIndex(({ key }) => key === causes[opened ?? -1]?.key);
  return (
    <>
      <Section title="Allocations" remark="means per run">
        <EstimateTable
          rows={rows}
          subject="Measure"
          changeHeading="Change"
          confidence={95}
          current={current}
        />
      </Section>
      {opened !== undefined && <Sources {...causes[opened].source} />}
    </>
  );
}
