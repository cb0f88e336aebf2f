// A function's name on one line. Where room is short its template arguments shrink first, and then
// its scopes. The text stays whole, for copying and searching.

import { partsAmong } from "../engine/name";

/** What tells the name from `others`, such as the rows around it, stays in view. */
export function CodeName({ name, others = [] }: { name: string; others?: readonly string[] }) {
  const parts = partsAmong(name, others);
  if (parts.length < 2) return <>{name}</>;
  return (
    <span class="code-name">
      {parts.map(({ kind, text }) => (
        // What only joins two parts, like ">::" or ", 3", never shrinks.
        <span class={`code-name-${/\w/.test(text) && text.length > 3 ? kind : "own"}`}>{text}</span>
      ))}
    </span>
  );
}
