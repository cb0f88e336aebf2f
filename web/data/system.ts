// System metrics over time, on the samples' clock. `scorch system --json` has the same figures.

import type { Side } from "./comparison";

export interface System {
  /** The first input of each side that has system metrics, then the second, and so on, up to 20. */
  readonly rounds: readonly Round[];
  readonly findings: readonly Finding[];
  /** The settings in which a comparison's sides differ, with a value for each; "" if unset. */
  readonly differences: readonly Setting[];
  /** What the first run's machine is. */
  readonly machine: readonly Setting[];
}

export interface Round {
  /** One for each of the report's profiles. A side with fewer inputs has its last again. */
  readonly runs: readonly SystemRun[];
  /** Of all its runs, in the order to show them. */
  readonly measures: readonly Measure[];
}

export type Severity = "critical" | "warning" | "note";

export interface Finding {
  readonly rule: string;
  readonly severity: Severity;
  /** "" if it is about the only run, or about a difference between two. */
  readonly side: Side | "";
  /** In `rounds`: the first that shows it. */
  readonly round: number;
  readonly headline: string;
  readonly evidence: string;
  readonly advice: string;
  /** Of the measure or setting that it is about. */
  readonly collector: string;
  readonly name: string;
}

export interface Setting {
  readonly collector: string;
  readonly name: string;
  readonly values: readonly string[];
}

export interface SystemRun {
  /** In its profile's `inputs`. */
  readonly input: number;
  /** Above 1 if the run was long, and neighbouring ticks were joined. */
  readonly ticksPerSlot: number;
  readonly slots: Slots;
  readonly points: Points;
  readonly costs: readonly Cost[];
  readonly log: readonly LogEntry[];
}

/** Stretches of time, in order. One without a length holds the levels at the start. */
export interface Slots {
  readonly startNs: Float64Array;
  readonly endNs: Float64Array;
}

export interface Measure {
  readonly collector: string;
  readonly name: string;
  /** A metric's unit, or "percent", "count/s", "bytes/s", "cores" or "ratio". */
  readonly unit: string;
  readonly help: string;
  /** Which way is good. */
  readonly good: "low" | "high" | "neither";
  /** The whole machine first, and then the most used. */
  readonly instances: readonly Instance[];
}

export interface Instance {
  /**
   * "" for the whole machine, and "name/pid" for a process. One that both runs have is "name", or
   * "name/pid vs pid" if it has namesakes.
   */
  readonly name: string;
  /** By run; null where it lacks this one. */
  readonly series: readonly (Series | null)[];
}

export interface Series {
  /** Why this machine can't give it; else "". */
  readonly unavailable: string;
  /** Of all its ticks; null if it has no value. */
  readonly mean: number | null;
  readonly low: number | null;
  readonly high: number | null;
  /** Its rows in `Points`. */
  readonly first: number;
  readonly count: number;
}

/** A point holds from its slot until that of the series' next. Before the first is a gap. */
export interface Points {
  readonly slot: Uint32Array;
  /** NaN for a gap. */
  readonly mean: Float64Array;
  /** Of the slot's ticks. Empty unless ticks were joined. */
  readonly low: Float64Array;
  readonly high: Float64Array;
  /** What a slot counts for in a mean, such as its requests for a latency; 0 if by its length. */
  readonly weight: Float64Array;
}

export interface Cost {
  readonly collector: string;
  readonly phase: string;
  readonly calls: number;
  readonly failures: number;
  readonly total_ns: number;
  readonly max_ns: number;
}

export interface LogEntry {
  readonly timeNs: number;
  /** "" for the recorder itself. */
  readonly collector: string;
  readonly text: string;
}
