// Random profiles and queries, against the rules of web/data/report.ts done a sample at a time.
import assert from "node:assert/strict";
import { test } from "node:test";

import { functionCosts, neighboursOf } from "../../web/engine/functions";
import { pathsOf, weightsOf } from "../../web/engine/paths";
import { selectedTotal } from "../../web/engine/select";
import { frameName, parseFrame, profileOf, queryOf } from "./profile.js";
import { Random } from "./random.js";

const CODE = {
  a: { module: "app", file: "a.c" },
  b: { module: "app", file: "b.c" },
  c: { module: "lib", file: "b.c" },
  d: { module: "lib", file: "d.c" },
  e: { module: "", file: "" },
};
const TARGETS = [
  ...[..."abcde", "thread"].map((name) => ({ by: "function", names: "short", name })),
  { by: "module", names: "short", name: "lib" },
  { by: "file", names: "short", name: "b.c" },
];

/** Half of the profiles have no roots, lines or empty stacks, which lets the engine skip merging. */
function randomSamples(random) {
  const isPlain = random.below(2) === 0;
  const frame = () => random.pick("abcde") + (isPlain ? "" : random.pick(["", ":1", ":2"]));
  return random.list(40, (index) => ({
    stack: [...(isPlain ? [frame()] : []), ...random.list(6, frame)].join(";"),
    root: isPlain ? undefined : random.pick([undefined, "thread", "a"]),
    value: random.below(10),
    time: index >> 1,
    labels: index === 0 ? { tid: "1" } : random.pick([{}, { tid: "1" }, { tid: "2" }]),
  }));
}

function randomChoices(random) {
  const sometimes = (make, usual) => (random.below(3) === 0 ? make() : usual);
  const targets = () => sometimes(() => random.list(2, () => random.pick(TARGETS)), []);
  const from = random.below(10);
  const values = random.list(2, () => random.pick(["", "1", "2"]));
  return {
    by: random.pick(["function", "line", "file", "module"]),
    time: sometimes(() => ({ from, to: from + random.below(15) }), null),
    labels: sometimes(() => [{ key: "tid", values }], []),
    focus: targets(),
    ignore: targets(),
    hide: targets(),
  };
}

const rowName = (name, isRoot) => (isRoot ? `root ${name}` : name);

/** The path and the value of each sample that the query keeps. */
function naivePaths(samples, query) {
  return samples.flatMap(({ stack, root, value, time, labels }) => {
    const steps = stack ? stack.split(";").map((text) => parseFrame(text, CODE)) : [];
    if (root) steps.unshift({ name: root, isRoot: true });
    const matches = (step, target) => frameName(step, target.by) === target.name;
    const holds = (target) => steps.some((step) => matches(step, target));
    const isKept =
      value !== 0 &&
      (!query.time || (query.time.from <= time && time < query.time.to)) &&
      query.labels.every(({ key, values }) => values.includes(labels[key] ?? "")) &&
      query.focus.every(holds) &&
      !query.ignore.some(holds);
    const path = steps
      .filter((step) => !query.hide.some((target) => matches(step, target)))
      .map((step) => (step.isRoot ? rowName(step.name, true) : frameName(step, query.by)))
      .filter(Boolean);
    return isKept ? [{ path: path.length > 0 ? path : ["[no frames]"], value }] : [];
  });
}

/** `rowAt` gives the row, if any, that a place in a path counts for. */
function naiveCosts(paths, rowAt) {
  const costs = {};
  for (const { path, value } of paths) {
    const rows = path.map((_, place) => rowAt(path, place));
    for (const row of new Set(rows.filter(Boolean))) {
      costs[row] ??= { self: 0, total: 0 };
      costs[row].total += value;
      if (row === rows.at(-1)) costs[row].self += value;
    }
  }
  return costs;
}

function byName(costs) {
  const rows = costs.map(({ name, isRoot, self, total }) => [
    rowName(name, isRoot),
    { self, total },
  ]);
  assert.equal(new Map(rows).size, rows.length);
  return Object.fromEntries(rows);
}

/** Asks each profile several queries, so that a wrongly remembered answer would show. */
function forRandomQueries(check) {
  const random = new Random(1);
  let keptCount = 0;
  for (let round = 0; round < 200; round++) {
    const samples = randomSamples(random);
    const profile = profileOf(samples, { code: CODE });
    let query = queryOf(profile);
    for (const [key, choice] of Object.entries(randomChoices(random))) {
      query = { ...query, [key]: choice };
      const paths = naivePaths(samples, query);
      keptCount += paths.length;
      check(query, paths, `round ${round}, after choosing "${key}"`);
    }
  }
  assert.ok(keptCount > 10_000, `the queries kept only ${keptCount} samples`);
}

test("the total is that of the samples kept", () => {
  forRandomQueries((query, paths, where) => {
    const total = paths.reduce((sum, { value }) => sum + value, 0);
    assert.equal(selectedTotal(query), total, where);
  });
});

test("the tree has one node for each path, with that path's value", () => {
  forRandomQueries((query, paths, where) => {
    const { parent, key, name, names } = pathsOf(query);
    const { self } = weightsOf(query);
    const [spelled, values] = [[""], {}];
    for (let node = 1; node < parent.length; node++) {
      spelled[node] = `${spelled[parent[node]]};${rowName(names[name[node]], key[node] & 1)}`;
      if (self[node] !== 0) values[spelled[node]] = self[node];
    }
    const expected = {};
    for (const { path, value } of paths) {
      const text = `;${path.join(";")}`;
      expected[text] = (expected[text] ?? 0) + value;
    }
    assert.equal(new Set(spelled).size, parent.length, where);
    assert.deepEqual(values, expected, where);
  });
});

test("functions, callers and callees have the costs of their samples", () => {
  forRandomQueries((query, paths, where) => {
    const expect = (costs, rowAt) =>
      assert.deepEqual(byName(costs), naiveCosts(paths, rowAt), where);
    expect(functionCosts(query), (path, place) => path[place]);
    for (const cost of functionCosts(query).slice(0, 3)) {
      const wanted = rowName(cost.name, cost.isRoot);
      const { callers, callees } = neighboursOf(query, cost);
      expect(callers, (path, place) => path[place] === wanted && path[place - 1]);
      expect(callees, (path, place) => path[place - 1] === wanted && path[place]);
    }
  });
});
