// Light and dark, and the colours of theme.css for code that draws.

import { createContext } from "preact";
import { useContext } from "preact/hooks";

import { memo } from "../engine/memo";
import { mix } from "./colour";

export type Theme = "light" | "dark";

/** Switches the page to a theme, and returns its colours. */
export function applyTheme(theme: Theme): Palette {
  document.documentElement.dataset.theme = theme;
  return readPalette(theme);
}

const readPalette = memo((theme: Theme) => {
  const style = getComputedStyle(document.documentElement);
  const read = (name: string) => style.getPropertyValue(`--${name}`).trim();
  // A minifier shortens #ffffff to #fff.
  const colour = (name: string) => read(name).replace(/^#(.)(.)(.)$/, "#$1$1$2$2$3$3");
  const colours = (name: string, numbers: number[]) => numbers.map((n) => colour(`${name}-${n}`));
  return {
    theme,
    font: read("font"),
    page: colour("page"),
    panel: colour("panel"),
    border: colour("border"),
    text: colour("text"),
    muted: colour("muted"),
    lines: colours("line", [1, 2, 3, 4, 5, 6]),
    onFill: colour("on-fill"),
    fills: colours("fill", [1, 2, 3, 4, 5, 6, 7]),
    fillOther: colour("fill-other"),
    fillNeutral: colour("fill-neutral"),
    fillWaiting: colour("fill-waiting"),
    fillNarrow: colour("fill-narrow"),
    fillMatch: colour("fill-match"),
    fillMore: colour("fill-more"),
    fillLess: colour("fill-less"),
    running: colour("running"),
    waiting: colour("waiting"),
    heat: colours("heat", [0, 1, 2, 3, 4]),
  };
});

export type Palette = Readonly<ReturnType<typeof readPalette>>;

export const PaletteContext = createContext<Palette | null>(null);

/** The object changes only when the theme does. */
export function usePalette(): Palette {
  return useContext(PaletteContext) as Palette;
}

/** The change, as a share of the whole graph, that gets the strongest colour. */
export const FULL_CHANGE = 0.2;

/** A box's fill in a differential graph. The scale is fixed, so that noise stays pale. */
export function fillOfChange(palette: Palette, share: number): string {
  const part = Math.sqrt(Math.min(1, Math.abs(share) / FULL_CHANGE)) || 0;
  return mix(palette.fillNeutral, share > 0 ? palette.fillMore : palette.fillLess, part);
}
