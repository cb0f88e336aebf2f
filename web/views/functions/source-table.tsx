// A function's source, with the cost of each line.

import { useState } from "preact/hooks";

import type { LineCost } from "../../engine/lines";
import type { Query } from "../../engine/query";
import { baseName } from "../../engine/text";
import { type Column, Table } from "../../ui/table";
import { amountColumn, shareColumn } from "./columns";

interface Props {
  readonly query: Query;
  readonly lines: readonly LineCost[];
}

/** How much white space all the lines with code start with. */
function indentOf(lines: readonly LineCost[]): number {
  return Math.min(...lines.map(({ text }) => text?.search(/\S/) ?? -1).filter((at) => at >= 0));
}

export function SourceTable({ query, lines }: Props) {
  const [moved, setMoved] = useState<LineCost | null>(null);
  if (lines.length === 0) return <p class="lacking">No line numbers.</p>;
  const hottest = lines.reduce((best, line) => (line.total > best.total ? line : best));
  const hasManyFiles = lines.some(({ file }) => file !== hottest.file);
  const hasText = lines.some(({ text }) => text !== null);
  const indent = indentOf(lines);
  const placeOf = ({ file, number }: LineCost) =>
    hasManyFiles ? `${baseName(file)}:${number}` : number;

  const columns: Column<LineCost>[] = [
    amountColumn(query, "self", "In the line's own code"),
    amountColumn(query, "total", "With all that the line calls"),
    shareColumn(query, "total"),
    {
      title: "line",
      width: hasManyFiles
        ? "130px"
        : `${12 + 8 * Math.max(2, String(lines[lines.length - 1].number).length)}px`,
      isNumber: true,
      cell: (line) => (
        <code class="muted" title={`${line.file}:${line.number}`}>
          {placeOf(line)}
        </code>
      ),
    },
    {
      title:
        (hasManyFiles ? "source" : baseName(hottest.file)) +
        (hasText ? "" : " (not in this report)"),
      width: "1fr",
      hint: hasManyFiles ? undefined : hottest.file,
      cell: ({ text }) => (
        <code class="source-text" title={text?.trim()}>
          {text?.slice(indent)}
        </code>
      ),
    },
  ];
  return (
    <Table
      label="Source"
      columns={columns}
      rows={lines}
      current={lines.indexOf(moved && lines.includes(moved) ? moved : hottest)}
      onMove={setMoved}
    />
  );
}
