// The columns that every table of costs starts with.

import type { Query } from "../../engine/query";
import { selectedTotal } from "../../engine/select";
import { formatAmount } from "../../ui/amount";
import { Share } from "../../ui/share";
import type { Column } from "../../ui/table";

type Part = "self" | "total";
type Costs = Record<Part, number>;

const DIGIT_WIDTH = 7.5;

/** Zeros stay blank, so that the rest stands out. */
export function amountColumn(query: Query, part: Part, hint: string): Column<Costs> {
  const { unit } = query.metric;
  const widest = formatAmount(selectedTotal(query), unit);
  return {
    title: part,
    width: `${Math.max(54, DIGIT_WIDTH * widest.length)}px`,
    isNumber: true,
    hint,
    cell: (row) => row[part] !== 0 && formatAmount(row[part], unit),
  };
}

export function shareColumn(query: Query, part: Part): Column<Costs> {
  const whole = selectedTotal(query);
  return {
    title: "%",
    width: "46px",
    isNumber: true,
    hint: `The ${part} as a share of the selection`,
    cell: (row) => row[part] !== 0 && <Share part={row[part]} whole={whole} />,
  };
}
