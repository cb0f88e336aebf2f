// Summing samples into steps of time.
import assert from "node:assert/strict";
import { test } from "node:test";

import { activityOf, spread } from "../../web/engine/activity";
import { allRows } from "../../web/engine/select";
import { profileOf } from "./profile.js";

/** Three steps of 100 ns. */
function activity(samples, options) {
  const profile = profileOf(
    samples.map((sample) => ({ stack: "main", ...sample })),
    options,
  );
  const { running, waiting } = activityOf(profile, profile.metrics[0], allRows(profile), 100, 3);
  return { running: [...running], waiting: [...waiting] };
}

test("an amount is shared by overlap, and what lies outside is dropped", () => {
  const bins = new Float64Array(4);
  spread(bins, 0.5, 2.5, 8);
  assert.deepEqual([...bins], [2, 4, 2, 0]);
  spread(bins, -2, 6, 80);
  assert.deepEqual([...bins], [12, 14, 12, 10]);
});

test("a sample counts in the step of its time, and one without a time in none", () => {
  const samples = [
    { value: 1 },
    { value: 2, time: 0 },
    { value: 4, time: 99 },
    { value: 8, time: 100, isWaiting: true },
    { value: 16, time: 300 },
  ];
  assert.deepEqual(activity(samples), { running: [6, 0, 16], waiting: [0, 8, 0] });
});

test("a long wait is shared among its steps, and a short sample is not", () => {
  const samples = [
    { value: 200, time: 50, isWaiting: true },
    { value: 8, time: 96 },
  ];
  assert.deepEqual(activity(samples, { unit: "nanoseconds", lengthMetric: 0 }), {
    running: [8, 0, 0],
    waiting: [50, 100, 50],
  });
});

test("a bucket of events is shared only if it is longer than a step", () => {
  const samples = [{ value: 8, time: 50 }];
  assert.deepEqual(activity(samples, { bucketNs: 100 }).running, [8, 0, 0]);
  assert.deepEqual(activity(samples, { bucketNs: 200 }).running, [2, 4, 2]);
});
