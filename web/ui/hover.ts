// Follows the pointer over an element, for its tooltip.

import { useState } from "preact/hooks";

import { type Point, pointOf, windowPointOf } from "./point";

export interface Hover extends Point {
  readonly inWindow: Point;
}

/** Returns where the pointer is within the element, and the props for the element. */
export function useHover() {
  const [hover, setHover] = useState<Hover | null>(null);
  const props = {
    onMouseMove: (event: MouseEvent) =>
      setHover({ ...pointOf(event), inWindow: windowPointOf(event) }),
    onMouseLeave: () => setHover(null),
  };
  return [hover, props] as const;
}
