// What floats above the page.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { handleKey } from "../state/keys";
import type { Point } from "./point";
import "./ui.css";

const MARGIN = 8;

/** Keeps an element beside a point of the window, and inside the window. */
export function useBeside(at: Point, gap: number) {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!ref.current) return;
    const { style, offsetWidth: width, offsetHeight: height } = ref.current;
    const fitsBelow = at.y + gap + height <= innerHeight - MARGIN;
    const left = Math.max(MARGIN, Math.min(at.x + gap, innerWidth - width - MARGIN));
    const top = Math.max(MARGIN, fitsBelow ? at.y + gap : at.y - gap - height);
    style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
  });
  return ref;
}

interface PopoverProps {
  readonly at: Point;
  readonly onClose: () => void;
  readonly children: ComponentChildren;
}

/** Takes the focus, and gives it back when Escape or a click elsewhere closes it. */
export function Popover({ at, onClose, children }: PopoverProps) {
  const ref = useBeside(at, 0);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    ref.current?.querySelector<HTMLElement>("input, button")?.focus();
    return () => opener?.focus({ preventScroll: true });
  }, [ref]);
  const onKeyDown = (event: KeyboardEvent) => {
    event.stopPropagation();
    handleKey(event, { Escape: onClose });
  };
  return (
    <>
      <div class="backdrop" onPointerDown={onClose} />
      <div ref={ref} class="floating popover" role="dialog" tabIndex={-1} onKeyDown={onKeyDown}>
        {children}
      </div>
    </>
  );
}

interface DropdownProps {
  readonly title: string;
  readonly isDisabled?: boolean;
  readonly children: (close: () => void) => ComponentChildren;
}

/** A button that opens a popover below itself. */
export function Dropdown({ title, isDisabled, children }: DropdownProps) {
  const [at, setAt] = useState<Point | null>(null);
  const close = () => setAt(null);
  const open = (event: MouseEvent) => {
    const { left, bottom } = (event.currentTarget as Element).getBoundingClientRect();
    setAt({ x: left, y: bottom + 4 });
  };
  return (
    <>
      <button
        class="dropdown"
        aria-haspopup="dialog"
        aria-expanded={at !== null}
        disabled={isDisabled}
        onClick={open}
      >
        {title}
      </button>
      {at && (
        <Popover at={at} onClose={close}>
          {children(close)}
        </Popover>
      )}
    </>
  );
}
