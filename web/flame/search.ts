// Finds names in a whole graph, whether their boxes are drawn or not.

import { memo } from "../engine/memo";
import { matcherOf } from "../engine/text";
import { findNames, sumSubtrees } from "../engine/tree";
import type { Box, Graph } from "./graph";

export interface Matches {
  /** The value of the stacks that hold a match, each counted once: what `--focus` would keep. */
  readonly total: number;
  isMatch(box: Box): boolean;
  /** Whether it, or any box that stands on it, matches. */
  holdsMatch(box: Box): boolean;
}

/** null if there is nothing to search for. */
export const searchGraph = memo((graph: Graph, search: string): Matches | null => {
  if (search === "") return null;
  const { parent, names } = graph.tree;
  const matches = matcherOf(search);
  const isMatchingName = new Uint8Array(names.length);
  names.forEach((text, id) => (isMatchingName[id] = Number(matches(text))));
  const finds = findNames(graph.tree, sumSubtrees(parent, graph.self), isMatchingName);
  return {
    total: finds.total,
    isMatch: (box) => finds.has(box.node),
    holdsMatch: graph.holding(finds),
  };
});
