// Finds names in a whole graph, whether their boxes are drawn or not.

import { memo } from "../engine/memo";
import { matcherOf } from "../engine/text";
import { markDescendants } from "../engine/tree";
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
  const { parent, name, names } = graph.tree;
  const matches = matcherOf(search);
  const isMatchingName = new Uint8Array(names.length);
  names.forEach((text, id) => (isMatchingName[id] = Number(matches(text))));
  const marks = new Uint8Array(parent.length);
  for (let node = 1; node < marks.length; node++) marks[node] = isMatchingName[name[node]];

  const isUnderMatch = markDescendants(parent, marks.slice());
  let total = 0;
  for (let node = 1; node < marks.length; node++) total += isUnderMatch[node] * graph.self[node];
  return { total, isMatch: (box) => marks[box.node] === 1, holdsMatch: graph.holding(marks) };
});
