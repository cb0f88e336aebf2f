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
  /** Likewise for each of the gate's `checks`. */
  readonly checks: readonly string[];
  /** What else the reader must know, a sentence or two each. */
  readonly remarks: readonly string[];
  /** The level of the changes' intervals, in percent. */
  readonly confidence: number;
  readonly totals: readonly Total[];
  /** One for each of the verdict's `heap`. */
  readonly heap: readonly (Omit<Total, "key"> & { readonly key: string })[];
  /** One for each of the verdict's `measures`. */
  readonly measures: readonly Omit<Total, "key">[];
  /** One for each of the verdict's `changes` or, if there are none, of its `untested`. */
  readonly causes: readonly Cause[];
  /** By cause: its name in each side's profile, as with a clone's suffix; "" if it isn't there. */
  readonly recordedNames: BySide<readonly string[]>;
  /** For each of the verdict's `moved`: the functions at its two ends, in `sources`. */
  readonly moves: readonly (readonly number[])[];
  readonly sources: readonly SourceDiff[];
  /** The same for each metric of allocations that has causes, but for the verdict's own. */
  readonly heapCauses: Readonly<Partial<Record<string, Pick<Comparison, "causes" | "sources">>>>;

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
  /** In `Comparison.sources`: the functions of its name, and those that call it on that way. */
  readonly sources: readonly number[];
  readonly callers: readonly number[];
}

export interface Costs {
  readonly self: number;
  readonly total: number;
}

/** A function's source on both sides, as in `scorch annotate --vs --json`. */
export interface SourceDiff extends BySide<
  (Costs & { readonly name: string; readonly file: string }) | null
> {
  readonly name: string;
  readonly source: "changed" | "same" | "unknown";
  readonly lines: readonly DiffRow[];
}

export interface DiffRow extends BySide<DiffLine | null> {
  readonly changed: boolean;
  readonly after_gap: boolean;
}

export interface DiffLine extends Costs {
  /** 0 for the cost that has no line. */
  readonly line: number;
  readonly text?: string;
}

/** Of more than two variants. They are numbered from 0, which is the base. */
export interface Ranking {
  /** What they are ranked by, such as "wall time". */
  readonly yardstick: string;
  readonly unit: string;
  readonly method: string;
  /** The best first. */
  readonly rows: readonly RankingRow[];
  readonly sweep: Sweep | null;
}

/** The yardstick's means, and the bounds of their difference. */
export interface Amounts extends BySide<number> {
  readonly ci: readonly [number | null, number | null];
}

/** The texts are those of the terminal's table, and "" where that has none. */
export interface RankingRow extends Amounts {
  readonly variant: number;
  readonly name: string;
  readonly command: string;
  readonly outcome: string;
  readonly gate: GateResult | "";
  readonly cause: string;
}

export interface Sweep {
  readonly parameter: string;
  readonly values: readonly string[];
  readonly curves: readonly {
    readonly name: string;
    /** `value` is in `values`. A command that doesn't use the parameter has one point, without. */
    readonly points: readonly { readonly variant: number; readonly value?: number }[];
  }[];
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

export interface HeapEstimate extends TotalEstimate {
  readonly unit: string;
  readonly changes: readonly Change[];
  readonly untested: readonly Change[];
}

export type GateResult = "pass" | "undecided" | "fail";

export interface GateCheck {
  readonly name: string;
  /** In percent. */
  readonly limit: number;
  readonly result: GateResult;
}

export interface Change extends Estimate {
  readonly kind: "self" | "inclusive" | "stack";
  readonly name: string;
  readonly via: string;
  /** The program's own function, if the change is in a library. */
  readonly caller?: string;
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
  readonly gate?: { readonly result: GateResult; readonly checks: readonly GateCheck[] };
  readonly total: TotalEstimate;
  readonly resources: Readonly<Partial<Record<Resource, TotalEstimate>>>;
  readonly measures: readonly Measure[];
  /** By metric, if the runs sampled allocations. */
  readonly heap?: Readonly<Record<string, HeapEstimate>>;
  /** Whether the total and the changes are scaled to the work of an average base run. */
  readonly same_work: boolean;
  readonly changes: readonly Change[];
  readonly untested: readonly Change[];
  /** One of these is there if functions were tested. */
  readonly details?: object;
  readonly hotelling?: object;
  readonly moved: readonly Move[];
}
