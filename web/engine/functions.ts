// The tables of `scorch top`: what each function costs, and its callers and callees.

import type { Profile } from "../data/report";
import { memo } from "./memo";
import {
  type Paths,
  type Weights,
  isRootKey,
  nameOfKey,
  pathsOf,
  spellingOf,
  weightsOf,
} from "./paths";
import type { Query } from "./query";
import { compareText } from "./text";
import { NO_KEY, ROOT, sumByKey } from "./tree";

export interface FunctionCost {
  /** As in `Paths.key`. */
  readonly key: number;
  readonly name: string;
  /** A label such as a thread's name, and no function. */
  readonly isRoot: boolean;
  /** One of its frames, or NO_FRAME. */
  readonly frame: number;
  readonly self: number;
  readonly total: number;
}

const frameOfKey = memo((paths: Paths) => {
  const frames = new Uint32Array(2 * paths.names.length);
  for (let node = paths.key.length - 1; node > ROOT; node--) {
    frames[paths.key[node]] = paths.frame[node];
  }
  return frames;
});

function costsBy(paths: Paths, weights: Weights, keyOf: (node: number) => number): FunctionCost[] {
  const frames = frameOfKey(paths);
  const { self, total } = sumByKey(paths.parent, weights, frames.length, keyOf);
  const costs: FunctionCost[] = [];
  frames.forEach((frame, key) => {
    if (self[key] === 0 && total[key] === 0) return;
    const name = paths.names[nameOfKey(key)];
    costs.push({ key, name, isRoot: isRootKey(key), frame, self: self[key], total: total[key] });
  });
  return costs;
}

const bySelf = (a: FunctionCost, b: FunctionCost) =>
  b.self - a.self || b.total - a.total || compareText(a.name, b.name);
const byTotal = (a: FunctionCost, b: FunctionCost) => b.total - a.total || bySelf(a, b);

const rankFunctions = memo((paths: Paths, weights: Weights) =>
  costsBy(paths, weights, (node) => paths.key[node]).sort(bySelf),
);

/** The rows of `scorch top`, in its order. */
export function functionCosts(query: Query): readonly FunctionCost[] {
  return rankFunctions(pathsOf(query), weightsOf(query));
}

/** What `spelling` calls the frames that have a name in any way of merging or spelling them. */
const respell = memo(({ frames, names }: Profile, spelling: Uint32Array, name: string) => {
  const wanted = names.indexOf(name);
  const found = new Set<number>();
  for (const column of Object.values(frames.name).flatMap((styles) => Object.values(styles))) {
    column.forEach((own, frame) => own === wanted && found.add(spelling[frame]));
  }
  return found;
});

/** The hottest row of the code that is called so under another "Merge by" or "Names". */
export function respelledCost(query: Query, name: string): FunctionCost | undefined {
  const names = respell(query.profile, spellingOf(query), name);
  return functionCosts(query).find(({ key, isRoot }) => !isRoot && names.has(nameOfKey(key)));
}

/** A row's `total` passes through its calls; `self` is the part spent in the callee itself. */
export interface Neighbours {
  readonly callers: readonly FunctionCost[];
  readonly callees: readonly FunctionCost[];
}

const rankNeighbours = memo((paths: Paths, weights: Weights, wanted: number): Neighbours => {
  const { parent, key } = paths;
  const rank = (keyOf: (node: number) => number) => costsBy(paths, weights, keyOf).sort(byTotal);
  return {
    callers: rank((node) =>
      key[node] === wanted && parent[node] !== ROOT ? key[parent[node]] : NO_KEY,
    ),
    callees: rank((node) => (key[parent[node]] === wanted ? key[node] : NO_KEY)),
  };
});

/** The rows of `scorch top --callers` and `--callees`. */
export function neighboursOf(query: Query, cost: FunctionCost): Neighbours {
  return rankNeighbours(pathsOf(query), weightsOf(query), cost.key);
}
