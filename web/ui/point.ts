// Places on the page, in CSS pixels.

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** Where the pointer is within the element that handles the event. */
export function pointOf(event: MouseEvent): Point {
  const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** Where the pointer is in the window. */
export function windowPointOf(event: MouseEvent): Point {
  return { x: event.clientX, y: event.clientY };
}

/** A style that places an element within its positioned parent. */
export function placeAt(x: number, y: number, width: number, height: number) {
  return { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` };
}
