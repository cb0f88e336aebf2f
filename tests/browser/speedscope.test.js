// speedscope's own application loads what scorch writes. Its package has no importer apart from it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";

import { open, scorch, write } from "./harness.js";

const APP = resolve("node_modules/speedscope/dist/release/index.html");
const RECORDING = resolve("tests/fixtures/perf-script/dwarf-srcline.txt.gz");

/** Loads a file, and returns speedscope's export of it, which it makes from its own call trees. */
async function throughSpeedscope(content) {
  const page = await open(APP);
  await page.setInputFiles("input[type=file]", write("speedscope.json", content));
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Export").click(),
  ]);
  return JSON.parse(readFileSync(await download.path(), "utf8"));
}

/** The weight of each stack, under the name of its thread, spelled as by `fold`. */
function stacksOf(file) {
  const stacks = {};
  for (const profile of file.profiles) {
    const path = [profile.name.match(/"(.*)"/)[1].replaceAll(" ", "_")];
    let last = 0;
    for (const { type, frame, at } of profile.events) {
      const stack = path.join(";");
      if (path.length > 1 && at > last) stacks[stack] = (stacks[stack] ?? 0) + at - last;
      if (type === "O") path.push(file.shared.frames[frame].name);
      else path.pop();
      last = at;
    }
  }
  return stacks;
}

for (const [metric, type, unit] of [
  ["cpu", "evented", "nanoseconds"],
  ["samples", "sampled", "none"],
]) {
  test(`speedscope finds the same totals in ${type} profiles`, async () => {
    const written = scorch(["convert", RECORDING, "--metric", metric, "--to", "speedscope"]);
    assert.equal(JSON.parse(written).profiles[0].type, type);
    const file = await throughSpeedscope(written);
    assert.equal(file.profiles[0].unit, unit);
    const folded = scorch(["fold", RECORDING, "--metric", metric]).toString();
    const lines = [...folded.matchAll(/^(.*) (\d+)$/gm)];
    assert.deepEqual(stacksOf(file), Object.fromEntries(lines.map((m) => [m[1], Number(m[2])])));
  });
}
