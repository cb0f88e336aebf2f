// The usual flame graph: each function stands on its caller.

import { type NamedTree, ROOT, childrenOf, subtreeOf, sumSubtrees } from "../engine/tree";
import { type Box, type Graph, ROOT_NAME, withoutNegatives } from "./graph";

/** `values` has, by node, that of the stack which ends there. */
export function topDown(tree: NamedTree, values: Float64Array): Graph {
  const { parent, name, names } = tree;
  const self = withoutNegatives(values);
  const total = sumSubtrees(parent, self);
  const boxOf = (node: number, below: Box | null): Box => ({
    node,
    name: below ? names[name[node]] : ROOT_NAME,
    parent: below,
    depth: below ? below.depth + 1 : 0,
    total: total[node],
    self: self[node],
  });
  // By node. A weak map by box would be slower, and these live as long as the root anyway.
  const known = new Map<number, Box[]>();

  return {
    tree,
    self,
    isBottomUp: false,
    root: boxOf(ROOT, null),
    childrenOf(box) {
      const boxes =
        known.get(box.node) ??
        childrenOf(parent, box.node)
          .filter((node) => total[node] > 0)
          .map((node) => boxOf(node, box));
      known.set(box.node, boxes);
      return boxes;
    },
    leavesOf: (box) => subtreeOf(parent, box.node).filter((node) => self[node] > 0),
    holding: (finds) => (box) => finds.holds(box.node),
    least(numbers) {
      const least = numbers.slice();
      for (let node = least.length - 1; node > ROOT; node--) {
        least[parent[node]] = Math.min(least[parent[node]], least[node]);
      }
      return (box) => least[box.node];
    },
  };
}
