// Sorts frames into the few categories that colour can tell apart.

import { EMPTY_STACK, FrameFlag, NO_NAME, type Profile } from "../data/report";
import { indexes } from "./arrays";
import { memo, memoEach } from "./memo";
import { sumByTrace } from "./paths";
import { allRows } from "./select";

export const COLOUR_BY = ["module", "package", "kind"] as const;
export type ColourBy = (typeof COLOUR_BY)[number];

/** A category is below this, or one of the two that follow. */
const COLOURED_COUNT = 7;
const OTHER = COLOURED_COUNT;
export const WAITING = COLOURED_COUNT + 1;

export interface Categories {
  /** By category. */
  readonly titles: readonly string[];
  /** By frame. */
  readonly category: Uint8Array;
}

/** By category. A frame's is the last that fits it. */
const KINDS = [
  { title: "ordinary code", flag: 0 },
  { title: "kernel", flag: FrameFlag.kernel },
  { title: "inlined", flag: FrameFlag.inlined },
  { title: "JIT", flag: FrameFlag.jit },
  { title: "dynamic dispatch", flag: FrameFlag.dispatch },
  { title: "garbage collection", flag: FrameFlag.gc },
];

function kindOf(flags: number): number {
  // The kernel's own inlining is of less interest than that it is the kernel.
  if (flags & FrameFlag.kernel) return 1;
  return Math.max(
    0,
    KINDS.findLastIndex(({ flag }) => flags & flag),
  );
}

const PACKAGE_PATTERNS = [
  /^<?&?(\w+)::/, // C++ and Rust: std::sort
  /^L?([a-z]\w*[./][a-z]\w*)[./](?:\w+[./])*[A-Z][\w$]*[.:]/, // Java: java.util.HashMap.get
  /^((?:[\w.-]+\/)*[\w-]+)\.(?!(?:part|isra|cold|constprop|lto_priv|llvm)\b)[\w(]/, // Go: net/http.Get
];

/** What a function's name says of where it belongs; else its file's folder; else "". */
function packageOf(name: string, file: string): string {
  for (const pattern of PACKAGE_PATTERNS) {
    const match = pattern.exec(name.slice(0, 200));
    if (match) return match[1];
  }
  return file.split("/").at(-2) ?? "";
}

/** By frame: the size of the default metric in the samples that end in it. */
const frameWeights = memoEach((profile: Profile) => {
  const { stacks, traces, frames, metrics, defaultMetric } = profile;
  const values = sumByTrace(profile, metrics[defaultMetric], allRows(profile));
  const weights = new Float64Array(frames.count);
  for (let trace = 0; trace < traces.count; trace++) {
    const stack = traces.stack[trace];
    if (stack !== EMPTY_STACK) weights[stacks.frame[stack]] += Math.abs(values[trace]);
  }
  return weights;
});

/** The frames that say what a thread waits for. That of waiting for a CPU has no flag. */
const waitMarks = memoEach(({ frames, stacks, traces, samples }: Profile): Uint32Array => {
  const { isWaiting, trace } = samples;
  const endsWait = new Uint8Array(frames.count);
  for (let row = isWaiting.indexOf(1); row >= 0; row = isWaiting.indexOf(1, row + 1)) {
    const stack = traces.stack[trace[row]];
    if (stack !== EMPTY_STACK) endsWait[stacks.frame[stack]] = 1;
  }
  const isNoCode = (frame: number) =>
    frames.module[frame] === NO_NAME && frames.file[frame] === NO_NAME;
  return indexes(frames.count).filter(
    (frame) => frames.flags[frame] & FrameFlag.wait || (endsWait[frame] && isNoCode(frame)),
  );
});

/** The heaviest groups of the whole run get colours, so that a selection never changes them. */
function rankGroups(profile: Profile, groupOf: (frame: number) => string): Categories {
  const { count, flags } = profile.frames;
  const groups = Array.from({ length: count }, (_, frame) =>
    flags[frame] & FrameFlag.wait ? "" : groupOf(frame),
  );
  const weights = frameWeights(profile);
  const sums = new Map<string, number>();
  groups.forEach((group, frame) => sums.set(group, (sums.get(group) ?? 0) + weights[frame]));
  sums.delete("");
  const titles = [...sums]
    .sort((a, b) => b[1] - a[1])
    .slice(0, COLOURED_COUNT)
    .map(([group]) => group);
  const categories = new Map(titles.map((title, category) => [title, category]));
  return { titles, category: Uint8Array.from(groups, (group) => categories.get(group) ?? OTHER) };
}

export const categoriesOf = memo((profile: Profile, by: ColourBy): Categories => {
  const { frames, names } = profile;
  const { titles, category } =
    by === "kind"
      ? { titles: KINDS.map(({ title }) => title), category: frames.flags.map(kindOf) }
      : rankGroups(profile, (frame) =>
          by === "module"
            ? names[frames.module[frame]]
            : packageOf(names[frames.name.function.short[frame]], names[frames.file[frame]]),
        );
  for (const frame of waitMarks(profile)) category[frame] = WAITING;
  return {
    titles: Object.assign([...titles], { [OTHER]: "other", [WAITING]: "waiting" }),
    category,
  };
});

/** The first way of colouring that tells this profile's frames apart. */
export const bestColourBy = memoEach((profile: Profile): ColourBy => {
  const { module, flags } = profile.frames;
  const modules = new Set(module).add(NO_NAME).size - 1;
  // Whether most samples end in a known module. Waits never do.
  const weights = frameWeights(profile);
  const balance = weights.reduce(
    (sum, weight, frame) => sum + (module[frame] === NO_NAME ? -weight : weight),
    0,
  );
  const hasWaits = waitMarks(profile).length > 0;
  if (modules > 2 && (balance > 0 || hasWaits)) return "module";
  if (flags.some((bits) => kindOf(bits & ~FrameFlag.inlined))) return "kind";
  const { category } = categoriesOf(profile, "package");
  const unplaced = category.filter((id) => id === OTHER).length;
  return category.includes(1) && unplaced < 0.9 * category.length ? "package" : "kind";
});

/** Words for all that a frame's flags say: "kernel", "inlined". */
export function kindsOf(flags: number): string[] {
  return KINDS.filter(({ flag }) => flags & flag).map(({ title }) => title);
}
