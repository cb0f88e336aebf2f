// The columns that every table of costs starts with.

import type { Query } from "../../engine/query";
import { selectedTotal } from "../../engine/select";
import { formatAmount } from "../../ui/amount";
import { Share } from "../../ui/share";
import type { Column } from "../../ui/table";

export type Part = "self" | "total";

/** An amount, and its share of the selection. Zeros stay blank, so that the rest stands out. */
export function costColumns<Row extends Record<Part, number>>(
  query: Query,
  part: Part,
  heading: Partial<Column<Row>> = {},
): Column<Row>[] {
  const { unit } = query.metric;
  const whole = selectedTotal(query);
  const width = Math.max(58, 7.5 * formatAmount(whole, unit).length);
  return [
    {
      title: part,
      width: `${width}px`,
      isNumber: true,
      cell: (row) => row[part] !== 0 && formatAmount(row[part], unit),
      ...heading,
    },
    {
      title: "%",
      width: "52px",
      isNumber: true,
      hint: "Share of the selection",
      cell: (row) => row[part] !== 0 && <Share part={row[part]} whole={whole} />,
    },
  ];
}
