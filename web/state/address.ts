// All of the page's state is in the address, after the "#", so that links and Back work.

import { useLayoutEffect, useState } from "preact/hooks";

/** New values by key. null removes a key, and a list repeats it. */
export type Changes = Record<string, string | readonly string[] | null>;

const listeners = new Set<() => void>();
let current = new URLSearchParams(location.hash.slice(1));
/** The key whose changes the latest step for Back is still gathering. */
let gathering: string | null = null;

/** Returns whether it has changed. */
function readLocation(): boolean {
  const next = new URLSearchParams(location.hash.slice(1));
  if (next.toString() === current.toString()) return false;
  current = next;
  for (const listener of listeners) listener();
  return true;
}

export function endStep(): void {
  gathering = null;
}

addEventListener("hashchange", () => readLocation() && endStep());

/** The address with some changes, for a link's `href`. */
export function linkTo(changes: Changes): string {
  const next = new URLSearchParams(current);
  for (const [key, value] of Object.entries(changes)) {
    next.delete(key);
    for (const item of [value ?? []].flat()) next.append(key, item);
  }
  return `#${next.toString().replaceAll("%3A", ":")}`;
}

/**
 * With "push" the change is a step for Back, and with "replace" it is none. With "gather", changes of
 * one key that follow each other are one step, as they should be while typing or scrolling.
 */
export function navigate(changes: Changes, mode: "push" | "gather" | "replace" = "push"): void {
  const link = linkTo(changes);
  if (link === linkTo({})) return;
  const key = mode === "gather" ? Object.keys(changes)[0] : null;
  if (mode === "replace" || (key !== null && key === gathering)) location.replace(link);
  else location.assign(link);
  if (mode !== "replace") gathering = key;
  readLocation();
}

/** The current state. The component is drawn again when it changes. */
export function useAddress(): URLSearchParams {
  const [, setSeen] = useState(0);
  useLayoutEffect(() => {
    const listener = () => setSeen((count) => count + 1);
    listeners.add(listener);
    return () => void listeners.delete(listener);
  }, []);
  return current;
}

/** One of some words. The default, which is the first unless given, stays out of the address. */
export function useChoice<Word extends string>(
  key: string,
  words: readonly Word[],
  fallback: Word = words[0],
): [Word, (word: Word) => void] {
  const text = useAddress().get(key);
  const chosen = words.find((word) => word === text) ?? fallback;
  return [chosen, (word) => navigate({ [key]: word === fallback ? null : word })];
}

/** Typed text. Typing it is one step for Back, and clearing it another. */
export function useText(key: string): [string, (text: string, others?: Changes) => void] {
  const text = useAddress().get(key) ?? "";
  return [
    text,
    (next, others) => navigate({ [key]: next || null, ...others }, next ? "gather" : "push"),
  ];
}
