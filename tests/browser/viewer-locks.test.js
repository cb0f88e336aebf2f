// Who made whom wait: in the overview, and from one lane to another.
import assert from "node:assert/strict";
import { test } from "node:test";

import { writePprof } from "./viewer-profile.js";
import { choose, eventually, inAddress, placeIn, reportOf, shows } from "./viewer.js";

const LANES = '[aria-label="Running and waiting"] canvas';

/** "teller" waits from 100 to 900 ms: first for "auditor", and from 300 ms for "clerk". */
function writeBank() {
  const stack = (name) => ["main", name].map((each) => [each, "app/bank.c", 1, "/app/bank"]);
  const teller = { comm: "teller", tid: 1 };
  const events = [
    { ms: 0, length: 100, labels: { ...teller, state: "running" }, stack: stack("greet") },
    { ms: 100, length: 800, labels: { ...teller, state: "lock" }, stack: stack("withdraw") },
    { ms: 150, length: 1, labels: { ...teller, state: "running" }, stack: [["[unsampled]"]] },
    { ms: 900, length: 100, labels: { ...teller, state: "running" }, stack: stack("greet") },
  ];
  for (const [comm, tid, holder, ms, length] of [
    ["auditor", 2, "audit", 100, 200],
    ["clerk", 3, "post", 300, 600],
  ]) {
    const both = { lock: "vault", holder, waiter: "withdraw" };
    const add = (metric, name, labels) =>
      events.push({ ms, length, metric, labels: { ...both, ...labels }, stack: stack(name) });
    add("lock-wait", "withdraw", { ...teller, "holder-tid": tid });
    add("lock-blame", holder, { comm, tid, "waiter-tid": 1 });
  }
  return writePprof(events, ["lock-wait", "lock-blame"]);
}

const bank = reportOf(writeBank());

async function inFirstLane(page, x) {
  const [left, top] = await placeIn(page, LANES, x, 0);
  return [left, top + 11];
}

test("the overview says who made whom wait, as top does", async () => {
  const page = await bank.open("Overview");
  const rows = () =>
    page.$$eval(".contention tbody tr", (all) =>
      all.map(({ cells }) => [...cells].slice(0, 4).map((cell) => cell.textContent)),
    );
  const expected = (...words) =>
    bank
      .top(...words)
      .locks.map((row) => [row.holder, row.waiter, row.lock, `${row.time_ns / 1e6} ms`]);
  assert.deepEqual(expected(), [
    ["post", "withdraw", "vault", "600 ms"],
    ["audit", "withdraw", "vault", "200 ms"],
  ]);
  await eventually(rows, expected());
  await page.evaluate(() => (location.hash = "time=:400ms"));
  await eventually(rows, expected("--time", ":400ms"));
  await page.click('.contention a:has-text("post")');
  await shows(page, ".lane-chart h2", "clerk (3)");
});

test("a wait leads to whoever held the lock then, and back", async () => {
  const page = await bank.open("Timeline");
  await choose(page, "Metric", "wall");
  await shows(page, ".lane-chart h2", "teller (1)");
  await page.mouse.move(...(await inFirstLane(page, 0.2)));
  await shows(page, ".lane-lock", "audit holds vault. Click to go to the holder.");
  await page.mouse.click(...(await inFirstLane(page, 0.2)));
  await shows(page, ".lane-chart h2", "auditor (2)");
  assert.equal(await inAddress(page, "metric"), "lock-blame");
  assert.equal(await inAddress(page, "window"), "0s:0.4s");

  await page.goBack();
  await shows(page, ".lane-chart h2", "teller (1)");
  await page.mouse.click(...(await inFirstLane(page, 0.6)));
  await shows(page, ".lane-chart h2", "clerk (3)");
  await shows(page, ".lane-pane .legend .clipped", "holding a lock that others wait for");

  await page.mouse.click(...(await inFirstLane(page, 0.6)));
  await shows(page, ".lane-chart h2", "teller (1)");
  await shows(page, ".lane-pane .legend .clipped", "waiting for a lock");
});
