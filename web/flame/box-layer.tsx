// The visible rows of a flame graph, with the outline and tooltip of the box that is pointed at.

import type { ComponentChildren } from "preact";
import { useCallback, useRef } from "preact/hooks";

import { useKeys } from "../state/keys";
import { type Action, keysOf } from "../ui/actions";
import { formatPercent } from "../ui/amount";
import { Canvas, type Context, fillSharp } from "../ui/canvas";
import { useHover } from "../ui/hover";
import { type Point, placeAt, pointOf } from "../ui/point";
import { type Viewport, visibleRows } from "../ui/scroller";
import { Figures, Tooltip } from "../ui/tooltip";
import { cellOf } from "./cursor";
import type { Box, Graph } from "./graph";
import { type Cell, type Layout, findAt, sumBoxes } from "./layout";
import {
  type Look,
  ROW_HEIGHT,
  drawBox,
  drawnWidth,
  hasLabel,
  paintOf,
  setBoxFont,
  titleOf,
} from "./paint";

interface Props {
  readonly graph: Graph;
  readonly layout: Layout;
  readonly look: Look;
  readonly viewport: Viewport;
  readonly isUpward: boolean;
  /** Where the keyboard is. It goes before the pointer. */
  readonly cursor: Box | null;
  readonly describe: (box: Box) => ComponentChildren;
  readonly actionsOf: (box: Box) => readonly Action[];
  readonly onPoint: () => void;
  readonly onPick: (box: Box) => void;
  readonly onMenu: (box: Box, event: MouseEvent) => void;
}

const MARK_HEIGHT = 4;

/** Shows at the edge where there are matches to scroll to. `row` is the first that is out of view. */
function markMatchesBeyond(
  context: Context,
  { matches, palette }: Look,
  row: readonly Cell[],
  y: number,
) {
  if (!matches) return;
  context.fillStyle = palette.fillMatch;
  for (const { box, narrow, x, width } of row) {
    if ((narrow ?? [box]).some(matches.holdsMatch)) fillSharp(context, x, y, width, MARK_HEIGHT);
  }
}

function NarrowFigures({ cell, whole }: { cell: Cell; whole: number }) {
  const share = formatPercent(sumBoxes(cell.narrow ?? []) / whole);
  const subtitle = `on ${cell.box.name}; zoom in or search to see them`;
  return <Figures title={titleOf(cell)} subtitle={subtitle} figures={[["together", share]]} />;
}

export function BoxLayer(props: Props) {
  const { graph, layout, look, viewport, isUpward, describe } = props;
  const { width, height, offset } = viewport;
  const topOf = (depth: number) =>
    isUpward ? height + offset - (depth + 1) * ROW_HEIGHT : depth * ROW_HEIGHT - offset;
  const depthAt = (y: number) => Math.floor((offset + (isUpward ? height - y : y)) / ROW_HEIGHT);
  const cellAt = ({ x, y }: Point) => findAt(layout[depthAt(y)], x);

  const draw = useCallback(
    (context: Context) => {
      setBoxFont(context, look.palette);
      const { first, end } = visibleRows(viewport, ROW_HEIGHT, layout.length);
      for (let depth = first; depth < end; depth++) {
        for (const cell of layout[depth]) {
          drawBox(
            context,
            cell,
            topOf(depth),
            paintOf(look, cell),
            hasLabel(cell) ? titleOf(cell) : "",
            graph.tree.by,
          );
        }
      }
      markMatchesBeyond(context, look, layout[end] ?? [], isUpward ? 0 : height - MARK_HEIGHT);
    },
    [layout, look, height, offset, isUpward],
  );

  const ref = useRef<HTMLDivElement>(null);
  const [hover, hoverProps] = useHover();
  const cursor = cellOf(layout, props.cursor);
  const cell = cursor ?? (hover && cellAt(hover));
  useKeys(cell && !cell.narrow ? keysOf(props.actionsOf(cell.box)) : {});
  const top = cell ? topOf(cell.box.depth + (cell.narrow ? 1 : 0)) : 0;
  const corner = cursor && ref.current?.getBoundingClientRect();
  const tooltipAt = corner ? { x: corner.x + cursor.x, y: corner.y + top + 8 } : hover?.inWindow;

  const withBox = (act: (box: Box, event: MouseEvent) => void) => (event: MouseEvent) => {
    const box = cellAt(pointOf(event))?.box;
    if (box) act(box, event);
  };
  return (
    <div
      ref={ref}
      class={cell ? "pointing" : ""}
      {...hoverProps}
      onPointerMove={props.onPoint}
      onClick={withBox(props.onPick)}
      onContextMenu={withBox(props.onMenu)}
    >
      <Canvas width={width} height={height} draw={draw} />
      {cell && tooltipAt && (
        <>
          <div
            class="outline"
            style={placeAt(cell.x, top, drawnWidth(cell.width), ROW_HEIGHT - 1)}
          />
          <Tooltip at={tooltipAt}>
            {cell.narrow ? (
              <NarrowFigures cell={cell} whole={graph.root.total} />
            ) : (
              describe(cell.box)
            )}
          </Tooltip>
        </>
      )}
    </div>
  );
}
