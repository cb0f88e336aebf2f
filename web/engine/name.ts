// Tells apart the pieces of a C++ or Rust name, so that a long one can lose its template arguments
// first, then its scopes, and its own word last. src/text/shorten.c finds the same pieces.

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
