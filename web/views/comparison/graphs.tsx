// The differential flame graph, and the graphs of what grew and what shrank.

import { useCallback } from "preact/hooks";

import type { Comparison } from "../../data/comparison";
import { type Palette, fillOfChange, usePalette } from "../../design/theme";
import { memoEach } from "../../engine/memo";
import { depthsOf, sumSubtrees } from "../../engine/tree";
import { FlameGraph } from "../../flame/flame-graph";
import type { Box, Graph } from "../../flame/graph";
import { ROW_HEIGHT } from "../../flame/paint";
import { topDown } from "../../flame/top-down";
import { useChoice, useText } from "../../state/address";
import { formatChange, formatGrowth } from "../../ui/amount";
import { SearchBox, Switch } from "../../ui/controls";
import { Legend } from "../../ui/legend";
import { type Figure, Figures } from "../../ui/tooltip";
import { Section } from "../document";
import { formatMean } from "./estimates";

/** A significant change is coloured at least as if it had this share, so that it is seen. */
const FAINTEST_FINDING = 0.1;
/** A graph gets the height of its boxes that are at least this wide, and scrolls to the rest. */
const SMALLEST_SHARE = 0.01;
const MOST_ROWS = 26;
const HEAD_HEIGHT = 40;

const graphsOf = memoEach((comparison: Comparison) => {
  const { stacks, names, base, new: after } = comparison;
  const tree = { ...stacks, names };
  const graphOf = (value: (from: number, to: number) => number) =>
    topDown(
      tree,
      base.map((from, node) => value(from, after[node])),
    );
  return {
    both: graphOf((from, to) => (from + to) / 2),
    grew: graphOf((from, to) => to - from),
    shrank: graphOf((from, to) => from - to),
    baseTotals: sumSubtrees(stacks.parent, base),
    newTotals: sumSubtrees(stacks.parent, after),
  };
});

const totalsOf = memoEach((graph: Graph) => sumSubtrees(graph.tree.parent, graph.self));

function heightOf(graph: Graph, fullValue: number): number {
  const depths = depthsOf(graph.tree.parent);
  const depth = totalsOf(graph).reduce(
    (most, total, node) =>
      total > SMALLEST_SHARE * fullValue ? Math.max(most, depths[node]) : most,
    2,
  );
  return HEAD_HEIGHT + Math.min(depth + 2, MOST_ROWS) * ROW_HEIGHT;
}

function findingAt({ change, verdict }: Comparison, box: Box) {
  return change[box.node] > 0 ? verdict.changes[change[box.node] - 1] : null;
}

/** The change in all that passes through a box, as a share of the base. */
function shareAt(comparison: Comparison, box: Box): number {
  const { baseTotals, newTotals } = graphsOf(comparison);
  return (newTotals[box.node] - baseTotals[box.node]) / (baseTotals[0] || newTotals[0]);
}

function findingFill(palette: Palette, comparison: Comparison, box: Box): string {
  const delta = findingAt(comparison, box)?.delta ?? 0;
  const share = Math.max(Math.abs(delta) / comparison.verdict.total.base, FAINTEST_FINDING);
  return fillOfChange(palette, Math.sign(delta) * share);
}

function describe(comparison: Comparison, box: Box) {
  const { unit, total } = comparison.verdict;
  const { baseTotals, newTotals } = graphsOf(comparison);
  const figure = (term: string, base: Float64Array, after: Float64Array): Figure => [
    term,
    `${formatMean(base[box.node], unit)} → ${formatMean(after[box.node], unit)}`,
    formatGrowth(base[box.node], after[box.node]),
  ];
  const finding = findingAt(comparison, box);
  const cause = comparison.causes[comparison.change[box.node] - 1];
  const subtitle = finding
    ? `significant: ${cause.function}, ${cause.scope}: ${formatChange(finding.delta / total.base)} of the total`
    : isTested(comparison)
      ? "no significant change starts here"
      : "untested";
  const figures = [
    figure("total", baseTotals, newTotals),
    figure("self", comparison.base, comparison.new),
  ];
  return <Figures title={box.name} subtitle={subtitle} figures={figures} />;
}

function isTested({ verdict }: Comparison): boolean {
  return verdict.details !== undefined || verdict.hotelling !== undefined;
}

const COLOURINGS = ["significant", "all"] as const;

interface DrawingProps {
  readonly comparison: Comparison;
  readonly kind: "both" | "grew" | "shrank";
  readonly label: string;
  readonly colouring: (typeof COLOURINGS)[number];
  readonly search: string;
}

function Drawing({ comparison, kind, label, colouring, search }: DrawingProps) {
  const palette = usePalette();
  const graphs = graphsOf(comparison);
  const graph = graphs[kind];
  const fillOf = useCallback(
    (box: Box) => {
      if (colouring === "significant") return findingFill(palette, comparison, box);
      if (kind === "both") return fillOfChange(palette, shareAt(comparison, box));
      return fillOfChange(
        palette,
        (kind === "grew" ? box.total : -box.total) / graphs.both.root.total,
      );
    },
    [palette, comparison, graphs, kind, colouring],
  );
  const fullValue =
    kind === "both" ? graph.root.total : Math.max(graphs.grew.root.total, graphs.shrank.root.total);
  return (
    <div class="drawing" style={{ height: `${heightOf(graph, fullValue)}px` }}>
      <FlameGraph
        label={label}
        graph={graph}
        zoomKey={kind === "both" ? "changes" : kind}
        fillOf={fillOf}
        describe={(box) => describe(comparison, box)}
        search={search}
        fullValue={fullValue}
      />
    </div>
  );
}

export function ChangeGraphs({ comparison }: { comparison: Comparison }) {
  const palette = usePalette();
  const tested = isTested(comparison);
  const [colouring, setColouring] = useChoice(
    "colours",
    COLOURINGS,
    tested ? "significant" : "all",
  );
  const [search, setSearch] = useText("search");
  const { both, grew, shrank } = graphsOf(comparison);
  if (both.root.total === 0) return null;

  const shared = { comparison, colouring, search };
  const amountOf = (graph: Graph) => formatMean(graph.root.total, comparison.verdict.unit);
  const legend = [
    { colour: palette.fillMore, title: "grew" },
    { colour: palette.fillLess, title: "shrank" },
    colouring === "significant"
      ? { colour: palette.fillNeutral, title: "no significant change" }
      : {
          colour: palette.fillNeutral,
          title: "the same",
          remark: "colours are untested, and may be noise",
        },
  ];
  return (
    <>
      <Section
        title="Differential flame graph"
        remark="width is the sides' mean, so vanished code shows"
        aside={
          <>
            {tested && (
              <Switch
                label="Colour"
                words={COLOURINGS}
                value={colouring}
                onChange={setColouring}
                titleOf={(word) => (word === "all" ? "every difference" : word)}
              />
            )}
            <SearchBox label="Search" value={search} onChange={setSearch} />
          </>
        }
      >
        <Drawing {...shared} kind="both" label="Changes" />
        <Legend entries={legend} />
      </Section>
      <Section
        title="What grew"
        remark={`${amountOf(grew)} in all, noise included; width is how much a stack grew`}
      >
        {grew.root.total > 0 && <Drawing {...shared} kind="grew" label="Grew" />}
      </Section>
      <Section title="What shrank" remark={`${amountOf(shrank)} in all, on the same scale`}>
        {shrank.root.total > 0 && <Drawing {...shared} kind="shrank" label="Shrank" />}
      </Section>
    </>
  );
}
