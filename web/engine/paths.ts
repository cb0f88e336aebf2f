// Spells every sample's stack as the query wants it, and merges what is spelled alike. The tree
// does not depend on which samples are selected, so that a new selection only needs new sums.

import { EMPTY_STACK, type Metric, NO_NAME, type Profile } from "../data/report";
import { groupBy, indexes, mapIds } from "./arrays";
import { memo, memoEach } from "./memo";
import type { Query, Target } from "./query";
import { type Rows, selectedRows } from "./select";
import { isTargetRoot, markFrames } from "./targets";
import { type NamedTree, ROOT, sumSubtrees } from "./tree";
import { TreeBuilder } from "./tree-builder";

/** In `Paths.frame`: the node is a root, such as a thread's name, or stands for an empty stack. */
export const NO_FRAME = 0xffffffff;

export interface Paths extends NamedTree {
  /** By node: its name, doubled, plus 1 for a root. This keeps a thread apart from a function. */
  readonly key: Uint32Array;
  /** By node: of the frames that it merges, the one that most samples pass through. */
  readonly frame: Uint32Array;
  /** By sample: where its path ends. */
  readonly leaf: Uint32Array;
}

export const keyOfName = (name: number, isRoot: boolean): number => 2 * name + Number(isRoot);
export const nameOfKey = (key: number): number => key >>> 1;
export const isRootKey = (key: number): boolean => (key & 1) === 1;

const withoutHidden = memo((profile: Profile, spelling: Uint32Array, hide: readonly Target[]) => {
  const isHidden = markFrames(profile, hide);
  return spelling.map((name, frame) => (isHidden[frame] ? NO_NAME : name));
});

/** By frame: its name, or NO_NAME if it isn't shown. */
export function spellingOf({ profile, by, names, hide }: Query): Uint32Array {
  return withoutHidden(profile, profile.frames.name[by][names], hide);
}

/** By stack: how many samples pass through it. */
const samplesThrough = memoEach(({ stacks, samples }: Profile) => {
  const counts = new Float64Array(stacks.count);
  for (let row = 0; row < samples.count; row++) counts[samples.stack[row]]++;
  return sumSubtrees(stacks.parent, counts);
});

const buildPaths = memo((profile: Profile, spelling: Uint32Array, hide: readonly Target[]) => {
  const { stacks, samples, labelSets, names } = profile;
  const builder = new TreeBuilder(stacks.count, samplesThrough(profile));
  const nodeOfStack = new Uint32Array(stacks.count);
  // Which root each entry of `nodeOfStack` stands on.
  const rootOfStack = new Int32Array(stacks.count).fill(-1);
  const unknown = new Uint32Array(stacks.count);

  function nodeOf(root: number, stack: number): number {
    let count = 0;
    for (; rootOfStack[stack] !== root; stack = stacks.parent[stack]) unknown[count++] = stack;
    let node = nodeOfStack[stack];
    while (count > 0) {
      stack = unknown[--count];
      const name = spelling[stacks.frame[stack]];
      if (name !== NO_NAME) node = builder.child(node, keyOfName(name, false), stack);
      nodeOfStack[stack] = node;
      rootOfStack[stack] = root;
    }
    return node === ROOT
      ? builder.child(ROOT, keyOfName(profile.emptyStackName, false), EMPTY_STACK)
      : node;
  }

  const leaf = new Uint32Array(samples.count);
  const rootOfRow = (row: number) => labelSets.root[samples.labelSet[row]];
  const rowsOfRoot = groupBy(indexes(samples.count), labelSets.roots.length, rootOfRow);
  labelSets.roots.forEach((rootNames, root) => {
    rootOfStack[EMPTY_STACK] = root;
    nodeOfStack[EMPTY_STACK] = rootNames
      .filter((name) => !isTargetRoot(profile, hide, name))
      .reduce((node, name) => builder.child(node, keyOfName(name, true), EMPTY_STACK), ROOT);
    const rows = rowsOfRoot(root);
    for (let i = 0; i < rows.length; i++) leaf[rows[i]] = nodeOf(root, samples.stack[rows[i]]);
  });

  const { parent, key, detail } = builder.finish();
  const frame = mapIds(detail, (stack) => (stack === EMPTY_STACK ? NO_FRAME : stacks.frame[stack]));
  return { parent, key, frame, leaf, names, name: mapIds(key, nameOfKey) };
});

export function pathsOf(query: Query): Paths {
  return buildPaths(query.profile, spellingOf(query), query.hide);
}

/** By node: the value of the samples that end in it, and of those that pass through it. */
export interface Weights {
  readonly self: Float64Array;
  readonly total: Float64Array;
}

/** `leaf` gives each sample's node in the tree. */
export const weigh = memo(
  (parent: Uint32Array, leaf: Uint32Array, metric: Metric, rows: Rows): Weights => {
    const self = new Float64Array(parent.length);
    for (let i = 0; i < rows.length; i++) self[leaf[rows[i]]] += metric.values[rows[i]];
    return { self, total: sumSubtrees(parent, self) };
  },
);

/** The selected samples, summed over `pathsOf(query)`. */
export function weightsOf(query: Query): Weights {
  const { parent, leaf } = pathsOf(query);
  return weigh(parent, leaf, query.metric, selectedRows(query));
}

/** What a filter on this frame or root would name. A line stands for its function. */
export function targetOf(query: Query, frame: number, name: string): Target {
  if (frame === NO_FRAME) return { by: "function", name };
  const { frames, names } = query.profile;
  const by = query.by === "line" ? "function" : query.by;
  return { by, name: names[frames.name[by].short[frame]] };
}
