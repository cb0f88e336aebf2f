// Sums over prefix trees. A parent's id is below its child's, so each is a plain loop, whatever the
// depth. A tree's shape is its `parent` column.

import type { MergeBy } from "../data/report";
import { memo, memoEach } from "./memo";

/** The node that all others stand on. Its own `parent` and `name` mean nothing. */
export const ROOT = 0;

export interface NamedTree {
  readonly parent: Uint32Array;
  /** By node: in `names`. */
  readonly name: Uint32Array;
  readonly names: readonly string[];
  /** What the names are of; functions, unless it says. */
  readonly by?: MergeBy;
}

/** Each node's value with those of all its descendants. */
export const sumSubtrees = memo((parent: Uint32Array, self: Float64Array): Float64Array => {
  const total = self.slice();
  for (let node = parent.length - 1; node > ROOT; node--) total[parent[node]] += total[node];
  return total;
});

export const depthsOf = memoEach((parent: Uint32Array) => {
  const depth = new Uint32Array(parent.length);
  for (let node = 1; node < parent.length; node++) depth[node] = depth[parent[node]] + 1;
  return depth;
});

/** An order of the nodes in which each is followed at once by all its descendants. */
interface Walk {
  /** By place in the walk. */
  readonly node: Uint32Array;
  /** By node. */
  readonly place: Uint32Array;
  /** By node: the number of nodes in its subtree. */
  readonly size: Uint32Array;
}

const walkOf = memoEach((parent: Uint32Array): Walk => {
  const count = parent.length;
  const size = new Uint32Array(count).fill(1);
  const place = new Uint32Array(count);
  for (let id = count - 1; id > ROOT; id--) {
    place[id] = size[parent[id]]; // for now, counted from its parent's
    size[parent[id]] += size[id];
  }
  const node = new Uint32Array(count);
  for (let id = 1; id < count; id++) {
    place[id] += place[parent[id]];
    node[place[id]] = id;
  }
  return { node, place, size };
});

export function childrenOf(parent: Uint32Array, id: number): number[] {
  const { node, place, size } = walkOf(parent);
  const children = [];
  for (let at = place[id] + 1; at < place[id] + size[id]; at += size[node[at]]) {
    children.push(node[at]);
  }
  return children;
}

/** The node and all its descendants. */
export function subtreeOf(parent: Uint32Array, id: number): Uint32Array {
  const { node, place, size } = walkOf(parent);
  return node.subarray(place[id], place[id] + size[id]);
}

/** Returns a test of whether a node is this one, or descends from it. */
export function subtreeTest(parent: Uint32Array, id: number): (node: number) => boolean {
  const { place, size } = walkOf(parent);
  return (node) => place[node] >= place[id] && place[node] < place[id] + size[id];
}

export const NO_KEY = -1;

/**
 * Sums the nodes by a key below `keyCount`. A stack counts once in a key's total, however many of
 * its nodes have that key.
 */
export function sumByKey(
  parent: Uint32Array,
  values: { readonly self: Float64Array; readonly total: Float64Array },
  keyCount: number,
  keyOf: (node: number) => number,
): { self: Float64Array; total: Float64Array } {
  const { node, place, size } = walkOf(parent);
  const self = new Float64Array(keyCount);
  // Only nodes that count are visited in the walk's order, which jumps about in memory.
  const keyAt = new Int32Array(parent.length).fill(NO_KEY);
  for (let id = 1; id < parent.length; id++) {
    const key = keyOf(id);
    if (key === NO_KEY) continue;
    self[key] += values.self[id];
    if (values.total[id] !== 0) keyAt[place[id]] = key;
  }
  const total = new Float64Array(keyCount);
  const countedUntil = new Uint32Array(keyCount);
  for (let at = 1; at < keyAt.length; at++) {
    const key = keyAt[at];
    if (key === NO_KEY || at < countedUntil[key]) continue;
    total[key] += values.total[node[at]];
    countedUntil[key] = at + size[node[at]];
  }
  return { self, total };
}

/** Sets the mark of each descendant of a marked node. */
export function markDescendants(parent: Uint32Array, marks: Uint8Array): Uint8Array {
  for (let node = 1; node < parent.length; node++) marks[node] |= marks[parent[node]];
  return marks;
}

/** The nodes that have one of some names. */
export interface Finds {
  /** The value of the stacks through any of them, each counted once. */
  readonly total: number;
  has(node: number): boolean;
  /** Whether the node or a descendant is one, and has a value. */
  holds(node: number): boolean;
}

/** It reads the tree once and writes only what it finds, since it runs for each letter typed. */
export function findNames(tree: NamedTree, total: Float64Array, isWanted: Uint8Array): Finds {
  const { node, place, size } = walkOf(tree.parent);
  const { name } = tree;
  const isFoundAt = new Uint8Array(name.length);
  for (let id = 1; id < name.length; id++) {
    if (isWanted[name[id]] && total[id] > 0) isFoundAt[place[id]] = 1;
  }
  let sum = 0;
  for (let at = isFoundAt.indexOf(1); at >= 0; at = isFoundAt.indexOf(1, at + size[node[at]])) {
    sum += total[node[at]];
  }
  return {
    total: sum,
    has: (id) => id !== ROOT && isWanted[name[id]] === 1,
    holds: (id) => isFoundAt.subarray(place[id], place[id] + size[id]).includes(1),
  };
}
