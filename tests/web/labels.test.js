// Naming threads, and splitting samples by a label.
import assert from "node:assert/strict";
import { test } from "node:test";

import * as labels from "../../web/engine/labels";
import { profileOf, queryOf } from "./profile.js";

const profile = profileOf(
  [
    { labels: { cpu: "0", pid: "7", comm: "sh", tid: "7" } },
    { labels: { cpu: "1", pid: "7", comm: "server", tid: "7" } },
    { labels: { cpu: "1", pid: "7", comm: "worker", tid: "8" } },
    { labels: { cpu: "0", pid: "7", comm: "idler", tid: "9" }, value: 0 },
    { labels: { cpu: "0" } },
  ].map((sample, time) => ({ stack: "main", time, ...sample })),
);

const label = (key) => profile.labelSets.labels.find((other) => other.key === key);
const groups = (key, choices) =>
  labels.groupsOf(queryOf(profile, choices), label(key)).map(({ title, rows }) => [title, ...rows]);

test("the label most like a thread comes first", () => {
  const keys = labels.labelsOf(profile).map(({ key }) => key);
  assert.deepEqual(keys, ["tid", "comm", "pid", "cpu"]);
});

test("a thread goes by its last name, and a process by its main thread's", () => {
  const titles = (key) => labels.valueTitles(profile, label(key));
  assert.deepEqual(titles("tid"), ["no thread", "server (7)", "worker (8)", "idler (9)"]);
  assert.deepEqual(titles("pid"), ["no process", "server (7)"]);
});

test("a thread that adds nothing to a metric is not counted in it", () => {
  assert.equal(labels.threadCount(profile), 3);
  assert.equal(labels.threadCountIn(profile, profile.metrics[0]), 2);
});

test("a bare number is titled with its label", () => {
  assert.deepEqual(groups("cpu"), [
    ["CPU 0", 0, 4],
    ["CPU 1", 1, 2],
  ]);
});

test("groups ignore the time and their own filter, obey others, and keep what is selected", () => {
  const filters = [
    { key: "tid", values: ["8"] },
    { key: "cpu", values: ["0"] },
  ];
  assert.deepEqual(groups("tid", { labels: filters, time: { from: 1, to: 2 } }), [
    ["no thread", 4],
    ["server (7)", 0],
    ["worker (8)"],
  ]);
});
