// What the colour of a profile's boxes means. All views share the choice.

import type { Profile } from "../data/report";
import { mix } from "../design/colour";
import { type Palette, usePalette } from "../design/theme";
import {
  COLOUR_BY,
  type ColourBy,
  WAITING,
  bestColourBy,
  categoriesOf,
} from "../engine/categories";
import { memo } from "../engine/memo";
import { NO_FRAME, type Paths } from "../engine/paths";
import { hashText } from "../engine/text";
import { useChoice } from "../state/address";
import { formatPercent } from "../ui/amount";
import type { LegendEntry } from "../ui/legend";

/** Slight, so that neighbours of one category can be told apart, and categories still can. */
const LIGHTENINGS = [0, 0.07, 0.14];

export interface Colouring {
  /** The category's own colour. */
  colourOf(frame: number): string;
  /** That colour, in a shade that goes by the name. */
  fillOf(frame: number, name: string): string;
  /** The categories in a tree, given the value that ends in each node, with their shares of it. */
  legendOf(paths: Paths, self: Float64Array): LegendEntry[];
}

/** A category is present if a path with a value passes through it. */
function sumByCategory({ parent, frame }: Paths, self: Float64Array, category: Uint8Array) {
  const sums = new Float64Array(WAITING + 1);
  const isPresent = new Uint8Array(WAITING + 1);
  const isUsed = new Uint8Array(parent.length);
  let whole = 0;
  for (let node = parent.length - 1; node > 0; node--) {
    if (self[node] === 0 && !isUsed[node]) continue;
    isUsed[parent[node]] = 1;
    whole += self[node];
    if (frame[node] === NO_FRAME) continue;
    isPresent[category[frame[node]]] = 1;
    sums[category[frame[node]]] += self[node];
  }
  return { sums, isPresent, whole };
}

const colouringOf = memo((profile: Profile, by: ColourBy, palette: Palette): Colouring => {
  const { titles, category } = categoriesOf(profile, by);
  const colours = [...palette.fills, palette.fillOther, palette.fillWaiting];
  const shades = colours.map((colour) => LIGHTENINGS.map((part) => mix(colour, "#ffffff", part)));
  return {
    colourOf: (frame) => (frame === NO_FRAME ? palette.fillNeutral : colours[category[frame]]),
    fillOf: (frame, name) =>
      frame === NO_FRAME
        ? palette.fillNeutral
        : shades[category[frame]][hashText(name.slice(-32)) % LIGHTENINGS.length],
    legendOf: memo((paths: Paths, self: Float64Array) => {
      const { sums, isPresent, whole } = sumByCategory(paths, self, category);
      return colours
        .map((colour, id) => ({
          colour,
          title: titles[id],
          remark: formatPercent(sums[id] / whole),
        }))
        .filter((_, id) => isPresent[id]);
    }),
  };
});

export function useColourBy(profile: Profile): [ColourBy, (by: ColourBy) => void] {
  return useChoice("colour", COLOUR_BY, bestColourBy(profile));
}

export function useColouring(profile: Profile): Colouring {
  return colouringOf(profile, useColourBy(profile)[0], usePalette());
}
