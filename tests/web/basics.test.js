// The engine's small tools: columns, text and remembered results.
import assert from "node:assert/strict";
import { test } from "node:test";

import { firstWhere, groupBy } from "../../web/engine/arrays";
import { memo, memoEach } from "../../web/engine/memo";
import { compareNaturally, hashText, matcherOf } from "../../web/engine/text";

test("a search finds the first index that passes, or the end", () => {
  const items = [1, 3, 3, 5];
  const places = [0, 3, 4, 6].map((least) => firstWhere(0, 4, (index) => items[index] >= least));
  assert.deepEqual(places, [0, 1, 3, 4]);
});

test("groups keep their order", () => {
  const itemsOf = groupBy(Uint32Array.of(8, 3, 2, 6, 5), 3, (item) => item % 3);
  assert.deepEqual([[...itemsOf(0)], [...itemsOf(1)], [...itemsOf(2)]], [[3, 6], [], [8, 2, 5]]);
});

test("the three calls last used are remembered", () => {
  let computed = "";
  const remembered = memo((letter) => (computed += letter));
  for (const letter of "abcadab") remembered(letter);
  assert.equal(computed, "abcdb");
});

test("arguments are the same only by identity", () => {
  for (const remember of [memo, memoEach]) {
    let count = 0;
    const [remembered, key] = [remember(() => ++count), []];
    assert.deepEqual([remembered(key), remembered([]), remembered(key)], [1, 2, 1]);
  }
});

test("numbers in names sort by value", () => {
  assert.deepEqual(["w-10", "w-2", "v-30"].sort(compareNaturally), ["v-30", "w-2", "w-10"]);
});

test("the hash is FNV-1a", () => {
  assert.deepEqual(["", "a", "foobar"].map(hashText), [0x811c9dc5, 0xe40c292c, 0xbf9cf968]);
});

for (const [search, expected] of [
  ["parse", ["parse", "reParse"]],
  ["Parse", ["reParse"]],
  ["^parse|int", ["parse", "f(int)"]],
  ["operator[]", ["operator[]"]],
  ["f(", ["f(int)"]],
]) {
  test(`a search for ${search}`, () => {
    const names = ["parse", "reParse", "operator[]", "f(int)"];
    assert.deepEqual(names.filter(matcherOf(search)), expected);
  });
}
