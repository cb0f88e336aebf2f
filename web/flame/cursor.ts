// Moves among the boxes with the keyboard.

import type { Box } from "./graph";
import type { Cell, Layout } from "./layout";

export function cellOf(layout: Layout, box: Box | null): Cell | undefined {
  return box ? layout[box.depth]?.find((cell) => cell.box === box && !cell.narrow) : undefined;
}

/** The next box in its row, to the right for 1 and the left for -1. */
export function beside(layout: Layout, box: Box, step: 1 | -1): Box {
  const row = layout[box.depth].filter((cell) => !cell.narrow).map((cell) => cell.box);
  return row[row.indexOf(box) + step] ?? box;
}

export function widestChild(layout: Layout, box: Box): Box {
  const children = layout[box.depth + 1]?.filter((cell) => cell.box.parent === box && !cell.narrow);
  return children?.sort((a, b) => b.width - a.width)[0]?.box ?? box;
}
