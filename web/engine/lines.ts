// What each source line of a function costs, as `scorch annotate` shows it.

import { NO_NAME, type Profile } from "../data/report";
import type { FunctionCost } from "./functions";
import { memo } from "./memo";
import { type Weights, nameOfKey, selectedByTrace, spellingOf, weigh } from "./paths";
import type { Query } from "./query";
import { compareText } from "./text";
import { NO_KEY, ROOT, sumByKey } from "./tree";

export interface LineCost {
  readonly file: string;
  readonly number: number;
  /** null if the report doesn't carry it. */
  text: string | null;
  self: number;
  total: number;
}

/** What a frame that isn't shown spends is its caller's own. */
function passHiddenToCallers(
  { stacks }: Profile,
  spelling: Uint32Array,
  weights: Weights,
): Weights {
  const self = weights.self.slice();
  for (let stack = stacks.count - 1; stack > ROOT; stack--) {
    if (spelling[stacks.frame[stack]] === NO_NAME) self[stacks.parent[stack]] += self[stack];
  }
  return { self, total: weights.total };
}

const costLines = memo(
  (profile: Profile, spelling: Uint32Array, weights: Weights, name: number) => {
    const { frames, stacks, names } = profile;
    const lines: LineCost[] = [];
    const ids = new Map<string, number>();
    function idOf(file: number, number: number): number {
      const place = `${file}:${number}`;
      if (!ids.has(place)) {
        ids.set(place, lines.length);
        lines.push({ file: names[file], number, text: null, self: 0, total: 0 });
      }
      return ids.get(place) as number;
    }

    const lineOfFrame = new Int32Array(frames.count).fill(NO_KEY);
    const functions = new Set<string>();
    for (let frame = 0; frame < frames.count; frame++) {
      if (spelling[frame] !== name || frames.line[frame] === 0) continue;
      lineOfFrame[frame] = idOf(frames.file[frame], frames.line[frame]);
      functions.add(`${frames.file[frame]}:${frames.name.function.short[frame]}`);
    }
    for (const source of profile.sources) {
      if (!functions.has(`${source.file}:${source.function}`)) continue;
      for (const { number, text } of source.lines) lines[idOf(source.file, number)].text = text;
    }

    const shown = passHiddenToCallers(profile, spelling, weights);
    const sums = sumByKey(
      stacks.parent,
      shown,
      lines.length,
      (id) => lineOfFrame[stacks.frame[id]],
    );
    return lines
      .map((line, id) => ({ ...line, self: sums.self[id], total: sums.total[id] }))
      .filter((line) => line.text !== null || line.total !== 0)
      .sort((a, b) => compareText(a.file, b.file) || a.number - b.number);
  },
);

/** In source order: the lines that cost something, and the others whose text is there. */
export function lineCosts(query: Query, cost: FunctionCost): readonly Readonly<LineCost>[] {
  if (cost.isRoot) return [];
  const { profile } = query;
  const weights = weigh(profile.stacks.parent, profile.traces.stack, selectedByTrace(query));
  return costLines(profile, spellingOf(query), weights, nameOfKey(cost.key));
}
