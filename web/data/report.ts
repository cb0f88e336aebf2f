// What a report holds. `src/render/html/` writes it, and `load.ts` turns it into these types.
//
// Whatever takes judgement was decided in C. Large tables are columns: typed arrays of one length,
// in which a row's id is its index. Nothing here is ever changed.

import type { Comparison, Ranking } from "./comparison";
import type { System } from "./system";

export interface Report {
  /** scorch's version. */
  readonly version: string;
  /** What ran, or else the names of the inputs. */
  readonly title: string;
  /** One; or for a comparison two, the base and then the new. */
  readonly profiles: readonly [Profile] | readonly [Profile, Profile];
  /** The page's first choices, from the command line. */
  readonly view: { readonly by: MergeBy; readonly names: NameStyle; readonly sort: SortOrder };
  /** The filters that were applied before the report was written, as options: "--focus parse". */
  readonly filters: readonly string[];
  readonly comparison: Comparison | null;
  readonly system: System | null;
  /** Null unless more than two variants were compared. The members above are then of the second. */
  readonly ranking: Ranking | null;
  /** The third and later ones. `state/variant.ts` makes a report of each. */
  readonly variants: readonly Variant[];
}

export interface Variant extends Pick<Report, "title" | "comparison" | "system"> {
  /** Only its own: the base is the same for all. */
  readonly profiles: readonly [Profile];
}

export type MergeBy = "function" | "line" | "file" | "module";
export type NameStyle = "short" | "full";
export type SortOrder = "name" | "value" | "line" | "time";

/**
 * The sum of some inputs. To get the figures of `scorch top --by B --names N --metric M`:
 *
 * 1. Take each sample whose value of M isn't 0. `--time FROM:TO` keeps `FROM <= time < TO`, or
 *    if M `isElapsed`, the part of each value that lies in that range.
 * 2. Its path is the `roots` of its trace, and then `frames.name[B][N]` of each frame of that
 *    trace's stack, outermost first, leaving out NO_NAME. A path without any is `emptyStackName`.
 * 3. Add the value to `self` of the path's last name, and to `total` of each distinct name in it.
 *    A root and a frame are separate rows even if they have the same name.
 */
export interface Profile {
  /** The files that were summed. Each one's times count from its own start. */
  readonly inputs: readonly string[];
  /** The id of the last input's format, such as "perf-data". */
  readonly format: string;
  /** False if an input was cut short or damaged. */
  readonly isComplete: boolean;
  /** The spellings of frames and roots, files and modules, each once. `names[0]` is "". */
  readonly names: readonly string[];
  /** In `names`: "[no frames]". */
  readonly emptyStackName: number;
  readonly frames: Frames;
  readonly stacks: Stacks;
  /** Each distinct list of root frames, as ids in `names`, outermost first. The first is empty. */
  readonly roots: readonly (readonly number[])[];
  readonly traces: Traces;
  readonly labelSets: LabelSets;
  /** Empty only if there are no samples, as when only system metrics were recorded. */
  readonly metrics: readonly Metric[];
  /** In `metrics`. */
  readonly defaultMetric: number;
  readonly samples: Samples;
  readonly facts: readonly Fact[];
  readonly health: Health;
  /** Of the hot functions whose files were found. */
  readonly sources: readonly Source[];
}

/** In `names`: nothing known, or in `Frames.name`, a frame that is not shown. */
export const NO_NAME = 0;

/** The bits of `Frames.flags`, as in `src/profile/locations.h`. */
export const FrameFlag = {
  kernel: 1 << 0,
  inlined: 1 << 1,
  jit: 1 << 2,
  gc: 1 << 3,
  dispatch: 1 << 4,
  /** No function, but what the thread below it waits for. */
  wait: 1 << 7,
} as const;

/** Each distinct place in the code. An inlined call is a frame of its own. */
export interface Frames {
  readonly count: number;
  /**
   * In `names`. The spelling is also the identity: frames with the same name merge. When merging by
   * module, an inlined frame has NO_NAME, because its module is its caller's.
   */
  readonly name: Readonly<Record<MergeBy, Readonly<Record<NameStyle, Uint32Array>>>>;
  /** In `names`: the path of the source file, or NO_NAME. */
  readonly file: Uint32Array;
  /** 0 if unknown. */
  readonly line: Uint32Array;
  /** In `names`: the binary without its folder, or NO_NAME. */
  readonly module: Uint32Array;
  /** FrameFlag bits. */
  readonly flags: Uint8Array;
  /** 1 for the kernel, the C library and language runtimes: what is not the program's own. */
  readonly isRuntime: Uint8Array;
}

