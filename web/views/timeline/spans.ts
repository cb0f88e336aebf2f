// Gives samples, which are moments, the stretches of time that they stand for.

import type { Profile } from "../../data/report";
import { lengthsOf } from "../../engine/activity";
import { filterIds, firstWhere } from "../../engine/arrays";
import { splitByThread } from "../../engine/labels";
import { memoEach } from "../../engine/memo";
import type { TimeRange } from "../../engine/query";
import type { Rows } from "../../engine/select";

/** One for each of some timed samples. They are in order, and never overlap. */
export interface Spans {
  readonly rows: Rows;
  readonly start: Float64Array;
  readonly end: Float64Array;
}

const GAPS_FOR_GUESS = 10_000;

/** The sampling period, judged by how soon like samples follow each other while a thread is busy. */
const guessPeriod = memoEach(({ samples, labelSets }: Profile): number => {
  const lastTime = new Float64Array(labelSets.count).fill(NaN);
  const gaps = [];
  for (let row = samples.firstTimed; row < samples.count && gaps.length < GAPS_FOR_GUESS; row++) {
    const gap = samples.timeNs[row] - lastTime[samples.labelSet[row]];
    if (gap > 0) gaps.push(gap);
    lastTime[samples.labelSet[row]] = samples.timeNs[row];
  }
  return gaps.sort((a, b) => a - b).at(gaps.length / 4) ?? samples.endNs / 1000;
});

/** Samples come a little late, and none comes in the first period after a wait. Both leave gaps. */
function closeGaps(
  { isWaiting }: Profile["samples"],
  { rows, start, end }: Spans,
  periodOf: (row: number) => number,
) {
  for (let i = 1; i < rows.length; i++) {
    const gap = start[i] - end[i - 1];
    const [before, after] = [rows[i - 1], rows[i]];
    if (!isWaiting[before] && gap <= periodOf(before) / 2) end[i - 1] = start[i];
    else if (isWaiting[before] && !isWaiting[after] && gap <= periodOf(after))
      start[i] = end[i - 1];
  }
}

/** CPU time that had no sample is placed by a guess. Within a wait, it must not cut that short. */
function withoutRunningInWaits(profile: Profile, rows: Rows): Rows {
  if (splitByThread(profile, rows).length > 1) return rows;
  const { timeNs, isWaiting } = profile.samples;
  const lengths = lengthsOf(profile);
  let waitEnd = 0;
  return filterIds(rows, (row) => {
    if (isWaiting[row]) waitEnd = timeNs[row] + lengths[row];
    return isWaiting[row] === 1 || timeNs[row] + lengths[row] >= waitEnd;
  });
}

function computeSpans(profile: Profile, allRows: Rows): Spans {
  const { timeNs, firstTimed, bucketNs } = profile.samples;
  const timed = allRows.subarray(firstWhere(0, allRows.length, (i) => allRows[i] >= firstTimed));
  const rows = withoutRunningInWaits(profile, timed);
  const lengths = lengthsOf(profile);
  const guess = bucketNs || guessPeriod(profile);
  const lengthOfRow = (row: number) => (lengths[row] > 0 ? lengths[row] : guess);
  const spans = { rows, start: new Float64Array(rows.length), end: new Float64Array(rows.length) };

  // Samples of one moment follow each other, and are squeezed if the next moment comes too soon.
  for (let first = 0, next = 0; first < rows.length; first = next) {
    let time = timeNs[rows[first]];
    let wanted = 0;
    for (; next < rows.length && timeNs[rows[next]] === time; next++)
      wanted += lengthOfRow(rows[next]);
    const squeeze = next < rows.length ? Math.min(1, (timeNs[rows[next]] - time) / wanted) : 1;
    for (let i = first; i < next; i++) {
      spans.start[i] = time;
      spans.end[i] = time += squeeze * lengthOfRow(rows[i]);
    }
  }
  // A trace's long events are exact, and the gaps after them are real.
  closeGaps(profile.samples, spans, (row) => Math.min(lengthOfRow(row), 2 * guess));
  return spans;
}

const spansByRows = memoEach((profile: Profile) =>
  memoEach((rows: Rows) => computeSpans(profile, rows)),
);

export function spansOf(profile: Profile, rows: Rows): Spans {
  return spansByRows(profile)(rows);
}

const spansByThread = memoEach((profile: Profile) =>
  memoEach((rows: Rows) => splitByThread(profile, rows).map((own) => spansOf(profile, own))),
);

/** A lane may hold several threads, whose samples overlap. So each has spans of its own. */
export function threadSpansOf(profile: Profile, rows: Rows): readonly Spans[] {
  return spansByThread(profile)(rows);
}

/** The time that they take together. */
export const timeIn = memoEach(({ start, end }: Spans) =>
  end.reduce((sum, time, i) => sum + time - start[i], 0),
);

/** Which spans reach into a range: from `first` up to `last`, which doesn't. */
export function spansWithin(
  { start, end }: Spans,
  range: TimeRange,
): { first: number; last: number } {
  return {
    first: firstWhere(0, end.length, (i) => end[i] > range.from),
    last: firstWhere(0, start.length, (i) => start[i] >= range.to),
  };
}
