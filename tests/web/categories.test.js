// Sorting frames into the categories that get colours.
import assert from "node:assert/strict";
import { test } from "node:test";

import { FrameFlag } from "../../web/data/report";
import { bestColourBy, categoriesOf, kindsOf } from "../../web/engine/categories";
import { profileOf } from "./profile.js";

/** A sample for each function, and each heavier than the one before. */
function profileIn(code) {
  const samples = Object.keys(code).map((stack, index) => ({ stack, value: index + 1 }));
  return profileOf(samples, { code });
}

function titlesOf(profile, by) {
  const { titles, category } = categoriesOf(profile, by);
  return Array.from(category, (id) => titles[id]);
}

const inOwnModules = (names) =>
  Object.fromEntries([...names].map((n) => [n, { module: `lib${n}` }]));

test("the seven heaviest modules get colours", () => {
  const profile = profileIn(inOwnModules("abcdefghi"));
  const coloured = [..."cdefghi"].map((name) => `lib${name}`);
  assert.deepEqual(titlesOf(profile, "module"), ["other", "other", ...coloured]);
  assert.equal(categoriesOf(profile, "module").titles[0], "libi");
});

test("a package comes from the name, or else from the file's folder", () => {
  const profile = profileIn({
    "std::sort": {},
    "java.util.HashMap.get": {},
    "net/http.Get": {},
    "parse.part.0": { file: "src/json/parse.c" },
    main: {},
  });
  assert.deepEqual(titlesOf(profile, "package"), ["std", "java.util", "net/http", "json", "other"]);
});

test("the kernel outranks inlining, and a wait is no code", () => {
  const { kernel, inlined, jit, wait } = FrameFlag;
  const profile = profileIn({
    plain: {},
    copy: { flags: kernel | inlined },
    loop: { flags: inlined | jit },
    "[sleeping]": { flags: wait },
  });
  assert.deepEqual(titlesOf(profile, "kind"), ["ordinary code", "kernel", "JIT", "waiting"]);
  assert.deepEqual(kindsOf(kernel | inlined), ["kernel", "inlined"]);
});

test("the first colouring is one that tells the frames apart", () => {
  assert.equal(bestColourBy(profileIn(inOwnModules("abc"))), "module");
  assert.equal(bestColourBy(profileIn({ "a::f": {}, "b::g": {} })), "package");
  assert.equal(bestColourBy(profileIn({ "a::f": {}, "b::g": { flags: FrameFlag.jit } })), "kind");
  assert.equal(bestColourBy(profileIn(inOwnModules("ab"))), "kind");
});
