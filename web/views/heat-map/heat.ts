// The value and the colour of each cell.

import { alongRamp } from "../../design/colour";
import type { Palette } from "../../design/theme";
import { memoEach } from "../../engine/memo";
import { type Context, fillSharp } from "../../ui/canvas";
import { type Grid, rectangleOfCell } from "./grid";

const SHADES = 48;

/** The value that gets the strongest colour. A few outliers may pass it, or all else would be pale. */
export const fullHeat = memoEach((cells: Float64Array): number => {
  const sorted = cells.filter((value) => value > 0).sort();
  return sorted.length > 0 ? sorted[Math.floor(0.998 * sorted.length)] : 0;
});

export function drawHeat(
  context: Context,
  palette: Palette,
  grid: Grid,
  cells: Float64Array,
): void {
  const full = fullHeat(cells);
  const shades = Array.from({ length: SHADES + 1 }, (_, i) => alongRamp(palette.heat, i / SHADES));
  cells.forEach((value, cell) => {
    const { x, y, width, height } = rectangleOfCell(grid, cell);
    context.fillStyle =
      value > 0 ? shades[Math.round(SHADES * Math.min(1, value / full))] : palette.panel;
    fillSharp(context, x, y, width - (width >= 8 ? 1 : 0), height);
  });
}
