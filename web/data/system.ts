// System metrics over time, on the samples' clock. `scorch system --json` has the same figures.

export interface System {
  /** One for each of the report's profiles. Of several inputs, it is the first that has any. */
  readonly runs: readonly SystemRun[];
  /** The worst first. */
  readonly findings: readonly Finding[];
  /** What the machine is, and for a comparison each setting that differs. */
  readonly settings: readonly Setting[];
}

export interface Finding {
  readonly rule: string;
  readonly severity: string;
  readonly message: string;
  readonly advice: string;
}

export interface Setting {
  readonly collector: string;
  readonly name: string;
  /** By run; null where it lacks the setting. */
  readonly values: readonly (string | null)[];
  readonly differs: boolean;
}

export interface SystemRun {
  /** In its profile's `inputs`. */
  readonly input: number;
  /** Above 1 if the run was long, and neighbouring ticks were joined. */
  readonly ticksPerSlot: number;
  readonly slots: Slots;
  readonly measures: readonly Measure[];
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
  readonly series: readonly Series[];
}

export interface Series {
  /** "" for the whole machine, and "name/pid" for a process. */
  readonly instance: string;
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
