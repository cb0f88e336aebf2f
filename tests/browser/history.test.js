import assert from "node:assert/strict";
import { test } from "node:test";

import { open, scorch, write } from "./harness.js";

const NAME = "<b>draw</b>";

function history() {
  const store = `${write("txt", "")}.db`;
  for (let commit = 0; commit < 10; commit++) {
    const runs = [0, 1].map((run) =>
      write(
        "folded",
        `main;parse ${4000 + run + commit}\nmain;${NAME} ${commit < 6 ? 1e3 : 2e3}\n`,
      ),
    );
    const tags = ["--tag", `commit=c${commit}`, "--date", `2026-03-1${commit}`];
    scorch(["store", "add", "--store", store, ...tags, ...runs]);
  }
  const path = write("html", "");
  scorch(["history", "--store", store, "-o", path]);
  return path;
}

test("each run is a dot, and a step opens its flame graph", async () => {
  const page = await open(history());
  const chart = page.locator("figure").first();
  const dots = await chart
    .locator("circle")
    .evaluateAll((all) => all.map((dot) => dot.getBoundingClientRect()));
  const step = await chart.locator("a.event rect").boundingBox();
  assert.equal(dots.length, 20);
  assert.equal(dots.filter((dot) => dot.x < step.x).length, 12);
  assert.ok(dots[12].y < dots[11].y - 50);
  assert.equal(await page.locator("iframe").count(), 0);

  await chart.locator("a.event rect").click();
  assert.match(await page.innerText("#event-1"), /Worse at c6[^]*1\. <b>draw<\/b>: \+/);
  const graph = page.frameLocator("#event-1 iframe");
  await graph.locator("#hint:not(.hide)").waitFor();
  await graph.locator("#frames > g", { hasText: NAME }).hover();
  assert.match(await graph.locator("#details").textContent(), /1,000 samples → 2,000 samples/);
});
