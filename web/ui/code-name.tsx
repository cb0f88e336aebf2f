// A function's name on one line. Where room is short its template arguments shrink first, and then
// its scopes. The text stays whole, for copying and searching.

import { partsOf } from "../engine/name";

export function CodeName({ name }: { name: string }) {
  const parts = partsOf(name);
  if (parts.length < 2) return <>{name}</>;
  return (
    <span class="code-name">
      {parts.map(({ kind, text }) => (
        // What only joins two parts, like ">::", never shrinks.
        <span class={`code-name-${/\w/.test(text) ? kind : "own"}`}>{text}</span>
      ))}
    </span>
  );
}
