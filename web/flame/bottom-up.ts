// The reversed flame graph: leaves merge first, and on each function stand its callers. Built whole,
// it would have a box for each frame of each stack.

import { filterIds, indexes } from "../engine/arrays";
import { memoEach } from "../engine/memo";
import { type NamedTree, ROOT, markDescendants } from "../engine/tree";
import { type Box, type Graph, ROOT_NAME, withoutNegatives } from "./graph";

/** The stacks that pass through a box. */
interface Stacks {
  readonly leaves: number[];
  /** For each: the node that the box stands for. */
  readonly nodes: number[];
}

/** `values` has, by node, that of the stack which ends there. */
export function bottomUp(tree: NamedTree, values: Float64Array): Graph {
  const { parent, name, names } = tree;
  const self = withoutNegatives(values);

  function boxOf(stacks: Stacks, below: Box | null): Box & Stacks {
    const { leaves, nodes } = stacks;
    let [total, ending] = [0, 0];
    for (let i = 0; i < leaves.length; i++) {
      total += self[leaves[i]];
      if (below ? parent[nodes[i]] === ROOT : nodes[i] === ROOT) ending += self[leaves[i]];
    }
    return {
      leaves,
      nodes,
      node: below ? nodes[0] : ROOT,
      name: below ? names[name[nodes[0]]] : ROOT_NAME,
      parent: below,
      depth: below ? below.depth + 1 : 0,
      total,
      self: ending,
    };
  }

  const stacksOf = (box: Box) => box as Box & Stacks;

  function callersOf(box: Box): Box[] {
    const { leaves, nodes } = stacksOf(box);
    const byName = new Map<number, Stacks>();
    for (let i = 0; i < leaves.length; i++) {
      const next = box.parent ? parent[nodes[i]] : nodes[i];
      if (next === ROOT) continue;
      const stacks = byName.get(name[next]);
      if (stacks) {
        stacks.leaves.push(leaves[i]);
        stacks.nodes.push(next);
      } else {
        byName.set(name[next], { leaves: [leaves[i]], nodes: [next] });
      }
    }
    return Array.from(byName.values(), (stacks) => boxOf(stacks, box));
  }

  const all = Array.from(filterIds(indexes(self.length), (node) => self[node] > 0));
  return {
    tree,
    self,
    isBottomUp: true,
    root: boxOf({ leaves: all, nodes: all }, null),
    childrenOf: memoEach(callersOf),
    leavesOf: (box) => Uint32Array.from(stacksOf(box).leaves),
    holding(finds) {
      const isUnderMark = new Uint8Array(parent.length);
      for (let node = 1; node < parent.length; node++) isUnderMark[node] = Number(finds.has(node));
      markDescendants(parent, isUnderMark);
      return (box) => stacksOf(box).nodes.some((node) => isUnderMark[node]);
    },
    least: (numbers) =>
      memoEach((box: Box) =>
        stacksOf(box).leaves.reduce((least, leaf) => Math.min(least, numbers[leaf]), Infinity),
      ),
  };
}
