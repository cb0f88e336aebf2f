// How boxes look, on the screen and in an exported picture.

import { mix } from "../design/colour";
import type { Palette } from "../design/theme";
import { memoEach } from "../engine/memo";
import { formatNumber } from "../ui/amount";
import { shorterForms } from "../engine/name";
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

/** What a name has before its own word: "net/http.(*conn).", "java.util.List.". */
const QUALIFIERS = /^(?:[\w$./:-]|\(\*?\w+\))+(?:\.|::)(?=[A-Za-z_~]\w{3})/;

/** Folded text's marks for kernel, JIT, inlined and waker, which colour shows better. */
const KIND_SUFFIX = /_\[[kjiw]\]$/;

/** A name that doesn't fit loses its template arguments, then the start that others share. */
export function nameIn(context: Context, fullName: string, width: number): string {
  if (width < NARROWEST_WITH_LABEL) return "";
  const name = fullName.replace(KIND_SUFFIX, "");
  const label = labelIn(context, name, width);
  if (label === name || label === "") return label;
  const [bare, own] = shorterForms(name);
  if (bare !== name && labelIn(context, bare, width) === bare) return bare;
  const hasScope = own !== bare;
  return labelIn(context, hasScope ? own : own.replace(QUALIFIERS, ""), width);
}

/** `y` is the top of the box's row. */
export function drawBox(
  context: Context,
  { x, width }: { x: number; width: number },
  y: number,
  paint: Paint,
  text: string,
): void {
  context.fillStyle = paint.fill;
  fillSharp(context, x, y, drawnWidth(width), ROW_HEIGHT - 1);
  const label = nameIn(context, text, width);
  if (label === "") return;
  context.fillStyle = paint.ink;
  context.fillText(label, Math.round(x) + PADDING, y + ROW_HEIGHT / 2);
}
