// Draws the rows of a flame chart that are in view.

import type { Palette } from "../../design/theme";
import type { Paths } from "../../engine/paths";
import { matcherOf } from "../../engine/text";
import {
  type Paint,
  ROW_HEIGHT,
  drawBox,
  fadedPaint,
  fullPaint,
  setBoxFont,
} from "../../flame/paint";
import { type Context, fillSharp } from "../../ui/canvas";
import { type Viewport, visibleRows } from "../../ui/scroller";
import type { Colouring } from "../colouring";
import { type Chart, frameCounts } from "./chart";

export interface ChartLook {
  readonly paths: Paths;
  readonly palette: Palette;
  readonly colouring: Colouring;
  readonly search: string;
}

/** Returns the paint of a node: as a call, or paler as a mere glimpse of one. */
function painterOf({ paths, palette, colouring, search }: ChartLook) {
  const matches = search === "" ? null : matcherOf(search);
  return (node: number, isGlimpse: boolean): Paint => {
    const name = paths.names[paths.name[node]];
    if (matches?.(name)) return fullPaint(palette, palette.fillMatch);
    const frame = paths.frame[node];
    const fill = isGlimpse ? colouring.colourOf(frame) : colouring.fillOf(frame, name);
    return (matches || isGlimpse ? fadedPaint : fullPaint)(palette, fill);
  };
}

/** `fills` has a colour, or none, for each pixel of a row. */
function drawPixels(context: Context, fills: readonly (string | null)[], y: number): void {
  for (let x = 0, next = 1; x < fills.length; x = next++) {
    const fill = fills[x];
    if (fill === null) continue;
    while (fills[next] === fill) next++;
    context.fillStyle = fill;
    fillSharp(context, x, y, next - x, ROW_HEIGHT - 1);
  }
}

export function drawChart(
  context: Context,
  chart: Chart,
  look: ChartLook,
  viewport: Viewport,
): void {
  const { parent, name, names, by } = look.paths;
  const counts = frameCounts(look.paths);
  const paintOf = painterOf(look);
  setBoxFont(context, look.palette);

  // Going from the deepest row outwards, each pixel's node only ever moves to its parent.
  const nodes = chart.leaves.slice();
  const { first, end } = visibleRows(viewport, ROW_HEIGHT, chart.depth);
  for (let depth = end - 1; depth >= first; depth--) {
    const calls = chart.rows[depth] ?? [];
    const isCovered = new Uint8Array(nodes.length);
    for (const { x, width } of calls) isCovered.fill(1, Math.floor(x), Math.ceil(x + width));
    const glimpses = Array.from(isCovered, (covered, x) => {
      while (counts[nodes[x]] > depth + 1) nodes[x] = parent[nodes[x]];
      return !covered && counts[nodes[x]] === depth + 1 ? paintOf(nodes[x], true).fill : null;
    });
    const y = depth * ROW_HEIGHT - viewport.offset;
    drawPixels(context, glimpses, y);
    for (const call of calls)
      drawBox(context, call, y, paintOf(call.node, false), names[name[call.node]], by);
  }
}
