// What the reader has asked to see. Every view answers the same query.

import type { MergeBy, Metric, NameStyle, Profile } from "../data/report";
import type { Round } from "../data/system";

/** Nanoseconds from the start of the run: `from <= time < to`, as with `--time`. */
export interface TimeRange {
  readonly from: number;
  readonly to: number;
}

/** Keeps the samples whose label has one of these values. "" stands for lacking the label. */
export interface LabelFilter {
  readonly key: string;
  readonly values: readonly string[];
}

/** Some code, by its name in one way of merging and spelling. */
export interface Target {
  readonly by: MergeBy;
  readonly names: NameStyle;
  readonly name: string;
}

/** As the options of these names. */
export const TARGET_FILTERS = ["focus", "ignore", "hide"] as const;
export type TargetFilter = (typeof TARGET_FILTERS)[number];

/** A part that hasn't changed keeps its identity, which is what `memo` goes by. */
export interface Query extends Readonly<Record<TargetFilter, readonly Target[]>> {
  readonly profile: Profile;
  readonly metric: Metric;
  readonly time: TimeRange | null;
  readonly labels: readonly LabelFilter[];
  readonly by: MergeBy;
  readonly names: NameStyle;
}

export function hasSamples(profile: Profile): boolean {
  return profile.samples.count > 0;
}

export function hasTimes(profile: Profile): boolean {
  return profile.samples.firstTimed < profile.samples.count;
}

export function wholeRun(profile: Profile): TimeRange {
  return { from: 0, to: profile.samples.endNs };
}

/** The time of the system metrics, on the longer side. */
export function wholeRound({ runs }: Round): TimeRange {
  return { from: 0, to: Math.max(1, ...runs.map(({ slots }) => slots.endNs.at(-1) ?? 0)) };
}

export function lengthOf(range: TimeRange): number {
  return range.to - range.from;
}
