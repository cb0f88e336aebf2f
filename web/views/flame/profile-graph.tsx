// All that the flame graph of a query needs, for each view that shows one.

import { useCallback } from "preact/hooks";

import { memo } from "../../engine/memo";
import { pathsOf, weightsOf } from "../../engine/paths";
import type { Query } from "../../engine/query";
import { bottomUp } from "../../flame/bottom-up";
import type { Box } from "../../flame/graph";
import { topDown } from "../../flame/top-down";
import { navigate } from "../../state/address";
import type { Action } from "../../ui/actions";
import { Figures } from "../../ui/tooltip";
import { detailsOf, figureOf, filterActions } from "../code";
import { useColouring } from "../colouring";
import { NoSamples } from "../no-samples";
import { anchorsOf } from "./anchors";

export const DIRECTIONS = ["top-down", "bottom-up"] as const;
export type Direction = (typeof DIRECTIONS)[number];

const GRAPH_MAKERS = { "top-down": memo(topDown), "bottom-up": memo(bottomUp) };

/** For a box of any graph over the query's paths. */
export function boxActions(query: Query, box: Box): Action[] {
  if (!box.parent) return [];
  const details = {
    title: "Details",
    key: "d",
    hint: "Show its callers, callees and source",
    run: () => navigate({ view: "functions", function: box.name }),
  };
  return [...filterActions(query, pathsOf(query).frame[box.node], box.name), details];
}

/** Returns props for a `FlameGraph`, and its legend. */
export function useProfileGraph(query: Query, direction: Direction) {
  const paths = pathsOf(query);
  const graph = GRAPH_MAKERS[direction](paths, weightsOf(query).self);
  const colouring = useColouring(query.profile);
  const fillOf = useCallback(
    (box: Box) => colouring.fillOf(paths.frame[box.node], box.name),
    [colouring, paths],
  );

  function describe(box: Box) {
    const whole = graph.root.total;
    const figures = [figureOf("total", query, box.total, whole)];
    if (!graph.isBottomUp && box.parent) figures.push(figureOf("self", query, box.self, whole));
    return (
      <Figures
        title={box.name}
        subtitle={detailsOf(query, paths.frame[box.node])}
        figures={figures}
      />
    );
  }

  const actionsOf = (box: Box) => boxActions(query, box);
  return {
    props: {
      graph,
      anchors: anchorsOf(query, graph),
      fillOf,
      describe,
      actionsOf,
      ifEmpty: <NoSamples query={query} />,
    },
    legend: colouring.legendOf(paths, graph.self),
  };
}
