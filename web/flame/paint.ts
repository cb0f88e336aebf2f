// How boxes look, on the screen and in an exported picture.

import type { MergeBy } from "../data/report";
import { mix } from "../design/colour";
import type { Palette } from "../design/theme";
import { memoEach } from "../engine/memo";
import { formatNumber } from "../ui/amount";
import { labelsFor } from "../engine/name";
import { type Context, fillSharp, fitText } from "../ui/canvas";
import type { Box } from "./graph";
import type { Cell } from "./layout";
import type { Matches } from "./search";

export const ROW_HEIGHT = 18;
export const FONT_SIZE = 12;
export const PADDING = 4;
const NARROWEST_WITH_GAP = 3;
const NARROWEST_WITH_LABEL = 22;

/** All that decides a cell's colours. */
export interface Look {
  readonly palette: Palette;
  readonly fillOf: (box: Box) => string;
  readonly zoomed: Box;
  readonly matches: Matches | null;
}

export interface Paint {
  readonly fill: string;
  readonly ink: string;
}

export function fullPaint(palette: Palette, fill: string): Paint {
  return { fill, ink: palette.onFill };
}

const fadedPaints = memoEach<Palette, Map<string, Paint>>(() => new Map());

export function fadedPaint(palette: Palette, fill: string): Paint {
  const known = fadedPaints(palette);
  const paint = known.get(fill) ?? {
    fill: mix(fill, palette.page, 0.6),
    ink: mix(palette.text, palette.page, 0.2),
  };
  known.set(fill, paint);
  return paint;
}

export function paintOf({ palette, fillOf, zoomed, matches }: Look, { box, narrow }: Cell): Paint {
  const isMatch = matches && (narrow ? narrow.some(matches.holdsMatch) : matches.isMatch(box));
  if (isMatch) return fullPaint(palette, palette.fillMatch);
  if (narrow) return { fill: palette.fillNarrow, ink: palette.muted };
  return (matches || box.depth < zoomed.depth ? fadedPaint : fullPaint)(palette, fillOf(box));
}

export function titleOf({ box, narrow }: Cell): string {
  if (!narrow) return box.name;
  return narrow.length === 1 ? "1 narrow box" : `${formatNumber(narrow.length)} narrow boxes`;
}

export function hasLabel({ width }: Cell): boolean {
  return width >= NARROWEST_WITH_LABEL;
}

/** Leaves a gap to the next box, if there is room. */
export function drawnWidth(width: number): number {
  return width < NARROWEST_WITH_GAP ? width : width - 1;
}

export function setBoxFont(context: Context, palette: Palette): void {
  context.font = `${FONT_SIZE}px ${palette.font}`;
}

export function labelIn(context: Context, text: string, width: number): string {
  return width < NARROWEST_WITH_LABEL ? "" : fitText(context, text, width - 2 * PADDING);
}

/** Folded text's marks for kernel, JIT, inlined and waker, which colour shows better. */
const KIND_SUFFIX = /_\[[kjiw]\]$/;

/** A name that doesn't fit loses its template arguments, then the start that others share. */
export function nameIn(context: Context, fullName: string, width: number, by?: MergeBy): string {
  if (width < NARROWEST_WITH_LABEL) return "";
  const name = fullName.replace(KIND_SUFFIX, "");
  const fits = (text: string) => labelIn(context, text, width) === text;
  if (fits(name)) return name;
  const { labels, ending } = labelsFor(name, by);
  const label = labels.find((text) => fits(text + ending));
  const room = width - 2 * PADDING - context.measureText(ending).width;
  const shown = (label ?? fitText(context, labels[labels.length - 1], room)) + ending;
  return fits(shown) ? shown : "";
}

/** `y` is the top of the box's row. */
export function drawBox(
  context: Context,
  { x, width }: { x: number; width: number },
  y: number,
  paint: Paint,
  text: string,
  by?: MergeBy,
): void {
  context.fillStyle = paint.fill;
  fillSharp(context, x, y, drawnWidth(width), ROW_HEIGHT - 1);
  const label = nameIn(context, text, width, by);
  if (label === "") return;
  context.fillStyle = paint.ink;
  context.fillText(label, Math.round(x) + PADDING, y + ROW_HEIGHT / 2);
}
