// Places the boxes that are wide enough to see.

import { firstWhere } from "../engine/arrays";
import { compareText } from "../engine/text";
import { type Box, type Graph, lineageOf } from "./graph";

const NARROWEST = 1;
/** Beyond this many, the rest is treated as too narrow. Only a vastly deep graph gets there. */
const MOST_CELLS = 300_000;

export interface Cell {
  readonly box: Box;
  readonly x: number;
  readonly width: number;
  /** If set, the cell isn't `box` itself, but these children of it, each too narrow to draw. */
  readonly narrow?: readonly Box[];
}

/** By depth, each from left to right. */
export type Layout = readonly (readonly Cell[])[];

/** Of siblings. */
export type Order = (a: Box, b: Box) => number;

export const byName: Order = (a, b) => compareText(a.name, b.name);
export const byWeight: Order = (a, b) => b.total - a.total || byName(a, b);

export function sumBoxes(boxes: readonly Box[]): number {
  return boxes.reduce((sum, box) => sum + box.total, 0);
}

/** `zoomed` gets `width` pixels, and so do the boxes that it stands on. */
export function layOut(graph: Graph, zoomed: Box, order: Order, width: number): Layout {
  const scale = width / zoomed.total;
  const rows: Cell[][] = lineageOf(zoomed).map((box) => [{ box, x: 0, width }]);
  for (let count = 0; ; count += rows[rows.length - 1].length) {
    const least = count < MOST_CELLS ? NARROWEST / scale : Infinity;
    const row: Cell[] = [];
    for (const cell of rows[rows.length - 1]) {
      if (cell.narrow) continue;
      const children = graph.childrenOf(cell.box);
      let x = cell.x;
      for (const box of children.filter((child) => child.total >= least).sort(order)) {
        row.push({ box, x, width: box.total * scale });
        x += box.total * scale;
      }
      const narrow = children.filter((child) => child.total < least);
      if (narrow.length > 0)
        row.push({ box: cell.box, x, width: sumBoxes(narrow) * scale, narrow });
    }
    if (row.length === 0) return rows;
    rows.push(row);
  }
}

/** In a row of things that don't overlap, the one under `x`. */
export function findAt<Item extends { x: number; width: number }>(
  row: readonly Item[] | undefined,
  x: number,
): Item | undefined {
  const item = row?.[firstWhere(0, row.length, (i) => row[i].x > x) - 1];
  return item && x < item.x + Math.max(item.width, NARROWEST) ? item : undefined;
}
