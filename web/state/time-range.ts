// Time ranges as text, spelled as for `--time`: "1.5s:3s", ":200ms".

import type { Profile } from "../data/report";
import { memo } from "../engine/memo";
import type { TimeRange } from "../engine/query";
import { useAddress } from "./address";

const NANOSECONDS: Record<string, number> = {
  ns: 1,
  us: 1e3,
  µs: 1e3,
  ms: 1e6,
  s: 1e9,
  m: 60e9,
  min: 60e9,
  h: 3600e9,
};

function parseTime(text: string, ifEmpty: number): number {
  if (text.trim() === "") return ifEmpty;
  const match = /^\s*(\d+\.?\d*|\.\d+)\s*(ns|us|µs|ms|s|m|min|h)?\s*$/.exec(text);
  return match ? Math.round(Number(match[1]) * NANOSECONDS[match[2] ?? "s"]) : NaN;
}

/** null unless the text is a range that holds some of the time up to `endNs`, where it is cut. */
export function parseRange(text: string | null, endNs: number): TimeRange | null {
  const ends = text?.split(":");
  if (ends?.length !== 2) return null;
  const range = { from: parseTime(ends[0], 0), to: Math.min(parseTime(ends[1], endNs), endNs) };
  return range.from < range.to ? range : null;
}

export function printRange(range: TimeRange | null): string | null {
  const seconds = (ns: number) => `${(ns / 1e9).toFixed(9).replace(/\.?0+$/, "")}s`;
  return range && `${seconds(range.from)}:${seconds(range.to)}`;
}

const parseOnce = memo(parseRange);

/** A view's own range, besides the selection. */
export function useRange(key: string, profile: Profile): TimeRange | null {
  return parseOnce(useAddress().get(key), profile.samples.endNs);
}
