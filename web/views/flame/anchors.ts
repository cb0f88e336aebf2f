// Ties a box to a frame of its heaviest trace, which stays what it is however frames are merged,
// spelled or hidden.

import { EMPTY_STACK, NO_NAME } from "../../data/report";
import { pathsOf, selectedByTrace, spellingOf } from "../../engine/paths";
import type { Query } from "../../engine/query";
import { isTargetRoot } from "../../engine/targets";
import { hashText } from "../../engine/text";
import type { Box, Graph } from "../../flame/graph";
import type { Anchors } from "../../flame/zoom";

/** The names of a trace's roots and frames in the graph's order, with NO_NAME for hidden ones. */
function namesOf(query: Query, graph: Graph, trace: number): number[] {
  const { profile, hide } = query;
  const { stacks, traces, roots } = profile;
  const spelling = spellingOf(query);
  const names = [];
  for (let stack = traces.stack[trace]; stack !== EMPTY_STACK; stack = stacks.parent[stack])
    names.push(spelling[stacks.frame[stack]]);
  for (const name of roots[traces.root[trace]].toReversed())
    names.push(isTargetRoot(profile, hide, name) ? NO_NAME : name);
  return graph.isBottomUp ? names : names.reverse();
}

function heaviestTrace(query: Query, graph: Graph, box: Box): number {
  const { leaf, parent } = pathsOf(query);
  const values = selectedByTrace(query);
  const leaves = graph.leavesOf(box);
  const isOfBox = new Uint8Array(parent.length);
  for (let i = 0; i < leaves.length; i++) isOfBox[leaves[i]] = 1;
  let best = -1;
  for (let trace = 0; trace < leaf.length; trace++) {
    if (isOfBox[leaf[trace]] && (best < 0 || values[trace] > values[best])) best = trace;
  }
  return best;
}

/** `graph` is over `pathsOf(query)`. */
export function anchorsOf(query: Query, graph: Graph): Anchors {
  const { inputs, traces, names } = query.profile;
  // The other side of a comparison numbers its traces differently.
  const side = hashText(inputs.join());
  return {
    anchorOf(box) {
      const trace = heaviestTrace(query, graph, box);
      const shown = namesOf(query, graph, trace).flatMap((name, i) => (name === NO_NAME ? [] : i));
      return [side, trace, shown.at(box.depth - 1) ?? 0].map((id) => id.toString(36)).join(".");
    },
    wayTo(anchor) {
      const [ownSide, trace, place] = anchor.split(".").map((word) => parseInt(word, 36));
      if (ownSide !== side || !(trace in traces.stack)) return [];
      const way = namesOf(query, graph, trace).slice(0, place + 1);
      return way.filter((name) => name !== NO_NAME).map((name) => names[name]);
    },
  };
}
