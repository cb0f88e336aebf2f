// What views say about a piece of code, and offer to do with it.

import { kindsOf } from "../engine/categories";
import { NO_FRAME, targetOf } from "../engine/paths";
import type { Query, TargetFilter } from "../engine/query";
import { baseName } from "../engine/text";
import { navigate } from "../state/address";
import { MERGE_BY, NAME_STYLES, addTarget } from "../state/selection";
import type { Action } from "../ui/actions";
import { formatPercent, formatValue } from "../ui/amount";
import { Select } from "../ui/controls";
import type { Figure } from "../ui/tooltip";

/** Where a frame is, as far as all that merges with it agrees: "parse.c · server". */
export function placeOf({ profile, by }: Query, frame: number): string {
  if (frame === NO_FRAME || by === "module") return "";
  const { frames, names } = profile;
  const file = by === "file" ? "" : baseName(names[frames.file[frame]]);
  return [file, names[frames.module[frame]]].filter(Boolean).join(" · ");
}

/** The same with its kinds: "parse.c · server · inlined". */
export function detailsOf(query: Query, frame: number): string {
  const isCode = frame !== NO_FRAME && (query.by === "function" || query.by === "line");
  const kinds = isCode ? kindsOf(query.profile.frames.flags[frame]) : [];
  return [placeOf(query, frame), ...kinds].filter(Boolean).join(" · ");
}

export function figureOf(term: string, query: Query, value: number, whole: number): Figure {
  return [term, formatValue(value, query.metric), formatPercent(value / whole)];
}

const FILTERS: readonly { filter: TargetFilter; title: string; key: string; hint: string }[] = [
  { filter: "focus", title: "Focus", key: "f", hint: "Keep only the samples that pass through it" },
  {
    filter: "hide",
    title: "Hide",
    key: "h",
    hint: "Remove its frames; its cost goes to its caller",
  },
  { filter: "ignore", title: "Ignore", key: "i", hint: "Drop the samples that pass through it" },
];

export function filterActions(query: Query, frame: number, name: string): Action[] {
  if (name === query.profile.names[query.profile.emptyStackName]) return [];
  return FILTERS.map(({ filter, ...action }) => ({
    ...action,
    run: () => addTarget(query, filter, targetOf(query, frame, name)),
  }));
}

/** The switches that decide which frames are the same. */
export function NamingControls({ query }: { query: Query }) {
  return (
    <>
      <Select
        label="Merge by"
        words={MERGE_BY}
        value={query.by}
        onChange={(by) => navigate({ by })}
      />
      <Select
        label="Names"
        words={NAME_STYLES}
        value={query.names}
        onChange={(names) => navigate({ names })}
      />
    </>
  );
}
