// Keyboard shortcuts.

import { useLayoutEffect, useRef } from "preact/hooks";

/** By `KeyboardEvent.key`. */
export type KeyActions = Record<string, (() => void) | undefined>;

/** Runs the key's action, if it has one. Combinations are left to the browser. */
export function handleKey(event: KeyboardEvent, actions: KeyActions): void {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = actions[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function isTyping({ target }: KeyboardEvent): boolean {
  return (
    target instanceof Element && target.matches("input:not([type=checkbox]), select, dialog *")
  );
}

/** Shortcuts that work anywhere on the page while the component is shown. */
export function useKeys(actions: KeyActions): void {
  const latest = useRef(actions);
  latest.current = actions;
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => {
      if (!isTyping(event)) handleKey(event, latest.current);
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
