// Leads from a wait for a lock to either of its threads, in the timeline.

import { LOCK_BLAME, LOCK_WAIT, type LockWait } from "../engine/locks";
import type { Changes } from "./address";
import { printRange } from "./time-range";

/** Filters are lifted, as they may hide that thread. The wait fills half of the window. */
function showThread(wait: LockWait, metric: string, thread: string): Changes {
  const margin = (wait.to - wait.from) / 2;
  const from = Math.round(Math.max(0, wait.from - margin));
  const window = printRange({ from, to: Math.round(wait.to + margin) });
  const filters = { label: null, focus: null, ignore: null, time: null };
  return { ...filters, view: "timeline", metric, lanes: null, lane: thread, window };
}

export const showHolder = (wait: LockWait) => showThread(wait, LOCK_BLAME, wait.holderThread);
export const showWaiter = (wait: LockWait) => showThread(wait, LOCK_WAIT, wait.waiterThread);
