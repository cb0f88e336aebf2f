// Tells apart the pieces of a C++ or Rust name, so that a long one can lose its template arguments
// first, then its scopes, and its own word last. src/text/shorten.c finds the same pieces.

import type { MergeBy } from "../data/report";
import { baseName } from "./text";

export interface NamePart {
  readonly kind: "arguments" | "scope" | "own";
  readonly text: string;
}

/** Brackets and "::", and the operators whose signs could be taken for brackets. */
const TOKENS = /operator(?:<=>|<<?|>>?)|->|::(?![{$<]|operator\(\)|_FUN)|[<>(){}]/g;

/** These stay, like "<int>" and Java's "<clinit>". */
const SHORT_ARGUMENTS = 6;

/** The parts, which together are the whole name. Arguments are without their brackets. */
export function partsOf(name: string): NamePart[] {
  const lists: [number, number][] = [];
  let [depth, listDepth, listStart, ownStart] = [0, 0, 0, 0];
  for (const { 0: token, index = 0 } of name.matchAll(TOKENS)) {
    if (token === "::" && depth === 0) ownStart = index + token.length;
    if (token === "<" && index > 0 && listStart === 0) [listStart, listDepth] = [index + 1, depth];
    depth += Number("<({".includes(token)) - Number(">)}".includes(token));
    if (listStart > 0 && depth === listDepth) {
      if (index - listStart > SHORT_ARGUMENTS) lists.push([listStart, index]);
      listStart = 0;
    }
  }
  const between = (start: number, end: number): NamePart[] => [
    { kind: "scope", text: name.slice(start, Math.min(end, ownStart)) },
    { kind: "own", text: name.slice(Math.max(start, ownStart), end) },
  ];
  const parts: NamePart[] = [];
  let done = 0;
  for (const [start, end] of lists) {
    parts.push(...between(done, start), { kind: "arguments", text: name.slice(start, end) });
    done = end;
  }
  return [...parts, ...between(done, name.length)].filter((part) => part.text !== "");
}

/** Ever shorter forms of a name: without template arguments, and then without scopes too. */
export function shorterForms(name: string): [bare: string, own: string] {
  const parts = partsOf(name);
  const texts = parts.map((part) => (part.kind === "arguments" ? "…" : part.text));
  const firstOwn = parts.findIndex((part) => part.kind === "own");
  return [texts.join(""), texts.slice(Math.max(0, firstOwn)).join("")];
}

/** What a name has before its own word: "net/http.(*conn).", "java.util.List.". */
const QUALIFIERS = /^(?:[\w$./:-]|\(\*?\w+\))+(?:\.|::)(?=[A-Za-z_~]\w{3})/;
/** What a compiler adds to the name of a function's copy or piece: ".isra.0", " [clone .cold]". */
const CLONE =
  /(?:\.(?:isra|constprop|part|cold|lto_priv|llvm|localalias|__uniq)\b[.\d]*)+| \[clone [^\]]*\]/g;
/** " (parse.c:12)", and in full names the module after it. */
const PLACE = / \([^()]*(:\d+)\)(?: \[[^\]]*\])?$/;

/** Ever shorter labels for a box, and a line's number, which goes after any of them. */
export function labelsFor(
  name: string,
  by: MergeBy = "function",
): { labels: string[]; ending: string } {
  if (by === "file" || by === "module") return { labels: [baseName(name)], ending: "" };
  const place = PLACE.exec(name);
  const [bare, own] = shorterForms(name.slice(0, place?.index));
  const word = own.replace(CLONE, "");
  const labels = [bare, ...(own === bare ? [word, word.replace(QUALIFIERS, "")] : [own, word])];
  return { labels, ending: by === "line" && place ? place[1] : "" };
}

/** Names that start alike for this long may be cut to the same text. */
const LONG_START = 12;
const MOST_TELLING = 2;
const MOST_BESIDE = 12;

/** The start and end of the words at which a name parts from those that are most like it. */
function tellingWords(name: string, others: readonly string[]): [number, number][] {
  const words = new Map<number, number>();
  for (const other of others) {
    let at = 0;
    while (at < name.length && name[at] === other[at]) at++;
    if (at < LONG_START || at === name.length) continue;
    const before = /\w*$/.exec(name.slice(at - MOST_BESIDE, at))?.[0] ?? "";
    const after = /^\w*/.exec(name.slice(at, at + MOST_BESIDE))?.[0] ?? "";
    words.set(at - before.length, at + Math.max(after.length, before ? 0 : 1));
  }
  return [...words].sort(([a], [b]) => a - b).slice(-MOST_TELLING);
}

/** As `partsOf`, but the words that tell the name from the others count as its own. */
export function partsAmong(name: string, others: readonly string[]): NamePart[] {
  const words = tellingWords(name, others);
  let end = 0;
  return partsOf(name).flatMap(({ kind, text }) => {
    const start = end;
    end += text.length;
    if (words.length === 0) return { kind, text };
    // Parameters, and the packages before a method, must now make room too.
    const open = kind === "own" ? text.indexOf("(", 1) : -1;
    const ownEnd = open < 0 ? end : start + open;
    const ownStart = start + ((kind === "own" && QUALIFIERS.exec(text)?.[0].length) || 0);
    const edges = [start, ownStart, ownEnd, end, ...words.flat()].filter(
      (at) => at >= start && at <= end,
    );
    const cuts = [...new Set(edges)].sort((a, b) => a - b);
    return cuts.slice(1).map((to, i): NamePart => {
      const from = cuts[i];
      const isTelling = words.some(([first, last]) => from >= first && to <= last);
      const ofOwn = from >= ownEnd ? "arguments" : to <= ownStart ? "scope" : "own";
      return {
        kind: isTelling ? "own" : kind === "own" ? ofOwn : kind,
        text: name.slice(from, to),
      };
    });
  });
}
