// Spells every sample's stack as the query wants it, and merges what is spelled alike. The tree
// does not depend on which samples are selected, so that a new selection only needs new sums.

import { EMPTY_STACK, type MergeBy, type Metric, NO_NAME, type Profile } from "../data/report";
import { memo, memoEach } from "./memo";
import type { Query, Target } from "./query";
import { type Rows, selectedMetric, selectedRows } from "./select";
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
  /** By trace: where its path ends. */
  readonly leaf: Uint32Array;
  /** The same for a sample. */
  leafOf(row: number): number;
}

const keyOfName = (name: number, isRoot: boolean): number => 2 * name + Number(isRoot);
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
const samplesThrough = memoEach(({ stacks, traces, samples }: Profile) => {
  const counts = new Float64Array(stacks.count);
  for (let row = 0; row < samples.count; row++) counts[traces.stack[samples.trace[row]]]++;
  return sumSubtrees(stacks.parent, counts);
});

/** Paths before they are named. */
type Shape = Pick<Paths, "parent" | "key" | "frame" | "leaf">;

/** Whether every frame is shown, and under a name of its own. */
const areDistinct = (spelling: Uint32Array) =>
  new Set(spelling).add(NO_NAME).size > spelling.length;

/** Whether the paths are just the stacks, as they mostly are where a profile has no lines. */
function mergesNothing({ roots, traces }: Profile, spelling: Uint32Array): boolean {
  return roots.length === 1 && !traces.stack.includes(EMPTY_STACK) && areDistinct(spelling);
}

function keepStacks({ stacks, traces }: Profile, spelling: Uint32Array): Shape {
  const frame = stacks.frame.slice();
  frame[ROOT] = NO_FRAME;
  const key = new Uint32Array(frame.length);
  for (let node = 1; node < key.length; node++) key[node] = keyOfName(spelling[frame[node]], false);
  return { parent: stacks.parent, key, frame, leaf: traces.stack };
}

const ROOMY_COPIES = 4;

function mergeStacks(profile: Profile, spelling: Uint32Array, hide: readonly Target[]): Shape {
  const { stacks, traces, roots } = profile;
  // If each stack under each root is a node of its own, none needs to be looked for.
  const mayMerge = hide.length > 0 || !areDistinct(spelling);
  // Each root can have a copy of the tree. Room that is never written to costs nothing.
  const room = Math.min(roots.length, ROOMY_COPIES) * stacks.count + roots.length;
  const builder = new TreeBuilder(room, () => samplesThrough(profile), mayMerge ? traces.count : 0);
  const nodeOfStack = new Uint32Array(stacks.count);
  // By stack: the root, plus one, that its entry of `nodeOfStack` stands on.
  const rootOfStack = new Uint32Array(stacks.count);
  const unknown = new Uint32Array(stacks.count);

  function enterRoot(root: number): void {
    rootOfStack[EMPTY_STACK] = root + 1;
    nodeOfStack[EMPTY_STACK] = roots[root]
      .filter((name) => !isTargetRoot(profile, hide, name))
      .reduce((node, name) => builder.child(node, keyOfName(name, true), EMPTY_STACK), ROOT);
  }

  function nodeOf(root: number, stack: number): number {
    if (rootOfStack[EMPTY_STACK] !== root + 1) enterRoot(root);
    let count = 0;
    for (; rootOfStack[stack] !== root + 1; stack = stacks.parent[stack]) unknown[count++] = stack;
    let node = nodeOfStack[stack];
    while (count > 0) {
      stack = unknown[--count];
      const name = spelling[stacks.frame[stack]];
      if (!mayMerge) node = builder.add(node, keyOfName(name, false), stack);
      else if (name !== NO_NAME) node = builder.child(node, keyOfName(name, false), stack);
      nodeOfStack[stack] = node;
      rootOfStack[stack] = root + 1;
    }
    return node === ROOT
      ? builder.child(ROOT, keyOfName(profile.emptyStackName, false), EMPTY_STACK)
      : node;
  }

  const leaf = new Uint32Array(traces.count);
  for (let id = 0; id < traces.count; id++) leaf[id] = nodeOf(traces.root[id], traces.stack[id]);
  const { parent, key, detail } = builder.finish();
  for (let node = 0; node < detail.length; node++) {
    detail[node] = detail[node] === EMPTY_STACK ? NO_FRAME : stacks.frame[detail[node]];
  }
  return { parent, key, frame: detail, leaf };
}

const buildPaths = memo(
  (profile: Profile, spelling: Uint32Array, hide: readonly Target[], by: MergeBy): Paths => {
    const shape = (mergesNothing(profile, spelling) ? keepStacks : mergeStacks)(
      profile,
      spelling,
      hide,
    );
    const { key, leaf } = shape;
    const name = new Uint32Array(key.length);
    for (let node = 0; node < key.length; node++) name[node] = nameOfKey(key[node]);
    return {
      ...shape,
      name,
      names: profile.names,
      by,
      leafOf: (row) => leaf[profile.samples.trace[row]],
    };
  },
);

export function pathsOf(query: Query): Paths {
  return buildPaths(query.profile, spellingOf(query), query.hide, query.by);
}

/** By node: the value of the samples that end in it, and of those that pass through it. */
export interface Weights {
  readonly self: Float64Array;
  readonly total: Float64Array;
}

/** By trace. */
export const sumByTrace = memo(({ traces, samples }: Profile, metric: Metric, rows: Rows) => {
  const sums = new Float64Array(traces.count);
  for (let i = 0; i < rows.length; i++) sums[samples.trace[rows[i]]] += metric.values[rows[i]];
  return sums;
});

/** `leaf` gives each trace's node in the tree, and `values` its value. */
export const weigh = memo(
  (parent: Uint32Array, leaf: Uint32Array, values: Float64Array): Weights => {
    const self = new Float64Array(parent.length);
    for (let trace = 0; trace < leaf.length; trace++) self[leaf[trace]] += values[trace];
    return { self, total: sumSubtrees(parent, self) };
  },
);

/** By trace: the value of its selected samples. */
export function selectedByTrace(query: Query): Float64Array {
  return sumByTrace(query.profile, selectedMetric(query), selectedRows(query));
}

/** Values by trace, by default the selected ones, summed over `pathsOf(query)`. */
export function weightsOf(query: Query, values = selectedByTrace(query)): Weights {
  const { parent, leaf } = pathsOf(query);
  return weigh(parent, leaf, values);
}

/** What a filter on the row or box of this frame or root would name. */
export function targetOf({ by, names }: Query, frame: number, name: string): Target {
  return frame === NO_FRAME ? { by: "function", names: "short", name } : { by, names, name };
}
