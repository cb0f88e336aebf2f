// Draws one lane: at each pixel, the part of its threads' time that was spent in each state.

import type { Profile } from "../../data/report";
import { spread } from "../../engine/activity";
import { filterIds, indexes, mapIds } from "../../engine/arrays";
import { memoEach } from "../../engine/memo";
import { lengthOf } from "../../engine/query";
import { type Context, fillSharp } from "../../ui/canvas";
import type { TimeScale } from "../../ui/time-axis";
import { type Spans, spansWithin } from "./spans";
import { STATES, statesOf } from "./states";

export const LANE_HEIGHT = 22;
const BAR_HEIGHT = 16;
/** So that one short sample in a long run still shows. */
const LEAST_HEIGHT = 3;

/** Joins neighbours in the same state, so that a busy thread is a few stretches to draw. */
function joinSpans(profile: Profile, spans: Spans): Spans {
  const states = statesOf(profile);
  const { rows, start, end } = spans;
  const startsStretch = (i: number) =>
    i === 0 || start[i] !== end[i - 1] || states[rows[i]] !== states[rows[i - 1]];
  const firsts = filterIds(indexes(rows.length), startsStretch);
  return {
    rows: mapIds(firsts, (i) => rows[i]),
    start: Float64Array.from(firsts, (i) => start[i]),
    end: Float64Array.from(firsts, (_, stretch) => end[(firsts[stretch + 1] ?? rows.length) - 1]),
  };
}

const stretchesOf = memoEach((profile: Profile) =>
  memoEach((spans: Spans) => joinSpans(profile, spans)),
);

/** Adds to `bins`, which are by state and then by pixel, the part of each pixel that is covered. */
function addSpans(bins: Float64Array[], profile: Profile, spans: Spans, scale: TimeScale): void {
  const states = statesOf(profile);
  const { first, last } = spansWithin(spans, scale);
  const { from } = scale;
  const pixelsPerNs = scale.width / lengthOf(scale);
  for (let i = first; i < last; i++) {
    const left = Math.max(0, (spans.start[i] - from) * pixelsPerNs);
    const right = (spans.end[i] - from) * pixelsPerNs;
    const shares = bins[states[spans.rows[i]]];
    const pixel = Math.floor(left);
    if (right > pixel + 1) spread(shares, left, right, right - left);
    else shares[pixel] += right - left;
  }
}

/** By state, and then by pixel: from 0 to 1. Threads that overlap share the height. */
function occupancyOf(profile: Profile, threads: readonly Spans[], scale: TimeScale) {
  const bins = STATES.map(() => new Float64Array(Math.ceil(scale.width)));
  for (const spans of threads) addSpans(bins, profile, stretchesOf(profile)(spans), scale);
  const wholes = bins[0].map((_, x) => bins.reduce((sum, shares) => sum + shares[x], 0));
  return bins.map((shares) => shares.map((share, x) => share / Math.max(1, wholes[x])));
}

export function drawLane(
  context: Context,
  profile: Profile,
  threads: readonly Spans[],
  scale: TimeScale,
  top: number,
  colours: readonly string[],
): void {
  const bottom = top + (LANE_HEIGHT + BAR_HEIGHT) / 2;
  const filled = new Uint8Array(Math.ceil(scale.width));
  occupancyOf(profile, threads, scale).forEach((shares, state) => {
    context.fillStyle = colours[state];
    const heightAt = (x: number) => {
      if (!(shares[x] > 0)) return 0;
      const wanted = Math.max(
        filled[x] === 0 ? LEAST_HEIGHT : 0,
        Math.round(shares[x] * BAR_HEIGHT),
      );
      return Math.min(wanted, BAR_HEIGHT - filled[x]);
    };
    // Like pixels are drawn as one rectangle.
    for (let x = 0, next = 1; x < shares.length; x = next++) {
      const [base, height] = [filled[x], heightAt(x)];
      if (height === 0) continue;
      while (filled[next] === base && heightAt(next) === height) next++;
      fillSharp(context, x, bottom - base - height, next - x, height);
      filled.fill(base + height, x, next);
    }
  });
}
