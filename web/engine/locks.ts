// Who made whom wait. `src/profile/locks.h` says how a profile tells that.

import type { Metric, Profile } from "../data/report";
import type { Query, TimeRange } from "./query";
import { selectedMetric, selectedRows } from "./select";

export const LOCK_WAIT = "lock-wait";
export const LOCK_BLAME = "lock-blame";

export function lockMetric(profile: Profile, name: string): Metric | undefined {
  return profile.metrics.find((metric) => metric.name === name);
}

/** "" if the sample lacks the label. */
function labelOf({ labelSets, samples }: Profile, row: number, key: string): string {
  const label = labelSets.labels.find((other) => other.key === key);
  return label ? label.values[label.value[samples.labelSet[row]]] : "";
}

/** The part of one wait that one holder caused. */
export interface LockWait extends TimeRange {
  readonly lock: string;
  /** Functions. */
  readonly holder: string;
  readonly waiter: string;
  /** "" if the holder is unknown. */
  readonly holderThread: string;
  readonly waiterThread: string;
}

/** From either of its two samples. */
function lockWaitOf(profile: Profile, metric: Metric, row: number): LockWait {
  const label = (key: string) => labelOf(profile, row, key);
  const from = profile.samples.timeNs[row];
  const isWaiters = metric.name === LOCK_WAIT;
  return {
    from,
    to: from + metric.values[row],
    lock: label("lock"),
    holder: label("holder"),
    waiter: label("waiter"),
    holderThread: label(isWaiters ? "holder-tid" : "tid"),
    waiterThread: label(isWaiters ? "tid" : "waiter-tid"),
  };
}

/** The wait for a lock that the thread of a sample was in at some time of a range. */
export function lockWaitAt(profile: Profile, row: number, range: TimeRange): LockWait | null {
  const waits = lockMetric(profile, LOCK_WAIT);
  const tid = profile.labelSets.labels.find(({ key }) => key === "tid");
  if (!waits || !tid) return null;
  const { timeNs, labelSet, firstTimed, count } = profile.samples;
  const thread = tid.value[labelSet[row]];
  for (let other = firstTimed; other < count && timeNs[other] < range.to; other++) {
    const length = waits.values[other];
    if (length > 0 && timeNs[other] + length > range.from && tid.value[labelSet[other]] === thread)
      return lockWaitOf(profile, waits, other);
  }
  return null;
}

/** The wait that a sample of "lock-blame" stands for. */
export function causedWait(profile: Profile, row: number): LockWait | null {
  const blame = lockMetric(profile, LOCK_BLAME);
  return blame && blame.values[row] > 0 ? lockWaitOf(profile, blame, row) : null;
}

export interface Contention {
  /** The longest of the waits that have its lock and its two functions. */
  longest: LockWait;
  timeNs: number;
}

/** As in `scorch top`: the selection applies to the holders under "lock-blame", else the waiters. */
export function contentionOf(asked: Query): Contention[] {
  const { profile } = asked;
  const metric = asked.metric.name === LOCK_BLAME ? asked.metric : lockMetric(profile, LOCK_WAIT);
  if (!metric) return [];
  const query = { ...asked, metric };
  const { values } = selectedMetric(query);
  const sums = new Map<string, Contention>();
  for (const row of selectedRows(query)) {
    const wait = lockWaitOf(profile, metric, row);
    const key = JSON.stringify([wait.lock, wait.holder, wait.waiter]);
    const sum = sums.get(key) ?? { longest: wait, timeNs: 0 };
    if (wait.to - wait.from > sum.longest.to - sum.longest.from) sum.longest = wait;
    sum.timeNs += values[row];
    sums.set(key, sum);
  }
  return [...sums.values()].sort((a, b) => b.timeNs - a.timeNs);
}
