// Folds the run's time into columns, which run upwards and follow each other to the right.

import type { Profile } from "../../data/report";
import { clamp } from "../../engine/arrays";
import { memo } from "../../engine/memo";
import type { TimeRange } from "../../engine/query";
import type { Point } from "../../ui/point";
import type { Size } from "../../ui/size";

const ROWS = 50;
const MOST_COLUMNS = 900;
const SECOND = 1e9;
const COLUMN_LENGTHS = new Map([
  ["10 ms", SECOND / 100],
  ["100 ms", SECOND / 10],
  ["1 s", SECOND],
  ["10 s", 10 * SECOND],
  ["1 min", 60 * SECOND],
  ["10 min", 600 * SECOND],
  ["1 h", 3600 * SECOND],
]);

export interface Shape {
  readonly columns: number;
  readonly rows: number;
  readonly cellNs: number;
}

export interface Grid extends Shape, Size {}

/** The lengths of a column that suit the run, and the best: a second, if that is one of them. */
export function columnChoices({ samples }: Profile): { words: string[]; best: string } {
  const all = [...COLUMN_LENGTHS];
  const fitting = all.filter(([, ns]) => samples.endNs / ns <= MOST_COLUMNS);
  const filling = fitting.filter(([, ns]) => ns < samples.endNs);
  const choices = filling.length > 0 ? filling : [fitting.at(0) ?? all[all.length - 1]];
  const [best] = choices.find(([, ns]) => ns >= SECOND) ?? choices[choices.length - 1];
  return { words: choices.map(([word]) => word), best };
}

export const shapeOf = memo(({ samples }: Profile, columnWord: string): Shape => {
  const named = COLUMN_LENGTHS.get(columnWord) ?? SECOND;
  // A run of months, or one whose clock jumped, has several hours in a column.
  const columnNs = named * Math.ceil(samples.endNs / named / MOST_COLUMNS);
  const columns = Math.ceil(samples.endNs / columnNs);
  return { columns, rows: ROWS, cellNs: columnNs / ROWS };
});

export function cellAt(grid: Grid, { x, y }: Point): number {
  const column = clamp(Math.floor((x / grid.width) * grid.columns), 0, grid.columns - 1);
  const row = clamp(Math.floor((1 - y / grid.height) * grid.rows), 0, grid.rows - 1);
  return column * grid.rows + row;
}

/** From one cell to another, both included, in either order. */
export function rangeOfCells(grid: Grid, a: number, b: number): TimeRange {
  return { from: Math.min(a, b) * grid.cellNs, to: (Math.max(a, b) + 1) * grid.cellNs };
}

export interface Rectangle extends Point, Size {}

export function rectangleOfCell(grid: Grid, cell: number): Rectangle {
  const [width, height] = [grid.width / grid.columns, grid.height / grid.rows];
  const x = Math.floor(cell / grid.rows) * width;
  return { x, y: grid.height - ((cell % grid.rows) + 1) * height, width, height };
}

/** The edge of a range, as an SVG path: the top of its first column, whole ones, the foot of its last. */
export function outlineOf(grid: Grid, range: TimeRange): string {
  const { width, height, columns } = grid;
  const [from, to] = [range.from, range.to].map((ns) =>
    clamp(ns / grid.cellNs / grid.rows, 0, columns),
  );
  const [first, last] = [Math.floor(from), Math.ceil(to) - 1];
  const x = (column: number) => (column * width) / columns;
  const [start, end] = [height * (1 - (from - first)), height * (1 - (to - last))];
  if (first >= last) return `M${x(first)},${start}V${end}H${x(first + 1)}V${start}Z`;
  const top = `M${x(first)},${start}V0H${x(last)}V${end}H${x(last + 1)}`;
  return `${top}V${height}H${x(first + 1)}V${start}Z`;
}
