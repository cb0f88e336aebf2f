// Waits: in a range of time, in lanes, and as other profilers write them.
import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";

import { write } from "./harness.js";
import { writePprof } from "./viewer-profile.js";
import { TOTAL, choose, colourAt, drag, eventually, goTo, placeIn, pointAt } from "./viewer.js";
import { press, reportOf, shows, tableRows, themeColour } from "./viewer.js";

const LANES = '[aria-label="Running and waiting"] canvas';

/** In one second, "main" works, sleeps once for 400 ms, and works. Three of its "pool" never do. */
function writeSleeper() {
  const own = (name) => [name, "app/main.c", 1, "/app/main"];
  const libc = (name) => [name, "", 0, "/lib/libc.so.6"];
  const kernel = Array.from({ length: 9 }, (_, i) => [`futex${i}`, "", 0, "[kernel.kallsyms]"]);
  const lock = [libc("pthread_mutex_lock"), libc("lock_wait"), ...kernel, ["[waiting for a lock]"]];
  const events = [];
  const add = (comm, tid, state, ms, length, stack) =>
    events.push({ ms, length, labels: { comm, tid, state }, stack: [own("main"), ...stack] });
  for (let ms = 0; ms < 1000; ms += 10) {
    if (ms === 0)
      for (const tid of [3, 4, 5]) add("pool", tid, "lock", 0, 1000, [own("take"), ...lock]);
    if (ms === 300) add("main", 1, "sleep", ms, 400, [own("nap"), ["[sleeping]"]]);
    if (ms < 300 || ms >= 700) add("main", 1, "running", ms, 10, [own("work")]);
    add("pool", 2, "running", ms, 10, [own("crunch")]);
  }
  return writePprof(events);
}

const sleeper = reportOf(writeSleeper());
const visit = (page, address) => page.evaluate((hash) => (location.hash = hash), address);

async function inLane(page, x, lane, height = 0.5) {
  const [left, top] = await placeIn(page, LANES, x, 0);
  return [left, top + 22 * lane + 19 - 16 * height];
}

test("a range of time holds the part of each wait that lies in it", async () => {
  const page = await sleeper.open("Timeline");
  await page.click('[aria-label="Select main (1)"]');
  await shows(page, ".lane-chart h2", "main (1)");
  await drag(page, await inLane(page, 0.4, 1), await inLane(page, 0.6, 1));
  await shows(page, TOTAL, "200 ms");
  await shows(page, ".lane .muted", ...Array(5).fill("200 ms"));

  for (const time of ["400ms:600ms", "205ms:525ms", "650ms:750ms"]) {
    await visit(page, `view=functions&time=${time}`);
    const { rows } = sleeper.top("--time", time);
    const totalOf = (name) => rows.find((row) => row.name === name).total / 1e6;
    const read = async () =>
      (await tableRows(page, "Functions")).find((row) => row[4] === "nap")?.[2];
    await eventually(async () => parseFloat(await read()), totalOf("nap"));
    assert.equal(totalOf("crunch"), time.startsWith("205") ? 320 : totalOf("take") / 3);
  }

  await press(page, "Time");
  await page.fill('[aria-label="Time range"]', "2s:3s");
  assert.match(await page.textContent(".time-field"), /after the end.*lasts 1.00 s/);
  assert.ok(await page.isDisabled(".time-field button"));
  await page.fill('[aria-label="Time range"]', "500ms:3s");
  await page.keyboard.press("Enter");
  await shows(page, ".chip .clipped", "0.5 s to 1.0 s");
  await goTo(page, "Overview");
  await shows(page, ".tiles + p", "These figures are of the whole run, not of the selection.");
});

test("a lane of several threads shows each one's state, and the program's own frames", async () => {
  const page = await sleeper.open("Timeline");
  const lockColour = await colourAt(page, LANES, await inLane(page, 0.5, 4));
  await choose(page, "Lane for each", "thread name");
  await shows(page, ".lane button", "pool", "main");
  const running = await themeColour(page, "--running");
  const places = await Promise.all([0.1, 0.4, 0.9].map((height) => inLane(page, 0.5, 0, height)));
  await eventually(
    () => Promise.all(places.map((place) => colourAt(page, LANES, place))),
    [running, lockColour, lockColour],
  );
  await pointAt(page, places[1], "pool", {
    "waiting for a lock": "3 threads",
    running: "1 thread",
  });
  await shows(
    page,
    ".lane-stack li",
    "[waiting for a lock]",
    "…",
    "pthread_mutex_lock",
    "take",
    "main",
  );
  assert.match(await page.textContent(".lane-chart-head p"), /^The busiest of its 4 threads/);

  await visit(page, "view=flame&label=tid:3&metric=cpu");
  await shows(page, ".empty", "The selection has no samples of “cpu”. Show “wall”");
  assert.ok(await page.isDisabled("button:text-is('Export')"));
  await press(page, "Threads");
  await shows(page, ".label-picker .footer .spacer", "1 of 3 selected");
  assert.ok(await page.isChecked('[aria-label="pool (3)"]'));
  await page.keyboard.press("Escape");
  await page.click(".empty a");
  await shows(page, TOTAL, "1.00 s");
});

test("async-profiler's samples run, and a gap between them suggests --wall", async () => {
  const recording = resolve("tests/fixtures/jfr/async-profiler.jfr.gz");
  const page = await reportOf(recording).open("Timeline");
  await shows(page, ".lane-pane .legend .clipped", "running");

  const sample = (seconds) => `app 1 ${seconds}.000000: 1 cycles:\n\t1 work (/a)\n\n`;
  const gap = await reportOf(write("txt", sample(1) + sample(5))).open("Flame graph");
  await visit(gap, "view=flame&time=1s:2s");
  await shows(gap, ".empty code", "--wall");
});

test("V8's (idle) is no heat", async () => {
  const node = (id, functionName, children) => ({ id, callFrame: { functionName }, children });
  const samples = Array.from({ length: 300 }, (_, i) => (i >= 150 && i < 160 ? 3 : 2));
  const profile = {
    nodes: [node(1, "(root)", [2, 3]), node(2, "(idle)"), node(3, "work")],
    startTime: 0,
    endTime: 3e6,
    samples,
    timeDeltas: samples.map((_, i) => (i === 0 ? 0 : 1e4)),
  };
  const page = await reportOf(write("cpuprofile", JSON.stringify(profile))).open("Heat map");
  const colourOf = async (y) =>
    colourAt(page, ".heat-cells canvas", await placeIn(page, ".heat-cells", 0.5, 1 - y));
  await eventually(() => colourOf(0.55), await themeColour(page, "--heat-4"));
  assert.equal(await colourOf(0.25), await themeColour(page, "--panel"));
});
