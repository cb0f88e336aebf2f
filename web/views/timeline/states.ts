// What a thread is doing: running, or one of the kinds of waiting.

import type { Metric, Profile } from "../../data/report";
import { mix } from "../../design/colour";
import type { Palette } from "../../design/theme";
import { LOCK_BLAME, LOCK_WAIT, lockMetric } from "../../engine/locks";
import { memo, memoEach } from "../../engine/memo";

/** `word` is the value of the label "state". The last stands for any other. */
export const STATES = [
  { word: "running", title: "running" },
  { word: "runnable", title: "waiting for a CPU" },
  { word: "lock", title: "waiting for a lock" },
  { word: "io", title: "waiting for I/O" },
  { word: "sleep", title: "sleeping" },
  { word: "blame", title: "holding a lock that others wait for" },
  { word: "", title: "waiting" },
] as const;

export const RUNNING = 0;
const LOCK = STATES.findIndex(({ word }) => word === "lock");
const BLAME = STATES.findIndex(({ word }) => word === "blame");
const OTHER_WAIT = STATES.length - 1;

/** By sample: its place in STATES. */
export const statesOf = memoEach((profile: Profile): Uint8Array => {
  const { samples, labelSets } = profile;
  const [waits, blame] = [LOCK_WAIT, LOCK_BLAME].map((name) => lockMetric(profile, name));
  const label = labelSets.labels.find(({ key }) => key === "state");
  const ofValue = label?.values.map((value) => {
    const state = STATES.findIndex(({ word }) => word === value);
    return state > RUNNING ? state : OTHER_WAIT;
  });
  return samples.isWaiting.map((isWaiting, row) => {
    if (waits?.values[row]) return LOCK;
    if (blame?.values[row]) return BLAME;
    if (!isWaiting) return RUNNING;
    return label && ofValue ? ofValue[label.value[samples.labelSet[row]]] : OTHER_WAIT;
  });
});

/** Those that lanes can show: under a metric such as "cpu", waits have no value. */
export const statesFound = memo((profile: Profile, metric: Metric) => {
  const found = new Set<number>();
  statesOf(profile).forEach((state, row) => metric.values[row] !== 0 && found.add(state));
  return [...found].sort();
});

/** By state. Waiting is much fainter than running, so that telling them apart needs no hue. */
export const stateColours = memo(({ running, waiting, fills, page, theme }: Palette): string[] => {
  const [, blue, yellow, green, pink] = fills.map((fill) =>
    mix(fill, page, theme === "dark" ? 0.62 : 0.35),
  );
  return [running, yellow, blue, green, pink, fills[1], waiting];
});
