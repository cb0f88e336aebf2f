// Follows the size of an element, and the density of the screen.

import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** In CSS pixels. */
export interface Size {
  readonly width: number;
  readonly height: number;
}

/** Without scroll bars. Zeros until the element has been laid out. */
export function useSize(ref: RefObject<HTMLElement | null>): Size {
  const [size, setSize] = useState<Size>({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    const measure = () => {
      const { clientWidth: width, clientHeight: height } = element;
      setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    measure();
    // Waiting for the next frame keeps a change that this causes from being reported as a loop.
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.observe(element);
    return () => observer.disconnect();
  }, [ref]);
  return size;
}

export function useMedia(query: string): boolean {
  const [, setChanges] = useState(0);
  useLayoutEffect(() => {
    const media = matchMedia(query);
    const listener = () => setChanges((count) => count + 1);
    media.addEventListener("change", listener);
    return () => media.removeEventListener("change", listener);
  }, [query]);
  return matchMedia(query).matches;
}

/** Device pixels to a CSS pixel. It changes with the browser's zoom, and from screen to screen. */
export function usePixelRatio(): number {
  useMedia(`(resolution: ${devicePixelRatio}dppx)`);
  return devicePixelRatio;
}