/** In `Stacks`: the one without frames. Its `parent` and `frame` mean nothing. */
export const EMPTY_STACK = 0;

/** A prefix tree, so that a stack is one number. A parent's id is always lower than its child's. */
export interface Stacks {
  readonly count: number;
  readonly parent: Uint32Array;
  /** In `Frames`: the innermost one. */
  readonly frame: Uint32Array;
}

/** Each distinct pair of a root and a stack, in order of root. */
export interface Traces {
  readonly count: number;
  /** In `roots`. */
  readonly root: Uint32Array;
  /** In `Stacks`. */
  readonly stack: Uint32Array;
}

/** What samples say besides their stacks: thread, process, CPU, or a profiler's own labels. */
export interface LabelSets {
  readonly count: number;
  /** "comm" (the thread's name), "pid", "tid", "cpu" and "state" are common to all formats. */
  readonly labels: readonly Label[];
}

/** In `Label.values`: the set lacks the label. */
export const NO_VALUE = 0;

export interface Label {
  readonly key: string;
  /** Each distinct one, as `--label` sees it. `values[0]` is "". */
  readonly values: readonly string[];
  /** By label set: in `values`, or NO_VALUE. */
  readonly value: Uint32Array;
}

export interface Metric {
  readonly name: string;
  /** "count", "nanoseconds", "bytes", or the input's own word. */
  readonly unit: string;
  /** In `metrics`: the one that counts this one's samples. */
  readonly counter: number | null;
  /** A value is time on the clock, which passes from its sample's time on, as a wait does. */
  readonly isElapsed: boolean;
  /** By sample. A value can be 0, negative or a fraction. */
  readonly values: Float64Array;
}

/** Those without a time come first, and the rest in order of time. */
export interface Samples {
  readonly count: number;
  /** In `Traces`. */
  readonly trace: Uint32Array;
  /** In `LabelSets`. */
  readonly labelSet: Uint32Array;
  /** 1 where the thread was off its CPU. Such a sample's time is when its wait began. */
  readonly isWaiting: Uint8Array;
  /** The first sample that has a time; `count` if none has. */
  readonly firstTimed: number;
  /** Nanoseconds from the start of the run, as `--time` counts them. NaN before `firstTimed`. */
  readonly timeNs: Float64Array;
  /** When the run ended, on that clock: after the last sample. 0 if no sample has a time. */
  readonly endNs: number;
  /** In `metrics`: the one that says for how many nanoseconds each sample stands. */
  readonly lengthMetric: number | null;
  /**
   * 0 if each event is kept. Otherwise there were too many, and like ones were summed into buckets
   * this long; a sample's time is then its bucket's start.
   */
  readonly bucketNs: number;
  /** How many events with a time there were before that. */
  readonly eventCount: number;
}

/** The keys are those of `src/profile/metadata.h`: "command", "wall-time" and so on. */
export type Fact =
  | { readonly key: string; readonly text: string }
  | { readonly key: string; readonly number: number; readonly unit: string };

export type Ailment = "lost" | "unnamed" | "broken";

/** As in `scorch info --json`. Shares are of all samples, from 0 to 1. */
export interface Health extends Readonly<Record<Ailment, number>> {
  readonly faults: readonly {
    readonly kind: Ailment;
    /** Its path; "" for none. */
    readonly module: string;
    readonly share: number;
    readonly remedy: string;
  }[];
}

/** The text of one function in one file. The lines' costs follow from `Frames.file` and `line`. */
export interface Source {
  /** In `names`, as in `frames.name.function.short`. */
  readonly function: number;
  /** In `names`, as in `frames.file`. */
  readonly file: number;
  /** Ascending. Long stretches without samples are left out. */
  readonly lines: readonly { readonly number: number; readonly text: string }[];
}
