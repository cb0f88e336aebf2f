// Every function, sorted by the column that was clicked.

import type { FunctionCost } from "../../engine/functions";
import { memo } from "../../engine/memo";
import type { Query } from "../../engine/query";
import { compareText, matcherOf } from "../../engine/text";
import { navigate, useChoice } from "../../state/address";
import { type Column, Table } from "../../ui/table";
import { amountColumn, shareColumn } from "./columns";
import { FunctionName } from "./function-name";

/** Amounts sort from the largest and names from "a", unless reversed by a "-". */
const RANKINGS = ["self", "total", "name", "-self", "-total", "-name"] as const;
type Ranking = (typeof RANKINGS)[number];

/** `costs` come sorted by self. */
const rank = memo((costs: readonly FunctionCost[], ranking: Ranking) => {
  const rows = costs.slice();
  if (ranking.endsWith("total")) rows.sort((a, b) => b.total - a.total);
  if (ranking.endsWith("name")) rows.sort((a, b) => compareText(a.name, b.name));
  return ranking.startsWith("-") ? rows.reverse() : rows;
});

const find = memo((costs: readonly FunctionCost[], search: string) => {
  const matches = matcherOf(search);
  return search === "" ? costs : costs.filter(({ name }) => matches(name));
});

/** The table's rows, as the address sorts and searches them. */
export function useFunctionRows(costs: readonly FunctionCost[], search: string) {
  return find(rank(costs, useChoice("rank", RANKINGS)[0]), search);
}

export function pickFunction({ name, isRoot }: FunctionCost, mode: "push" | "gather" = "push") {
  navigate({ function: name, "is-label": isRoot ? "1" : null }, mode);
}

interface Props {
  readonly query: Query;
  readonly rows: readonly FunctionCost[];
  readonly picked: FunctionCost | undefined;
}

export function FunctionTable({ query, rows, picked }: Props) {
  const [ranking, setRanking] = useChoice("rank", RANKINGS);
  function sortable(key: "self" | "total" | "name"): Partial<Column<FunctionCost>> {
    const isDescending = ranking.startsWith("-") === (key === "name");
    return {
      sorted: ranking.endsWith(key) ? (isDescending ? "descending" : "ascending") : undefined,
      onSort: () => setRanking(ranking === key ? `-${key}` : key),
    };
  }
  const columns: Column<FunctionCost>[] = [
    { ...amountColumn(query, "self", "In its own code"), ...sortable("self") },
    shareColumn(query, "self"),
    { ...amountColumn(query, "total", "With all that it calls"), ...sortable("total") },
    shareColumn(query, "total"),
    {
      title: query.by,
      width: "1fr",
      cell: (_, index) => <FunctionName query={query} costs={rows} index={index} />,
      ...sortable("name"),
    },
  ];
  return (
    <Table
      label="Functions"
      columns={columns}
      rows={rows}
      current={picked ? rows.indexOf(picked) : -1}
      onPick={(cost) => pickFunction(cost)}
      onMove={(cost) => pickFunction(cost, "gather")}
    />
  );
}
