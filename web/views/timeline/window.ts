// The part of the run that the timeline shows. Unlike the selection, it filters nothing.

import { useLayoutEffect, useRef, useState } from "preact/hooks";

import type { Profile } from "../../data/report";
import { clamp } from "../../engine/arrays";
import { type TimeRange, lengthOf, wholeRun } from "../../engine/query";
import { navigate } from "../../state/address";
import { printRange, useRange } from "../../state/time-range";

const SHORTEST_NS = 1000;
/** The address learns of a zoom or a pan only once it has stopped: browsers ration such changes. */
const SETTLING_MS = 150;

export interface TimeWindow {
  readonly range: TimeRange;
  readonly isWhole: boolean;
  /** A step for Back. */
  show(range: TimeRange): void;
  /** `around` is the part of the width that stays put. A factor above 1 shows more time. */
  zoom(factor: number, around?: number): void;
  /** By a part of the width. */
  pan(part: number): void;
}

export function useTimeWindow(profile: Profile): TimeWindow {
  const whole = wholeRun(profile);
  function fit(wanted: TimeRange): TimeRange {
    const length = Math.round(clamp(lengthOf(wanted), Math.min(SHORTEST_NS, whole.to), whole.to));
    const from = Math.round(clamp(wanted.from, 0, whole.to - length));
    return { from, to: from + length };
  }
  const isWhole = (range: TimeRange) => lengthOf(range) === whole.to;

  const [moving, setMoving] = useState<TimeRange | null>(null);
  const stored = useRange("window", profile);
  const latest = useRef(whole);
  latest.current = moving ?? fit(stored ?? whole);

  function store(range: TimeRange, mode: "push" | "gather"): void {
    navigate({ window: isWhole(range) ? null : printRange(range) }, mode);
    setMoving(null);
  }
  useLayoutEffect(() => {
    if (!moving) return undefined;
    const timer = setTimeout(() => store(moving, "gather"), SETTLING_MS);
    return () => clearTimeout(timer);
  }, [moving]);

  function move(from: number, length: number): void {
    latest.current = fit({ from, to: from + length });
    setMoving(latest.current);
  }
  return {
    range: latest.current,
    isWhole: isWhole(latest.current),
    show: (range) => store(fit(range), "push"),
    zoom(factor, around = 0.5) {
      const length = lengthOf(latest.current);
      const next = Math.max(SHORTEST_NS, length * factor);
      move(latest.current.from + (length - next) * around, next);
    },
    pan: (part) =>
      move(latest.current.from + part * lengthOf(latest.current), lengthOf(latest.current)),
  };
}
