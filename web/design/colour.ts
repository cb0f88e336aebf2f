// Arithmetic on colours of the form #rrggbb.

import { clamp } from "../engine/arrays";

/** `part` of the way from one colour to another. */
export function mix(from: string, to: string, part: number): string {
  const channel = (at: number) => {
    const [a, b] = [from, to].map((colour) => parseInt(colour.slice(at, at + 2), 16));
    return Math.round(a + (b - a) * part)
      .toString(16)
      .padStart(2, "0");
  };
  return `#${channel(1)}${channel(3)}${channel(5)}`;
}

/** The colour at `place`, from 0 to 1, along evenly spaced stops. */
export function alongRamp(stops: readonly string[], place: number): string {
  const scaled = clamp(place, 0, 1) * (stops.length - 1);
  const stop = Math.min(Math.floor(scaled), stops.length - 2);
  return mix(stops[stop], stops[stop + 1], scaled - stop);
}
