// Selections, functions, callers and lines of one small profile, worked out by hand.
import assert from "node:assert/strict";
import { test } from "node:test";

import { functionCosts, neighboursOf } from "../../web/engine/functions";
import { lineCosts } from "../../web/engine/lines";
import { NO_FRAME, pathsOf, targetOf } from "../../web/engine/paths";
import { selectedRows, selectedTotal } from "../../web/engine/select";
import { functions, profileOf, queryOf } from "./profile.js";

const app = { module: "app", file: "app.c" };
const libc = { module: "libc", file: "libc.c" };
const source = [10, 11, 12].map((number) => ({ number, text: `line ${number}` }));

// Each value is a power of two, so a sum says which samples went into it.
const profile = profileOf(
  [
    { time: 0, value: 1, labels: { tid: "7" }, stack: "main:1;load:5;read" },
    { time: 10, value: 2, labels: { tid: "7" }, stack: "main:2;walk:11;walk:11;walk:12;read" },
    { time: 20, value: 4, labels: { tid: "8" }, stack: "main:2;walk:13;hash" },
    { time: 20, value: 0, labels: { tid: "8" }, stack: "main:2;unused" },
    { time: 30, value: 8, stack: "main:2;walk:12" },
  ],
  {
    code: { main: app, load: app, walk: app, unused: app, read: libc, hash: libc },
    sources: [{ name: "walk", file: "app.c", lines: source }],
  },
);

const query = (choices) => queryOf(profile, choices);
const rows = (costs) => costs.map(({ name, self, total }) => `${name} ${self} ${total}`);
const costOf = (asked, name) => functionCosts(asked).find((cost) => cost.name === name);

test("functions are ranked by their own cost, and recursion counts once", () => {
  const expected = ["walk 8 14", "hash 4 4", "read 3 3", "main 0 15", "load 0 1"];
  assert.deepEqual(rows(functionCosts(query())), expected);
});

test("frames merge by module", () => {
  assert.deepEqual(rows(functionCosts(query({ by: "module" }))), ["app 8 15", "libc 7 7"]);
});

test("a hidden function's own cost goes to its caller", () => {
  const costs = functionCosts(query({ hide: functions("walk", "read") }));
  assert.deepEqual(rows(costs), ["main 10 15", "hash 4 4", "load 1 1"]);
});

test("a stack with nothing left to show keeps its cost", () => {
  const costs = functionCosts(query({ hide: [{ by: "module", names: "short", name: "app" }] }));
  assert.deepEqual(rows(costs), ["[no frames] 8 8", "hash 4 4", "read 3 3"]);
});

test("a sample without a value is never selected", () => {
  assert.deepEqual([...selectedRows(query())], [0, 1, 2, 4]);
});

for (const [title, choices, total] of [
  ["a time range holds its start and not its end", { time: { from: 10, to: 30 } }, 2 + 4],
  ["each focus must hold", { focus: functions("walk", "read") }, 2],
  ["any ignored function drops a sample", { ignore: functions("load", "hash") }, 2 + 8],
  [
    "a module can be the focus",
    { focus: [{ by: "module", names: "short", name: "libc" }] },
    1 + 2 + 4,
  ],
  ["a focus on an unknown name keeps nothing", { focus: functions("absent") }, 0],
  ["a hidden function can be the focus", { focus: functions("load"), hide: functions("load") }, 1],
  ['"" selects what lacks a label', { labels: [{ key: "tid", values: ["8", ""] }] }, 4 + 8],
  ["an unknown label keeps nothing", { labels: [{ key: "cpu", values: ["0"] }] }, 0],
]) {
  test(title, () => assert.equal(selectedTotal(query(choices)), total));
}

test("callers and callees count a recursive call once", () => {
  const { callers, callees } = neighboursOf(query(), costOf(query(), "walk"));
  assert.deepEqual(rows(callers), ["main 8 14", "walk 0 2"]);
  assert.deepEqual(rows(callees), ["hash 4 4", "read 2 2", "walk 0 2"]);
  assert.deepEqual(neighboursOf(query(), costOf(query(), "main")).callers, []);
});

test("lines come in order, with their text where the report has it", () => {
  const lines = (asked) =>
    lineCosts(asked, costOf(asked, "walk")).map((l) => [l.number, l.text, l.self, l.total]);
  assert.deepEqual(lines(query()), [
    [10, "line 10", 0, 0],
    [11, "line 11", 0, 2],
    [12, "line 12", 8, 10],
    [13, null, 0, 4],
  ]);
  assert.deepEqual(lines(query({ hide: functions("read") }))[2], [12, "line 12", 10, 10]);
});

test("a filter on a line names that line", () => {
  const asked = query({ by: "line" });
  const { frame, name } = costOf(asked, "walk:12");
  assert.deepEqual(targetOf(asked, frame, name), { by: "line", names: "short", name: "walk:12" });
});

test("a thread and a function of one name are separate rows", () => {
  const threads = profileOf([
    { root: "main", stack: "main", value: 1 },
    { root: "worker", stack: "main", value: 2 },
  ]);
  const costs = functionCosts(queryOf(threads));
  assert.deepEqual(rows(costs), ["main 3 3", "worker 0 2", "main 0 1"]);
  assert.deepEqual([costs[0].isRoot, costs[2].isRoot, costs[2].frame], [false, true, NO_FRAME]);
});

test("a new selection keeps the tree, so that only the sums are made again", () => {
  const whole = query();
  assert.equal(pathsOf({ ...whole, time: { from: 0, to: 5 } }), pathsOf(whole));
});
