// A flame graph of any tree in any colours, with zoom, search and tooltips. It fills the height that
// a flex column leaves it, and scrolls if the graph is taller.
//
//   const graph = useMemo(() => topDown(tree, values), [tree, values]);
//   <FlameGraph label="Grew" graph={graph} zoomKey="grew" fillOf={fillOf} describe={describe} />

import type { ComponentChildren } from "preact";
import { useCallback, useMemo, useRef, useState } from "preact/hooks";

import { usePalette } from "../design/theme";
import { handleKey, useKeys } from "../state/keys";
import { type Action, ActionButtons, Menu } from "../ui/actions";
import { formatPercent } from "../ui/amount";
import { Popover } from "../ui/floating";
import { type Point, windowPointOf } from "../ui/point";
import { Scroller } from "../ui/scroller";
import { useSize } from "../ui/size";
import { BoxLayer } from "./box-layer";
import { Breadcrumbs } from "./breadcrumbs";
import { beside, cellOf, widestChild } from "./cursor";
import type { Box, Graph } from "./graph";
import { type Order, byName, layOut } from "./layout";
import { ROW_HEIGHT } from "./paint";
import { searchGraph } from "./search";
import { type Anchors, useZoom } from "./zoom";
import "./flame.css";

export const SHAPES = ["flame", "icicle"] as const;
export type Shape = (typeof SHAPES)[number];

/** Whatever changes its identity makes the graph be drawn again, but for `describe` and `actionsOf`. */
export interface FlameGraphProps {
  readonly label: string;
  readonly graph: Graph;
  /** Where the address keeps the zoom. */
  readonly zoomKey: string;
  readonly anchors?: Anchors;
  /** As #rrggbb. */
  readonly fillOf: (box: Box) => string;
  /** The tooltip's content; usually `Figures`. */
  readonly describe: (box: Box) => ComponentChildren;
  /** Offered for the zoomed box, in a box's context menu, and by key for the one pointed at. */
  readonly actionsOf?: (box: Box) => readonly Action[];
  readonly shape?: Shape;
  readonly order?: Order;
  readonly search?: string;
  /** The value that takes the whole width before any zoom, to give two graphs one scale. */
  readonly fullValue?: number;
  /** Stands in for a graph without boxes. */
  readonly ifEmpty?: ComponentChildren;
}

export function FlameGraph(props: FlameGraphProps) {
  const { label, graph, fillOf, describe, actionsOf = () => [] } = props;
  const { shape = "flame", order = byName, search = "", fullValue = 0 } = props;
  const palette = usePalette();
  const [zoomed, zoomTo] = useZoom(props.zoomKey, graph, props.anchors);
  const matches = searchGraph(graph, search);
  const look = useMemo(
    () => ({ palette, fillOf, zoomed, matches }),
    [palette, fillOf, zoomed, matches],
  );

  const ruler = useRef<HTMLDivElement>(null);
  const whole = graph.root.total;
  const width = useSize(ruler).width * (zoomed.parent ? 1 : whole / Math.max(whole, fullValue));
  const layout = useMemo(
    () => (width > 0 ? layOut(graph, zoomed, order, width) : []),
    [graph, zoomed, order, width],
  );

  const [menu, setMenu] = useState<{ box: Box; at: Point } | null>(null);
  const [pointed, setPointed] = useState<Box | null>(null);
  const cursor = cellOf(layout, pointed)?.box ?? null;
  const below = zoomed.parent;
  const zoomingOut = below && { Backspace: () => zoomTo(below), Escape: () => zoomTo(graph.root) };
  // Of two graphs on a page, the one that has the focus goes first.
  useKeys(zoomingOut ?? {});
  const onKeyDown = (event: KeyboardEvent) => {
    const box = cursor ?? zoomed;
    const [outwards, inwards] =
      shape === "flame" ? ["ArrowDown", "ArrowUp"] : ["ArrowUp", "ArrowDown"];
    handleKey(event, {
      ArrowLeft: () => setPointed(beside(layout, box, -1)),
      ArrowRight: () => setPointed(beside(layout, box, 1)),
      [outwards]: () => setPointed(box.parent ?? box),
      [inwards]: () => setPointed(widestChild(layout, box)),
      Enter: () => zoomTo(box),
      ...zoomingOut,
    });
  };
  const dropCursor = useCallback(() => setPointed(null), []);

  const depth = (cursor ?? zoomed).depth;
  const reveal = [(depth - 1) * ROW_HEIGHT, (depth + (cursor ? 2 : 6)) * ROW_HEIGHT] as const;
  return (
    <section class="flame-graph" aria-label={label}>
      <div class="flame-head">
        <Breadcrumbs zoomed={zoomed} onZoom={zoomTo} />
        <ActionButtons actions={actionsOf(zoomed)} />
        <span class="spacer" />
        {matches && (
          <output aria-label="Matched">
            <span class="swatch" />{" "}
            {matches.total > 0 ? `${formatPercent(matches.total / whole)} matched` : "no match"}
          </output>
        )}
      </div>
      <div class="flame-ruler" ref={ruler} />
      <div
        class="flame-boxes"
        role="application"
        aria-label={`${label}: arrow keys move among the boxes`}
        tabIndex={0}
        onKeyDown={layout.length > 0 ? onKeyDown : undefined}
        onFocusOut={dropCursor}
      >
        {whole === 0 && (props.ifEmpty ?? <p class="empty">Nothing to draw.</p>)}
        {whole > 0 && (
          <Scroller
            contentHeight={layout.length * ROW_HEIGHT}
            isUpward={shape === "flame"}
            reveal={reveal}
          >
            {(viewport) => (
              <BoxLayer
                graph={graph}
                layout={layout}
                look={look}
                viewport={viewport}
                isUpward={shape === "flame"}
                cursor={cursor}
                describe={describe}
                actionsOf={actionsOf}
                onPoint={dropCursor}
                onPick={zoomTo}
                onMenu={(box, event) => {
                  if (actionsOf(box).length === 0) return;
                  event.preventDefault();
                  setMenu({ box, at: windowPointOf(event) });
                }}
              />
            )}
          </Scroller>
        )}
      </div>
      {menu && (
        <Popover at={menu.at} onClose={() => setMenu(null)}>
          <Menu title={menu.box.name} actions={actionsOf(menu.box)} onClose={() => setMenu(null)} />
        </Popover>
      )}
    </section>
  );
}
