// The Flame graph view.

import { usePalette } from "../../design/theme";
import { weightsOf } from "../../engine/paths";
import { hasSamples } from "../../engine/query";
import { FlameGraph, SHAPES } from "../../flame/flame-graph";
import { searchGraph } from "../../flame/search";
import { useZoom } from "../../flame/zoom";
import { navigate, useChoice, useText } from "../../state/address";
import { SearchBox, Select, Switch } from "../../ui/controls";
import { NamingControls } from "../code";
import { ColourFooter } from "../colour-footer";
import type { View, ViewProps } from "../view";
import { ExportMenu } from "./export-menu";
import { SORT_ORDERS, orderOf } from "./orders";
import { DIRECTIONS, useProfileGraph } from "./profile-graph";

function FlameView({ report, query }: ViewProps) {
  const [direction] = useChoice("direction", DIRECTIONS);
  const [shape, setShape] = useChoice("shape", SHAPES);
  const [sort, setSort] = useChoice("sort", SORT_ORDERS, report.view.sort);
  const [search, setSearch] = useText("search");

  const { props, legend } = useProfileGraph(query, direction);
  const { graph, fillOf } = props;
  const order = orderOf(query, graph, sort);
  const [zoomed] = useZoom("zoom", graph, props.anchors);
  const look = { palette: usePalette(), fillOf, zoomed, matches: searchGraph(graph, search) };
  const hasNegatives = graph.self !== weightsOf(query).self;

  return (
    <>
      <div class="toolbar">
        <Switch
          label="Direction"
          words={DIRECTIONS}
          value={direction}
          onChange={(word) => navigate({ direction: word, zoom: null })}
        />
        <Switch label="Shape" words={SHAPES} value={shape} onChange={setShape} />
        <NamingControls query={query} />
        <Select
          label="Order"
          words={SORT_ORDERS}
          value={sort}
          onChange={setSort}
          titleOf={(word) => (word === "value" ? "weight" : word)}
        />
        <SearchBox label="Search" value={search} onChange={setSearch} />
        <ExportMenu
          query={query}
          search={search}
          graph={graph}
          look={look}
          order={order}
          isUpward={shape === "flame"}
          title={report.title}
          legend={legend}
        />
      </div>
      <FlameGraph
        label="Boxes"
        zoomKey="zoom"
        shape={shape}
        order={order}
        search={search}
        {...props}
      />
      <ColourFooter profile={query.profile} legend={legend}>
        {hasNegatives && <span>Stacks with negative values are not drawn.</span>}
      </ColourFooter>
    </>
  );
}

export const flameView: View = {
  id: "flame",
  title: "Flame graph",
  isShown: ({ query }) => hasSamples(query.profile),
  Component: FlameView,
  keys: [
    ["← → ↑ ↓", "move among the boxes, after a click or Tab"],
    ["Enter", "zoom to the box"],
    ["Backspace Esc", "zoom out a step, or fully"],
    ["f h i", "focus on, hide or ignore what is pointed at"],
    ["d", "its callers, callees and source"],
  ],
};
