// Dragging across an element with the mouse, a pen or a finger.

import { useRef, useState } from "preact/hooks";

import { type Point, pointOf } from "./point";

const CLICK_DISTANCE = 3;

export interface Drag {
  readonly start: Point;
  readonly end: Point;
  /** Shift, Ctrl or Command was held when it began. */
  readonly isModified: boolean;
}

interface Handlers {
  readonly onDrop: (drag: Drag) => void;
  readonly onClick?: (click: Drag) => void;
}

/** Returns the drag that is under way, and the props for the element. */
export function useDrag({ onDrop, onClick }: Handlers) {
  const pressed = useRef<Drag | null>(null);
  const [drag, setDrag] = useState<Drag | null>(null);
  const isFar = ({ start, end }: Drag) =>
    Math.hypot(end.x - start.x, end.y - start.y) > CLICK_DISTANCE;
  const follow = (event: PointerEvent) =>
    pressed.current && { ...pressed.current, end: pointOf(event) };
  const stop = () => {
    pressed.current = null;
    setDrag(null);
  };

  const props = {
    onPointerDown(event: PointerEvent) {
      if (event.button !== 0) return;
      (event.currentTarget as Element).setPointerCapture(event.pointerId);
      const isModified = event.shiftKey || event.ctrlKey || event.metaKey;
      pressed.current = { start: pointOf(event), end: pointOf(event), isModified };
    },
    onPointerMove(event: PointerEvent) {
      const moved = follow(event);
      if (moved) setDrag(isFar(moved) ? moved : null);
    },
    onPointerUp(event: PointerEvent) {
      const ended = follow(event);
      stop();
      if (ended) (isFar(ended) ? onDrop : onClick)?.(ended);
    },
    onPointerCancel: stop,
  };
  return [drag, props] as const;
}
