// Lays a lane out as a flame chart: stacks in order of time, where only neighbours merge.

import { maximum } from "../../engine/arrays";
import { memoEach } from "../../engine/memo";
import { type Paths, isRootKey } from "../../engine/paths";
import { ROOT, subtreeTest } from "../../engine/tree";
import { type TimeScale, xOfTime } from "../../ui/time-axis";
import { type Spans, spansWithin } from "./spans";

/** More can't change a pixel by much, so that only every so-manyth is looked at. */
const MOST_SPANS = 16_000;
const NARROWEST = 1;

export interface Call {
  readonly node: number;
  /** Cut to the chart's width. */
  readonly x: number;
  readonly width: number;
  /** One of its spans. */
  readonly span: number;
}

export interface Chart {
  /** By depth, each from left to right: the calls that are wide enough to see. */
  readonly rows: readonly (readonly Call[])[];
  /** By pixel: where the stack of one of its samples ends, to stand for narrow calls; or ROOT. */
  readonly leaves: Uint32Array;
  readonly depth: number;
}

/** By node: how many frames its path has. A lane is a thread already, so roots don't count. */
export const frameCounts = memoEach(({ parent, key }: Paths) => {
  const counts = new Uint32Array(parent.length);
  for (let node = 1; node < parent.length; node++) {
    counts[node] = counts[parent[node]] + Number(!isRootKey(key[node]));
  }
  return counts;
});

export function chartOf(paths: Paths, spans: Spans, scale: TimeScale): Chart {
  const counts = frameCounts(paths);
  const rows: Call[][] = [];
  const leaves = new Uint32Array(Math.ceil(scale.width));
  const open: { node: number; x: number; span: number }[] = [];
  let right = 0;

  function closeAbove(depth: number): void {
    while (open.length > depth) {
      const { node, x, span } = open.pop() as (typeof open)[number];
      if (right - x >= NARROWEST)
        (rows[open.length] ??= []).push({ node, x, width: right - x, span });
    }
  }

  const { first, last } = spansWithin(spans, scale);
  const stride = Math.ceil((last - first) / MOST_SPANS);
  const entered: number[] = [];
  for (let span = first; span < last; span += stride) {
    const x = Math.max(0, xOfTime(scale, spans.start[span]));
    const leaf = paths.leafOf(spans.rows[span]);
    // A gap of less than a pixel, such as the skipped spans leave, doesn't end a call.
    if (x - right >= NARROWEST) closeAbove(0);
    let node = leaf;
    for (; counts[node] > 0 && open[counts[node] - 1]?.node !== node; node = paths.parent[node])
      entered.push(node);
    closeAbove(counts[node]);
    while (entered.length > 0) open.push({ node: entered.pop() ?? ROOT, x, span });

    right = Math.min(scale.width, xOfTime(scale, spans.end[span]));
    leaves.fill(leaf, Math.floor(x), Math.ceil(right));
  }
  closeAbove(0);
  const depth = Math.max(rows.length, maximum(leaves.map((leaf) => counts[leaf])));
  return { rows, leaves, depth };
}

/** The unbroken run of spans around a call's that pass through it, in view or not. */
export function extentOf(paths: Paths, spans: Spans, call: Call, gapNs: number) {
  const isInCall = subtreeTest(paths.parent, call.node);
  const isWithin = (span: number) => isInCall(paths.leafOf(spans.rows[span]));
  const joinsNext = (span: number) => spans.start[span + 1] - spans.end[span] < gapNs;
  let [first, last] = [call.span, call.span];
  while (first > 0 && joinsNext(first - 1) && isWithin(first - 1)) first--;
  while (last + 1 < spans.rows.length && joinsNext(last) && isWithin(last + 1)) last++;
  const range = { from: spans.start[first], to: spans.end[last] };
  return { range, rows: spans.rows.subarray(first, last + 1) };
}
