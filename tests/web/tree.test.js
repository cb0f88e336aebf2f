// Building and walking prefix trees.
import assert from "node:assert/strict";
import { test } from "node:test";

import * as tree from "../../web/engine/tree";
import { TreeBuilder } from "../../web/engine/tree-builder";
import { Random } from "./random.js";

// 0 ─┬─ 1 ─┬─ 3 ── 5
//    │     └─ 6
//    └─ 2 ─── 4
const parent = Uint32Array.of(0, 0, 0, 1, 2, 3, 1);
const self = Float64Array.of(0, 1, 2, 4, 8, 16, 32);
const sorted = (nodes) => [...nodes].sort();

test("sums and depths", () => {
  assert.deepEqual([...tree.sumSubtrees(parent, self)], [63, 53, 10, 20, 8, 16, 32]);
  assert.deepEqual([...tree.depthsOf(parent)], [0, 1, 1, 2, 2, 3, 2]);
});

test("children and subtrees", () => {
  assert.deepEqual(sorted(tree.childrenOf(parent, 1)), [3, 6]);
  assert.deepEqual(tree.childrenOf(parent, 4), []);
  assert.deepEqual(sorted(tree.subtreeOf(parent, 1)), [1, 3, 5, 6]);
  assert.deepEqual([...parent.keys()].filter(tree.subtreeTest(parent, 2)), [2, 4]);
});

test("marks spread down", () => {
  const third = () => Uint8Array.of(0, 0, 0, 1, 0, 0, 0);
  assert.deepEqual([...tree.markDescendants(parent, third())], [0, 0, 0, 1, 0, 1, 0]);
});

test("a name is found once in a stack, and only where it has a value", () => {
  const named = { parent, name: Uint32Array.of(1, 0, 0, 1, 1, 1, 0), names: ["a", "b"] };
  const total = tree.sumSubtrees(parent, Float64Array.of(0, 1, 2, 4, 0, 8, 16));
  const finds = tree.findNames(named, total, Uint8Array.of(0, 1));
  assert.equal(finds.total, 12);
  assert.deepEqual([...parent.keys()].filter(finds.has), [3, 4, 5]);
  assert.deepEqual([...parent.keys()].filter(finds.holds), [0, 1, 3, 5]);
});

test("a key's total counts a node below another of that key once", () => {
  const keys = [tree.NO_KEY, 0, tree.NO_KEY, 1, 0, 0, 1];
  const values = { self, total: tree.sumSubtrees(parent, self) };
  const sums = tree.sumByKey(parent, values, 2, (node) => keys[node]);
  assert.deepEqual([...sums.self], [1 + 8 + 16, 4 + 32]);
  assert.deepEqual([...sums.total], [53 + 8, 20 + 32]);
});

test("a chain of 200,000 nodes needs no recursion", () => {
  const chain = Uint32Array.from({ length: 200_000 }, (_, node) => Math.max(0, node - 1));
  const ones = new Float64Array(chain.length).fill(1);
  const values = { self: ones, total: tree.sumSubtrees(chain, ones) };
  assert.deepEqual([...tree.sumByKey(chain, values, 1, () => 0).total], [199_999]);
});

test("the builder agrees with a Map while it grows, and keeps the heaviest detail", () => {
  const random = new Random(2);
  const weights = Float64Array.of(5, 9, 1);
  const builder = new TreeBuilder(2, () => weights);
  const ids = new Map();
  const expected = { parent: [0], key: [0], detail: [0] };
  for (let stack = 0; stack < 5000; stack++) {
    let node = tree.ROOT;
    for (const key of random.list(7, () => random.below(6))) {
      const [place, detail] = [`${node};${key}`, random.below(3)];
      if (!ids.has(place)) {
        ids.set(place, ids.size + 1);
        expected.parent.push(node);
        expected.key.push(key);
        expected.detail.push(detail);
      }
      node = builder.child(node, key, detail);
      assert.equal(node, ids.get(place));
      if (weights[detail] > weights[expected.detail[node]]) expected.detail[node] = detail;
    }
  }
  const branches = expected.parent.filter((above, node) => above !== node - 1);
  assert.ok(branches.length > 1024, "the hash table never had to grow");
  for (const [name, column] of Object.entries(builder.finish())) {
    assert.deepEqual([...column], expected[name], name);
  }
});
