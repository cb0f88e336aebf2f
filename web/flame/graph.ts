// A prefix tree with values, seen as the boxes of a flame graph. A box is made only when it is asked
// for, so work follows what is visible.

import type { Finds, NamedTree } from "../engine/tree";

export interface Box {
  /** In the tree. Bottom-up, a box merges many nodes, and this is one of them. */
  readonly node: number;
  readonly name: string;
  /** The box that it stands on; null for the root. */
  readonly parent: Box | null;
  readonly depth: number;
  readonly total: number;
  /** The part of `total` that no child has. */
  readonly self: number;
}

export const ROOT_NAME = "all";

/** `topDown` and `bottomUp` make these. */
export interface Graph {
  readonly tree: NamedTree;
  /** By node: the value of the stack that ends there. None is negative. */
  readonly self: Float64Array;
  readonly isBottomUp: boolean;
  readonly root: Box;
  /** In no order; always the same objects. */
  childrenOf(box: Box): readonly Box[];
  /** The nodes at which the stacks through a box end. */
  leavesOf(box: Box): Uint32Array;
  /** Whether a box, or any that stands on it, was found. */
  holding(finds: Finds): (box: Box) => boolean;
  /** Given a number for each leaf: the least of those of a box's stacks. */
  least(numbers: Uint32Array): (box: Box) => number;
}

/** A box can't have a negative width, so such stacks are left out, as `scorch flame` does. */
export function withoutNegatives(self: Float64Array): Float64Array {
  for (let node = 0; node < self.length; node++) {
    if (self[node] < 0) return self.map((value) => Math.max(0, value));
  }
  return self;
}

/** From the root up to the box itself. */
export function lineageOf(box: Box): Box[] {
  const boxes = [];
  for (let step: Box | null = box; step; step = step.parent) boxes.push(step);
  return boxes.reverse();
}
