// A canvas that is sharp on any screen, and is drawn in CSS pixels.

import { useLayoutEffect, useRef } from "preact/hooks";

import { type Size, usePixelRatio } from "./size";

export type Context = CanvasRenderingContext2D;

interface Props extends Size {
  /** Called on a blank canvas whenever it is a new function; `useCallback` spares that. */
  readonly draw: (context: Context) => void;
}

export function Canvas({ width, height, draw }: Props) {
  const ref = useRef<HTMLCanvasElement>(null);
  const ratio = usePixelRatio();
  const [columns, rows] = [Math.round(width * ratio), Math.round(height * ratio)];
  useLayoutEffect(() => {
    const context = ref.current?.getContext("2d");
    if (!context || columns <= 0 || rows <= 0) return;
    context.clearRect(0, 0, columns, rows);
    context.save();
    context.scale(ratio, ratio);
    context.textBaseline = "middle";
    draw(context);
    context.restore();
  }, [draw, columns, rows, ratio]);
  const style = { width: `${columns / ratio}px`, height: `${rows / ratio}px` };
  return <canvas ref={ref} width={Math.max(0, columns)} height={Math.max(0, rows)} style={style} />;
}

/** Fills a rectangle whose edges are moved onto the screen's pixels. It never vanishes. */
export function fillSharp(context: Context, x: number, y: number, width: number, height: number) {
  const ratio = devicePixelRatio;
  const [left, top] = [Math.round(x * ratio), Math.round(y * ratio)];
  const columns = Math.max(1, Math.round((x + width) * ratio) - left);
  const rows = Math.max(1, Math.round((y + height) * ratio) - top);
  context.fillRect(left / ratio, top / ratio, columns / ratio, rows / ratio);
}

/** As much of the text as fits in the context's font, with "…" where it was cut; or "". */
export function fitText(context: Context, text: string, width: number): string {
  const narrowestLetter = 2.5;
  let length = Math.min(text.length, Math.ceil(width / narrowestLetter));
  while (length >= Math.min(text.length, 2)) {
    const shown = length === text.length ? text : `${text.slice(0, length)}…`;
    const needed = context.measureText(shown).width;
    if (needed <= width) return shown.replace(/[\ud800-\udbff]…$/, "…");
    length = Math.min(length - 1, Math.floor((length * width) / needed));
  }
  return "";
}
