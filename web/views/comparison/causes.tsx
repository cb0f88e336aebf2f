// The functions that changed or, where nothing could be tested, those that differ most.

import type { ComponentChildren } from "preact";

import type { Comparison } from "../../data/comparison";
import type { MergeBy } from "../../data/report";
import { linkTo } from "../../state/address";
import { NO_SELECTION, changeOfSide } from "../../state/selection";
import { Section } from "../document";
import { EstimateTable } from "./estimate-table";
import { causeRows } from "./estimates";
import { linkToSource } from "./source";

interface Props {
  readonly comparison: Comparison;
  /** What the compared frames were merged by. */
  readonly by: MergeBy;
  readonly limit: number;
  readonly current?: number;
  readonly aside?: ComponentChildren;
}

/** To its source or, if the report has none, to its row among the functions. */
function linkToCause(comparison: Comparison, by: MergeBy, place: number): string {
  const { sources, callers, function: name } = comparison.causes[place];
  if (sources.length + callers.length > 0) return linkToSource("cause", place);
  // What is new, or has vanished, can be seen on only one side.
  const { recordedNames } = comparison;
  const side = recordedNames.new[place] || !recordedNames.base[place] ? "new" : "base";
  return linkTo({
    ...NO_SELECTION,
    ...changeOfSide(side),
    view: "functions",
    function: recordedNames[side][place] || name,
    metric: null,
    search: null,
    ...(by === "file" || by === "module"
      ? { by: null, names: null }
      : { by: "function", names: "short" }),
  });
}

export function Causes({ comparison, by, limit, current, aside }: Props) {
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
        linkOf={(place) => linkToCause(comparison, by, place)}
        current={current}
      />
    </Section>
  );
}
