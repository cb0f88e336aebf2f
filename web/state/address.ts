// All of the page's state is in the address, after the "#", so that links and Back work.

import { useLayoutEffect, useState } from "preact/hooks";

/** New values by key. null removes a key, and a list repeats it. */
export type Changes = Record<string, string | readonly string[] | null>;

const listeners = new Set<() => void>();
let current = new URLSearchParams(location.hash.slice(1));

function readLocation(): void {
  const next = new URLSearchParams(location.hash.slice(1));
  if (next.toString() === current.toString()) return;
  current = next;
  for (const listener of listeners) listener();
}

addEventListener("hashchange", readLocation);

/** The address with some changes, for a link's `href`. */
export function linkTo(changes: Changes): string {
  const next = new URLSearchParams(current);
  for (const [key, value] of Object.entries(changes)) {
    next.delete(key);
    for (const item of [value ?? []].flat()) next.append(key, item);
  }
  return `#${next.toString().replaceAll("%3A", ":")}`;
}

/** With "replace", Back skips the state that is left, as it should while typing or scrolling. */
export function navigate(changes: Changes, mode: "push" | "replace" = "push"): void {
  const link = linkTo(changes);
  if (link === linkTo({})) return;
  if (mode === "push") location.assign(link);
  else location.replace(link);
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

/** Typed text. Starting and clearing it are steps for Back; the letters between are not. */
export function useText(key: string): [string, (text: string) => void] {
  const text = useAddress().get(key) ?? "";
  return [text, (next) => navigate({ [key]: next || null }, text && next ? "replace" : "push")];
}
