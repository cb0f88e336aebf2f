// The guide's illustrations. All show one small program, so that each builds on the one before.

import type { ComponentChildren } from "preact";

const WIDTH = 360;
const HEIGHT = 132;
const ROW = 22;
const SAMPLE_COUNT = 8;
const SAMPLE_WIDTH = WIDTH / SAMPLE_COUNT;
/** Leaves a line of text below the boxes. */
const FLOOR = HEIGHT - 20;

/** `start` and `length` count samples. */
type Box = readonly [name: string, depth: number, start: number, length: number];

const SAMPLES = [
  "main load read",
  "main load parse",
  "main draw",
  "main load parse",
  "main load parse",
  "main load",
  "main draw",
  "main load parse",
];

const MERGED: readonly Box[] = [
  ["main", 0, 0, 8],
  ["draw", 1, 0, 2],
  ["load", 1, 2, 6],
  ["parse", 2, 2, 4],
  ["read", 2, 6, 1],
];

const BY_FUNCTION: Record<string, string> = {
  main: "fill-other",
  draw: "fill-4",
  load: "fill-3",
  parse: "fill-1",
  read: "fill-2",
};

interface BoxesProps {
  readonly boxes: readonly Box[];
  /** By name: a colour of theme.css. The rest are grey. */
  readonly fills: Record<string, string>;
  readonly gap?: number;
}

function Boxes({ boxes, fills, gap = 1 }: BoxesProps) {
  return (
    <>
      {boxes.map(([name, depth, start, length]) => (
        <g transform={`translate(${start * SAMPLE_WIDTH} ${FLOOR - (depth + 1) * ROW})`}>
          <rect
            width={length * SAMPLE_WIDTH - gap}
            height={ROW - 1}
            rx="2"
            style={{ fill: `var(--${fills[name] ?? "fill-neutral"})` }}
          />
          <text class="on-fill" x="5" y="15">
            {name}
          </text>
        </g>
      ))}
    </>
  );
}

interface SpanProps {
  readonly start: number;
  readonly length: number;
  /** The depth of the boxes that it stands on; below all, if there is none. */
  readonly above?: number;
  readonly children: string;
}

/** A labelled measure along some samples. */
function Span({ start, length, above, children }: SpanProps) {
  const [left, width] = [start * SAMPLE_WIDTH + 0.5, length * SAMPLE_WIDTH - 2];
  const isAbove = above !== undefined;
  const y = isAbove ? FLOOR - (above + 1) * ROW - 6.5 : FLOOR + 4.5;
  const tip = isAbove ? 4 : -4;
  return (
    <>
      <path d={`M${left} ${y + tip}v${-tip}h${width}v${tip}`} />
      <text x={left + width / 2} y={isAbove ? y - 5 : y + 13} text-anchor="middle">
        {children}
      </text>
    </>
  );
}

function Picture({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={label}>
      {children}
    </svg>
  );
}

const sampleBoxes = SAMPLES.flatMap((stack, time) =>
  stack.split(" ").map((name, depth): Box => [name, depth, time, 1]),
);

export const samplesPicture = (
  <Picture label="Eight stacks, one after another">
    <Boxes boxes={sampleBoxes} fills={BY_FUNCTION} gap={4} />
    <Span start={0} length={8}>
      eight samples, in order of time
    </Span>
  </Picture>
);

export const mergedPicture = (
  <Picture label="The same stacks, sorted and merged">
    <Boxes boxes={MERGED} fills={BY_FUNCTION} />
    <Span start={2} length={4} above={2}>
      4 of 8 samples: 50%
    </Span>
    <Span start={0} length={8}>
      the same samples, in order of name
    </Span>
  </Picture>
);

export const selfPicture = (
  <Picture label="A function's own part, and its total">
    <Boxes boxes={MERGED} fills={{ load: "fill-3" }} />
    <Span start={7} length={1} above={1}>
      self
    </Span>
    <Span start={2} length={6}>
      total of load
    </Span>
  </Picture>
);

const WAITING: readonly Box[] = [
  ["main", 0, 0, 8],
  ["load", 1, 0, 8],
  ["parse", 2, 0, 3],
  ["read", 2, 3, 5],
  ["[waiting for I/O]", 3, 3.5, 4.5],
];

export const waitingPicture = (
  <Picture label="A graph in which most of the time is waiting">
    <Boxes boxes={WAITING} fills={{ ...BY_FUNCTION, "[waiting for I/O]": "fill-waiting" }} />
    <Span start={0} length={3.5}>
      on a CPU
    </Span>
    <Span start={3.5} length={4.5}>
      off it
    </Span>
  </Picture>
);

const [COLUMNS, CELLS] = [24, 9];

function heatAt(column: number, cell: number): number {
  if (column >= 15 && column < 18) return 0;
  return (column * CELLS + cell) % 10 < 2 ? 4 : 1;
}

export const heatPicture = (
  <Picture label="A heat map with a stripe of periodic work, and a stall">
    {Array.from({ length: COLUMNS * CELLS }, (_, i) => {
      const [column, cell] = [Math.floor(i / CELLS), i % CELLS];
      const style = { fill: `var(--heat-${heatAt(column, cell)})` };
      return <rect x={column * 15} y={13 + cell * 11} width="14" height="10" style={style} />;
    })}
    <Span start={0} length={5}>
      periodic work
    </Span>
    <Span start={5} length={1}>
      a stall
    </Span>
  </Picture>
);

export const changePicture = (
  <Picture label="A differential graph in which one function grew and another shrank">
    <Boxes boxes={MERGED} fills={{ parse: "fill-more", draw: "fill-less" }} />
    <Span start={0} length={2} above={1}>
      shrank
    </Span>
    <Span start={2} length={4} above={2}>
      grew
    </Span>
    <Span start={0} length={8}>
      grey: no significant change starts here
    </Span>
  </Picture>
);
