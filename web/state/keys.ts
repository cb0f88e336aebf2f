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

const KEYS_OF_SELECT = /^(Arrow|Page|Home|End|Enter| )/;

function isTyping({ target, key }: KeyboardEvent): boolean {
  if (target instanceof HTMLSelectElement) return KEYS_OF_SELECT.test(key);
  return target instanceof Element && target.matches("input:not([type=checkbox]), dialog *");
}

// A closed select would take a letter for the start of a choice, but letters are shortcuts here.
addEventListener("keypress", (event) => {
  if (event.target instanceof HTMLSelectElement && !isTyping(event)) event.preventDefault();
});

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
