// System metrics over time, on the samples' clock.

export interface System {
  readonly findings: readonly Finding[];
}

export interface Finding {
  readonly rule: string;
  readonly severity: string;
  readonly message: string;
}
