// What a comparison found. Amounts are per run, in the verdict's unit.

export const SIDES = ["base", "new"] as const;
export type Side = (typeof SIDES)[number];
export type BySide<T> = Readonly<Record<Side, T>>;

export interface Comparison {
  /** Exactly what `scorch compare --json` prints. */
  readonly verdict: Verdict;
  /** The one sentence that says it all. */
  readonly headline: string;
  /** Why the gate gave its result; "" if there is none. */
  readonly gate: string;
  /** What else the reader must know, a sentence or two each. */
  readonly remarks: readonly string[];
  /** The level of the changes' intervals, in percent. */
  readonly confidence: number;
  readonly totals: readonly Total[];
  /** One for each of the verdict's `measures`. */
  readonly measures: readonly Omit<Total, "key">[];
  /** One for each of the verdict's `changes` or, if there are none, of its `untested`. */
  readonly causes: readonly Cause[];

  /** Spelled so that the two builds line up, and so not always as in the profiles. */
  readonly names: readonly string[];
  /** A prefix tree, as a profile's, but of `names`. */
  readonly stacks: {
    readonly count: number;
    readonly parent: Uint32Array;
    readonly name: Uint32Array;
  };
  /** By stack: the mean of a side's runs, for the samples that end there. */
  readonly base: Float64Array;
  readonly new: Float64Array;
  /** By stack: the place in `changes`, plus one, of the change that its last frame shows; or 0. */
  readonly change: Uint32Array;
}

export type Resource = "wall" | "cpu" | "peak_memory";

export interface Total {
  readonly key: Resource | "total";
  /** Why a tested change doesn't count, such as "within noise"; else "". */
  readonly doubt: string;
  readonly runs: BySide<readonly number[]>;
}

export interface Cause {
  readonly function: string;
  /** "its own code", "with what it calls" and so on. */
  readonly scope: string;
  /** The innermost frames of the way to it. */
  readonly path: string;
  /** The values that were tested: the machine's speed in each run may have been divided out. */
  readonly runs: BySide<readonly number[]>;
}

export type Outcome = "slower" | "faster" | "mixed" | "unchanged" | "inconclusive";

export interface Estimate extends BySide<number> {
  readonly delta: number;
  /** The bounds of `delta`; null where nothing was tested. */
  readonly ci: readonly [number | null, number | null];
  readonly p: number | null;
  readonly significant: boolean;
  readonly beyond_drift: boolean;
}

export interface TotalEstimate extends Estimate {
  /** How many runs were left out as outliers. */
  readonly outliers: BySide<number>;
}

/** A benchmark's result, or a number that the program printed. */
export interface Measure extends TotalEstimate {
  readonly name: string;
  readonly unit: string;
  readonly better: "lower" | "higher";
}

export type GateResult = "pass" | "undecided" | "fail";

export interface Change extends Estimate {
  readonly kind: "self" | "inclusive" | "stack";
  readonly name: string;
  readonly via: string;
}

export interface Move {
  readonly kind: "renamed" | "code" | "calls";
  readonly from: string;
  readonly to: string;
  readonly delta: number;
}

/** docs/reference/json.md describes the keys. */
export interface Verdict {
  readonly verdict: Outcome;
  readonly method: string;
  readonly alpha: number;
  readonly metric: string;
  readonly unit: string;
  readonly runs: BySide<number>;
  readonly commands?: BySide<string>;
  readonly interleaved: boolean;
  readonly paired: boolean;
  readonly normalized: boolean;
  readonly gate?: { readonly result: GateResult };
  readonly total: TotalEstimate;
  readonly resources: Readonly<Partial<Record<Resource, TotalEstimate>>>;
  readonly measures: readonly Measure[];
  /** Whether the total and the changes are scaled to the work of an average base run. */
  readonly same_work: boolean;
  readonly changes: readonly Change[];
  readonly untested: readonly Change[];
  /** One of these is there if functions were tested. */
  readonly details?: object;
  readonly hotelling?: object;
  readonly moved: readonly Move[];
}
