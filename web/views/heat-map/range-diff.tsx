// How the selected time differs from a baseline. The two may differ in length, so the baseline is
// scaled to the selection's: what is compared is work per second.

import { useCallback, useMemo } from "preact/hooks";

import { FULL_CHANGE, fillOfChange, usePalette } from "../../design/theme";
import { pathsOf, weightsOf } from "../../engine/paths";
import { type Query, type TimeRange, lengthOf } from "../../engine/query";
import { ROOT } from "../../engine/tree";
import { FlameGraph, type Shape } from "../../flame/flame-graph";
import type { Box } from "../../flame/graph";
import { topDown } from "../../flame/top-down";
import { formatChange, formatGrowth, formatValue } from "../../ui/amount";
import { RampLegend } from "../../ui/legend";
import { type Figure, Figures } from "../../ui/tooltip";
import { anchorsOf } from "../flame/anchors";
import { boxActions } from "../flame/profile-graph";

interface Props {
  readonly query: Query;
  readonly time: TimeRange;
  readonly baseline: TimeRange;
  readonly shape: Shape;
  readonly search: string;
}

export function RangeDiff({ query, time, baseline, shape, search }: Props) {
  const palette = usePalette();
  const paths = pathsOf(query);
  const before = weightsOf({ ...query, time: baseline });
  const after = weightsOf(query);
  const { endNs } = query.profile.samples;
  const lengthInRun = (range: TimeRange) =>
    Math.max(1, lengthOf({ ...range, to: Math.min(range.to, endNs) }));
  const factor = lengthInRun(time) / lengthInRun(baseline);

  // The mean gives width to what is new and to what has vanished alike.
  const graph = useMemo(
    () =>
      topDown(
        paths,
        after.self.map((value, node) => (value + factor * before.self[node]) / 2),
      ),
    [paths, before, after, factor],
  );
  const shareOfChange = ({ node }: Box) =>
    (after.total[node] - factor * before.total[node]) / graph.root.total;
  const fillOf = useCallback(
    (box: Box) => fillOfChange(palette, shareOfChange(box)),
    [palette, graph],
  );

  function describe(box: Box) {
    const [old, now] = [before.total[box.node], after.total[box.node]];
    const change = now - factor * old;
    const print = (value: number) => formatValue(value, query.metric);
    const scaled: Figure = ["at the selection's length", print(factor * old)];
    const figures: Figure[] = [
      ["baseline", print(old)],
      ...(factor === 1 ? [] : [scaled]),
      ["selection", print(now)],
      ["change", (change > 0 ? "+" : "") + print(change), formatGrowth(factor * old, now)],
    ];
    if (box.node !== ROOT) figures.push(["of the whole graph", formatChange(shareOfChange(box))]);
    return <Figures title={box.name} figures={figures} />;
  }

  const ramp = [-1, -0.5, -0.1, 0, 0.1, 0.5, 1].map((part) =>
    fillOfChange(palette, part * FULL_CHANGE),
  );
  return (
    <>
      <FlameGraph
        label="Difference"
        zoomKey="range-zoom"
        graph={graph}
        anchors={anchorsOf(query, graph)}
        fillOf={fillOf}
        describe={describe}
        actionsOf={(box) => boxActions(query, box)}
        shape={shape}
        search={search}
      />
      <div class="footer">
        <RampLegend
          colours={ramp}
          low={`less, ${formatChange(-FULL_CHANGE)}`}
          high={`more, ${formatChange(FULL_CHANGE)}`}
        />
        <span>
          Change per second, as a share of the whole graph. It is not tested against noise.
        </span>
      </div>
    </>
  );
}
