// The flame chart of the picked lane, with the outermost frames at the top.

import { useCallback, useMemo } from "preact/hooks";

import { usePalette } from "../../design/theme";
import { pathsOf } from "../../engine/paths";
import { type Query, lengthOf } from "../../engine/query";
import { sumRows } from "../../engine/select";
import { findAt } from "../../flame/layout";
import { ROW_HEIGHT, drawnWidth } from "../../flame/paint";
import { formatValue } from "../../ui/amount";
import { Canvas, type Context } from "../../ui/canvas";
import type { Hover } from "../../ui/hover";
import { type Point, placeAt } from "../../ui/point";
import { Scroller, type Viewport } from "../../ui/scroller";
import { formatElapsed, formatRange } from "../../ui/time";
import { type Figure, Figures, Tooltip } from "../../ui/tooltip";
import { detailsOf } from "../code";
import { useColouring } from "../colouring";
import { type Call, type Chart, chartOf, extentOf } from "./chart";
import { drawChart } from "./draw-chart";
import type { Spans } from "./spans";
import { type Timing, Track } from "./track";

interface Props {
  readonly query: Query;
  readonly spans: Spans;
  readonly timing: Timing;
  readonly search: string;
}

function ChartRows({
  query,
  spans,
  timing,
  search,
  chart,
  viewport,
}: Props & { chart: Chart; viewport: Viewport }) {
  const { scale } = timing;
  const paths = pathsOf(query);
  const palette = usePalette();
  const colouring = useColouring(query.profile);
  const nameOf = ({ node }: Call) => paths.names[paths.name[node]];
  const topOf = (depth: number) => depth * ROW_HEIGHT - viewport.offset;
  const depthAt = (y: number) => Math.floor((viewport.offset + y) / ROW_HEIGHT);
  const callAt = ({ x, y }: Point) => findAt(chart.rows[depthAt(y)], x);
  const extent = (call: Call) => extentOf(paths, spans, call, lengthOf(scale) / scale.width);

  const draw = useCallback(
    (context: Context) =>
      drawChart(context, chart, { paths, palette, colouring, search }, viewport),
    [chart, colouring, search, viewport.offset, viewport.height],
  );

  function hovering(hover: Hover) {
    const call = callAt(hover);
    if (!call) return null;
    const { range, rows } = extent(call);
    const figures: Figure[] = [
      ["seen for", formatElapsed(lengthOf(range)), formatRange(range)],
      [query.metric.name, formatValue(sumRows(query.metric, rows), query.metric)],
    ];
    return (
      <>
        <div
          class="outline"
          style={placeAt(call.x, topOf(depthAt(hover.y)), drawnWidth(call.width), ROW_HEIGHT - 1)}
        />
        <Tooltip at={hover.inWindow}>
          <Figures
            title={nameOf(call)}
            subtitle={detailsOf(query, paths.frame[call.node])}
            figures={figures}
          />
        </Tooltip>
      </>
    );
  }

  function zoomToCall(point: Point): void {
    const call = callAt(point);
    if (call) timing.window.show(extent(call).range);
  }

  return (
    <Track label="Flame chart" timing={timing} onClick={zoomToCall} hovering={hovering}>
      <Canvas width={scale.width} height={viewport.height} draw={draw} />
    </Track>
  );
}

export function ChartPane(props: Props) {
  const { spans, timing } = props;
  const paths = pathsOf(props.query);
  const chart = useMemo(() => chartOf(paths, spans, timing.scale), [paths, spans, timing.scale]);
  return (
    <Scroller contentHeight={chart.depth * ROW_HEIGHT}>
      {(viewport) => <ChartRows {...props} chart={chart} viewport={viewport} />}
    </Scroller>
  );
}
