// Scrolls over content of any height, of which only the visible part is ever drawn.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { clamp } from "../engine/arrays";
import { type Size, useSize } from "./size";
import "./ui.css";

export interface Viewport extends Size {
  /** How far the visible part is from the content's start. */
  readonly offset: number;
}

interface Props {
  readonly contentHeight: number;
  /** The content starts at the bottom and grows upwards. */
  readonly isUpward?: boolean;
  /** A part to bring into view whenever it changes, as distances from the content's start. */
  readonly reveal?: readonly [from: number, to: number];
  /** Draws what is visible, into an element of the viewport's size. */
  readonly children: (viewport: Viewport) => ComponentChildren;
}

export function Scroller({ contentHeight, isUpward = false, reveal, children }: Props) {
  const ref = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(ref);
  const [scrolled, setScrolled] = useState(0);
  const readScroll = () => setScrolled(Math.abs(ref.current?.scrollTop ?? 0));

  const [from, to] = reveal ?? [];
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element || from === undefined || to === undefined) return;
    const now = Math.abs(element.scrollTop);
    const nearest = clamp(now, to - element.clientHeight, from);
    const isFar = Math.abs(nearest - now) > to - from;
    const offset = isFar ? Math.max(0, (from + to - element.clientHeight) / 2) : nearest;
    // A reversed column scrolls from 0 to negative numbers.
    element.scrollTop = isUpward ? -offset : offset;
  }, [from, to, isUpward]);
  useLayoutEffect(readScroll, [from, to, isUpward, contentHeight]);

  const offset = clamp(scrolled, 0, contentHeight - height);
  return (
    <div
      class={isUpward ? "scroller upward" : "scroller"}
      ref={ref}
      tabIndex={-1}
      onScroll={readScroll}
    >
      <div class="scroller-content" style={{ height: `${contentHeight}px` }}>
        <div class="scroller-window" style={{ height: `${height}px` }}>
          {width > 0 && children({ width, height, offset })}
        </div>
      </div>
    </div>
  );
}

/** Which rows of equal height can be seen: from `first` up to `end`. */
export function visibleRows({ offset, height }: Viewport, rowHeight: number, count: number) {
  const end = Math.min(count, Math.ceil((offset + height) / rowHeight));
  return { first: Math.floor(offset / rowHeight), end };
}
