// A flame graph as a file: folded text, or a picture.

import { compareText } from "../engine/text";
import { ROOT } from "../engine/tree";
import type { Context } from "../ui/canvas";
import type { LegendEntry } from "../ui/legend";
import type { Box, Graph } from "./graph";
import { type Cell, type Order, layOut } from "./layout";
import {
  FONT_SIZE,
  type Look,
  PADDING,
  ROW_HEIGHT,
  drawnWidth,
  labelIn,
  nameIn,
  paintOf,
  setBoxFont,
  titleOf,
} from "./paint";

const WIDTH = 1200;
const MARGIN = 10;
const LINE_HEIGHT = 22;

/** The lines of the stacks that pass through a box, as `scorch fold` prints them. */
export function foldedLines(graph: Graph, box: Box): string[] {
  const { parent, name, names } = graph.tree;
  const joinable = names.map((text) => text.replaceAll(";", ":").replace(/[\r\n]/g, " "));
  const stacks = Array.from(graph.leavesOf(box), (leaf) => {
    const frames = [];
    for (let node = leaf; node !== ROOT; node = parent[node]) frames.push(joinable[name[node]]);
    const text = (graph.isBottomUp ? frames : frames.reverse()).join(";");
    return { text, value: graph.self[leaf] };
  });
  return stacks
    .sort((a, b) => compareText(a.text, b.text))
    .map(({ text, value }) => `${text} ${value}\n`);
}

/** XML has no way to write control characters and lone surrogates, even escaped. */
function escapeXml(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "\ufffd")
    .replace(/[<>&"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

function element(tag: string, attributes: Record<string, string | number>, content = ""): string {
  const print = (value: string | number) =>
    typeof value === "number" ? Number(value.toFixed(1)) : escapeXml(value);
  const list = Object.entries(attributes).map(([key, value]) => ` ${key}="${print(value)}"`);
  return `<${tag}${list.join("")}>${content}</${tag}>`;
}

const label = (x: number, y: number, fill: string, text: string) =>
  text && element("text", { x, y, fill }, escapeXml(text));

export interface Picture {
  readonly graph: Graph;
  readonly look: Look;
  readonly order: Order;
  readonly isUpward: boolean;
  readonly title: string;
  readonly subtitle: string;
  readonly legend: readonly LegendEntry[];
  /** A box's figures, in words. */
  readonly describe: (box: Box) => string;
}

function drawCell(
  ruler: Context,
  { graph, look, describe }: Picture,
  cell: Cell,
  y: number,
): string {
  const { fill, ink } = paintOf(look, cell);
  const x = MARGIN + cell.x;
  const title = cell.narrow ? titleOf(cell) : `${cell.box.name} (${describe(cell.box)})`;
  const parts = [
    element("title", {}, escapeXml(title)),
    element("rect", { x, y, width: drawnWidth(cell.width), height: ROW_HEIGHT - 1, fill }),
    label(
      x + PADDING,
      y + FONT_SIZE + 1,
      ink,
      nameIn(ruler, titleOf(cell), cell.width, graph.tree.by),
    ),
  ];
  return element("g", {}, parts.join(""));
}

function drawLegend(ruler: Context, { legend, look }: Picture, y: number): string[] {
  let end = MARGIN;
  return legend.map(({ colour, title }) => {
    const x = end;
    const text = labelIn(ruler, title, 200);
    end += ruler.measureText(text).width + 30;
    const swatch = element("rect", { x, y: y - 9, width: 10, height: 10, fill: colour });
    return swatch + label(x + 15, y, look.palette.text, text);
  });
}

/** A still picture with tooltips. It has no script, so it can be shown anywhere. */
export function svgText(picture: Picture): string {
  const { graph, look, order, isUpward } = picture;
  const { palette, zoomed } = look;
  const ruler = document.createElement("canvas").getContext("2d") as Context;
  setBoxFont(ruler, palette);

  const layout = layOut(graph, zoomed, order, WIDTH - 2 * MARGIN);
  const top = 2 * LINE_HEIGHT + MARGIN;
  const height = top + layout.length * ROW_HEIGHT + LINE_HEIGHT + MARGIN;
  const topOf = (depth: number) =>
    top + ROW_HEIGHT * (isUpward ? layout.length - 1 - depth : depth);
  const heading = (line: number, fill: string, text: string) =>
    label(MARGIN, line * LINE_HEIGHT, fill, labelIn(ruler, text, WIDTH - 2 * MARGIN));
  const parts = [
    element("rect", { width: WIDTH, height, fill: palette.page }),
    heading(1, palette.text, picture.title),
    heading(2, palette.muted, picture.subtitle),
    ...layout.flatMap((row, depth) =>
      row.map((cell) => drawCell(ruler, picture, cell, topOf(depth))),
    ),
    ...drawLegend(ruler, picture, height - MARGIN),
  ];
  const attributes = {
    xmlns: "http://www.w3.org/2000/svg",
    width: WIDTH,
    height,
    viewBox: `0 0 ${WIDTH} ${height}`,
    "font-family": palette.font,
    "font-size": FONT_SIZE,
  };
  return `${element("svg", attributes, `\n${parts.join("\n")}\n`)}\n`;
}
