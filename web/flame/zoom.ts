// Names a box in the address by short hashes of the names on the way to it. Unlike ids, those still
// lead there when the selection has changed, and on the other side of a comparison.

import { memo } from "../engine/memo";
import { hashText } from "../engine/text";
import { navigate, useAddress } from "../state/address";
import { type Box, type Graph, lineageOf } from "./graph";

/** For a graph whose boxes can get other names: an anchor is a word for a box that outlasts that. */
export interface Anchors {
  anchorOf(box: Box): string;
  /** The names that now lead to it, from the root; none if it is of no use. */
  wayTo(anchor: string): readonly string[];
}

const stepOf = (name: string) => hashText(name).toString(36);

/** Goes as far as the graph allows. */
const follow = memo((graph: Graph, way: string): Box => {
  let box = graph.root;
  for (const step of way.split(".").filter(Boolean)) {
    const child = graph.childrenOf(box).find((candidate) => stepOf(candidate.name) === step);
    if (!child) break;
    box = child;
  }
  return box;
});

/** The box that takes the whole width, kept in the address under `key`. */
export function useZoom(key: string, graph: Graph, anchors?: Anchors): [Box, (box: Box) => void] {
  const [way, anchor] = (useAddress().get(key) ?? "").split("_");
  const named = follow(graph, way);
  const isLost = named.depth < way.split(".").length;
  const newWay = isLost && anchor && anchors?.wayTo(anchor).map(stepOf).join(".");

  function zoomTo(box: Box): void {
    const steps = lineageOf(box)
      .slice(1)
      .map(({ name }) => stepOf(name));
    navigate({
      [key]: box.parent && [steps.join("."), anchors?.anchorOf(box) ?? []].flat().join("_"),
    });
  }
  return [newWay ? follow(graph, newWay) : named, zoomTo];
}
