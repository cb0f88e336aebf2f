// A function's callers, or its callees.

import { useState } from "preact/hooks";

import type { FunctionCost } from "../../engine/functions";
import type { Query } from "../../engine/query";
import { type Column, Table } from "../../ui/table";
import { amountColumn, shareColumn } from "./columns";
import { FunctionName } from "./function-name";
import { pickFunction } from "./function-table";

interface Props {
  readonly query: Query;
  readonly side: "Callers" | "Callees";
  readonly rows: readonly FunctionCost[];
}

export function NeighbourTable({ query, side, rows }: Props) {
  const [current, setCurrent] = useState<FunctionCost | null>(null);
  const columns: Column<FunctionCost>[] = [
    amountColumn(query, "self", "The part of it that the called function spends itself"),
    amountColumn(query, "total", "All that passes through these calls"),
    shareColumn(query, "total"),
    {
      title: side.toLowerCase(),
      width: "1fr",
      cell: (_, index) => <FunctionName query={query} costs={rows} index={index} />,
    },
  ];
  return (
    <Table
      label={side}
      columns={columns}
      rows={rows}
      current={current ? rows.indexOf(current) : -1}
      ifEmpty={`No ${side.toLowerCase()}.`}
      onMove={setCurrent}
      onPick={(cost) => pickFunction(cost)}
    />
  );
}
