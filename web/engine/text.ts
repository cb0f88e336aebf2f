// Comparing and finding names.

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** Puts "worker-2" before "worker-10". */
export const compareNaturally = new Intl.Collator("en", { numeric: true }).compare;

/** FNV-1a. */
export function hashText(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * A search is a regular expression and also plain text, so that a pasted `operator[]` is found.
 * Case matters only if it has a capital.
 */
export function matcherOf(search: string): (name: string) => boolean {
  const flags = search === search.toLowerCase() ? "i" : "";
  const literal = search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  let pattern: RegExp;
  try {
    pattern = new RegExp(`${new RegExp(search).source}|${literal}`, flags);
  } catch {
    pattern = new RegExp(literal, flags);
  }
  return (name) => pattern.test(name);
}
