// What a comparison found. Amounts are per run, in the verdict's unit.

export interface Comparison {
  /** Exactly what `scorch compare --json` prints. */
  readonly verdict: Verdict;
}

export type Outcome = "slower" | "faster" | "mixed" | "unchanged" | "inconclusive";

export interface Verdict {
  readonly verdict: Outcome;
  readonly metric: string;
  readonly unit: string;
  readonly runs: { readonly base: number; readonly new: number };
}
