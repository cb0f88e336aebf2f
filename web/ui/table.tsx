// A table that is as quick with 100,000 rows as with ten. It takes the height of its rows, and
// scrolls if it is given less.

import type { ComponentChildren } from "preact";

import { clamp } from "../engine/arrays";
import { handleKey } from "../state/keys";
import { Scroller, visibleRows } from "./scroller";
import "./table.css";

const ROW_HEIGHT = 24;
const ROWS_IN_PAGE = 20;

export interface Column<Row> {
  readonly title: string;
  /** A track of a CSS grid: "80px", "1fr". */
  readonly width: string;
  readonly isNumber?: boolean;
  readonly hint?: string;
  /** Makes the heading a button. */
  readonly onSort?: () => void;
  readonly sorted?: "ascending" | "descending";
  readonly cell: (row: Row, index: number) => ComponentChildren;
}

interface Props<Row> {
  readonly label: string;
  readonly columns: readonly Column<Row>[];
  readonly rows: readonly Row[];
  /** The index of the row that is marked, and kept in view. */
  readonly current?: number;
  /** A click, or Enter on the current row. */
  readonly onPick?: (row: Row) => void;
  /** The arrow keys. */
  readonly onMove?: (row: Row, index: number) => void;
  /** Stands in for a table without rows. */
  readonly ifEmpty?: string;
}

function Heading<Row>({ column }: { column: Column<Row> }) {
  const { title, isNumber, hint, sorted, onSort } = column;
  return (
    <div role="columnheader" class={isNumber ? "number" : ""} title={hint} aria-sort={sorted}>
      {onSort ? <button onClick={onSort}>{title}</button> : title}
    </div>
  );
}

export function Table<Row>(props: Props<Row>) {
  const { label, columns, rows, current = -1, onPick, onMove, ifEmpty } = props;
  // The table's own element stays, so that the focus does.
  if (rows.length === 0 && ifEmpty)
    return (
      <div class="lacking" tabIndex={0}>
        {ifEmpty}
      </div>
    );
  const tracks = columns.map(({ width }) => `minmax(0, ${width})`).join(" ");
  const moveBy = (step: number) => () => {
    const index = clamp(current + step, 0, rows.length - 1);
    if (rows.length > 0) onMove?.(rows[index], index);
  };
  const onKeyDown = (event: KeyboardEvent) =>
    handleKey(event, {
      ArrowDown: moveBy(1),
      ArrowUp: moveBy(-1),
      PageDown: moveBy(ROWS_IN_PAGE),
      PageUp: moveBy(-ROWS_IN_PAGE),
      Home: moveBy(-Infinity),
      End: moveBy(Infinity),
      Enter:
        current >= 0 && event.target === event.currentTarget
          ? () => onPick?.(rows[current])
          : undefined,
    });

  const drawRow = (index: number, offset: number) => (
    <div
      key={index}
      role="row"
      class={onPick ? "table-row pickable" : "table-row"}
      aria-rowindex={index + 2}
      aria-current={index === current}
      style={{ top: `${index * ROW_HEIGHT - offset}px` }}
      onClick={() => onPick?.(rows[index])}
    >
      {columns.map((column) => (
        <div role="cell" class={column.isNumber ? "number" : ""}>
          {column.cell(rows[index], index)}
        </div>
      ))}
    </div>
  );

  return (
    <div
      role="table"
      class="table"
      aria-label={label}
      aria-rowcount={rows.length + 1}
      tabIndex={0}
      style={{ "--tracks": tracks, "--row-height": `${ROW_HEIGHT}px` }}
      onKeyDown={onMove && onKeyDown}
    >
      <div role="row" class="table-head">
        {columns.map((column) => (
          <Heading column={column} />
        ))}
      </div>
      <Scroller
        contentHeight={rows.length * ROW_HEIGHT}
        reveal={current < 0 ? undefined : [current * ROW_HEIGHT, (current + 1) * ROW_HEIGHT]}
      >
        {(viewport) => {
          const { first, end } = visibleRows(viewport, ROW_HEIGHT, rows.length);
          return Array.from({ length: end - first }, (_, i) => drawRow(first + i, viewport.offset));
        }}
      </Scroller>
    </div>
  );
}
