// Names a box in the address by short hashes of the names on the way to it. Unlike ids, those still
// lead there when the selection has changed.

import { memo } from "../engine/memo";
import { hashText } from "../engine/text";
import { navigate, useAddress } from "../state/address";
import { type Box, type Graph, lineageOf } from "./graph";

const stepOf = (box: Box) => hashText(box.name).toString(36);

/** Goes as far as the graph allows. */
const follow = memo((graph: Graph, way: string): Box => {
  let box = graph.root;
  for (const step of way.split(".").filter(Boolean)) {
    const child = graph.childrenOf(box).find((candidate) => stepOf(candidate) === step);
    if (!child) break;
    box = child;
  }
  return box;
});

/** The box that takes the whole width, kept in the address under `key`. */
export function useZoom(key: string, graph: Graph): [Box, (box: Box) => void] {
  const zoomed = follow(graph, useAddress().get(key) ?? "");
  const zoomTo = (box: Box) =>
    navigate({ [key]: lineageOf(box).slice(1).map(stepOf).join(".") || null });
  return [zoomed, zoomTo];
}
