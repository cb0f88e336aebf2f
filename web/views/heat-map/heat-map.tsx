// The cells, their axes, and the ranges that are dragged over them.

import { useCallback, useRef } from "preact/hooks";

import { usePalette } from "../../design/theme";
import type { TimeRange } from "../../engine/query";
import { Canvas, type Context } from "../../ui/canvas";
import { type Drag, useDrag } from "../../ui/drag";
import { useHover } from "../../ui/hover";
import { useSize } from "../../ui/size";
import { formatElapsed, formatRange } from "../../ui/time";
import { TimeAxis } from "../../ui/time-axis";
import { type Figure, Figures, Tooltip } from "../../ui/tooltip";
import { type Grid, type Shape, cellAt, outlineOf, rangeOfCells } from "./grid";
import { drawHeat } from "./heat";

export type Role = "selection" | "baseline";

interface Props {
  readonly shape: Shape;
  readonly cells: Float64Array;
  readonly ranges: Readonly<Record<Role, TimeRange | null>>;
  readonly figuresOf: (cell: number) => Figure[];
  readonly onSelect: (role: Role, range: TimeRange) => void;
}

const roleOf = (drag: Drag): Role => (drag.isModified ? "baseline" : "selection");

function Outlines({ grid, ranges }: { grid: Grid; ranges: Props["ranges"] }) {
  const [selection, baseline] = [ranges.selection, ranges.baseline].map((range) =>
    range ? outlineOf(grid, range) : "",
  );
  const everything = `M0,0H${grid.width}V${grid.height}H0Z`;
  return (
    <svg class="heat-outlines" aria-hidden>
      <mask id="unselected">
        <path d={everything} fill="white" />
        <path d={selection} />
        <path d={baseline} />
      </mask>
      {selection && <path class="heat-veil" d={everything} mask="url(#unselected)" />}
      <path class="heat-baseline" d={baseline} />
      <path class="heat-selection" d={selection} />
    </svg>
  );
}

export function HeatMap({ shape, cells, ranges, figuresOf, onSelect }: Props) {
  const ref = useRef<HTMLDivElement>(null);
  const size = useSize(ref);
  const grid = { ...shape, ...size };
  const palette = usePalette();
  const draw = useCallback(
    (context: Context) => drawHeat(context, palette, grid, cells),
    [palette, shape, size, cells],
  );

  const rangeOf = ({ start, end }: Drag) =>
    rangeOfCells(grid, cellAt(grid, start), cellAt(grid, end));
  const select = (ended: Drag) => onSelect(roleOf(ended), rangeOf(ended));
  const [drag, dragProps] = useDrag({ onDrop: select, onClick: select });
  const [hover, hoverProps] = useHover();
  const cell = hover ? cellAt(grid, hover) : 0;

  const columnNs = shape.rows * shape.cellNs;
  return (
    <div class="heat-map">
      <div class="heat-rows" aria-hidden>
        <span>+{formatElapsed(columnNs)}</span>
        <span>+{formatElapsed(columnNs / 2)}</span>
        <span>0</span>
      </div>
      <div
        ref={ref}
        class="heat-cells"
        role="img"
        aria-label="Cells"
        {...dragProps}
        {...hoverProps}
      >
        <Canvas {...size} draw={draw} />
        <Outlines
          grid={grid}
          ranges={drag ? { ...ranges, [roleOf(drag)]: rangeOf(drag) } : ranges}
        />
      </div>
      <TimeAxis
        scale={{ from: 0, to: shape.columns * columnNs, width: size.width }}
        leastStep={columnNs}
      />
      {hover && (
        <Tooltip at={hover.inWindow}>
          <Figures
            title={formatRange(drag ? rangeOf(drag) : rangeOfCells(grid, cell, cell))}
            figures={drag ? [] : figuresOf(cell)}
          />
        </Tooltip>
      )}
    </div>
  );
}
