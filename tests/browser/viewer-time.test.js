import assert from "node:assert/strict";
import { test } from "node:test";

import { testInChromium } from "./harness.js";
import { writePprof, writeServerProfile } from "./viewer-profile.js";
import {
  TOTAL,
  choose,
  colourAt,
  count,
  drag,
  eventually,
  goTo,
  inAddress,
  placeIn,
  placeInFlame,
  pointAt,
  press,
  reportOf,
  shows,
  showsCosts,
  texts,
  themeColour,
} from "./viewer.js";

const server = reportOf(writeServerProfile());
const LANES = '[aria-label="Running and waiting"] canvas';
const CHART = '[aria-label="Flame chart"] canvas';

const samplesIn = (...args) => server.top("--metric", "samples", ...args);
const totalOf = (name, time) =>
  samplesIn("--time", time).rows.find((row) => row.name === name).total;

/** The middle of the heat map's cell that starts at a time. */
const cellAt = (page, ms) =>
  placeIn(page, ".heat-cells", (Math.floor(ms / 1000) + 0.5) / 6, 1 - ((ms % 1000) + 10) / 1000);

async function placeInRow(page, canvas, x, row, rowHeight) {
  const [left, top] = await placeIn(page, canvas, x, 0);
  return [left, top + (row + 0.5) * rowHeight];
}
const inLane = (page, x, lane) => placeInRow(page, LANES, x, lane, 22);
const inChart = (page, x, depth) => placeInRow(page, CHART, x, depth, 18);

test("the heat map shows a stall, and a drag over it selects for every view", async () => {
  const page = await server.open("Heat map");
  const stall = await cellAt(page, 3600);
  await pointAt(page, stall, "3.60 s to 3.62 s", { running: "0 ns", waiting: "60.0 ms" });
  await pointAt(page, await cellAt(page, 1200), "1.20 s to 1.22 s", {
    running: "40.0 ms",
    waiting: "20.0 ms",
  });
  await eventually(
    () => colourAt(page, ".heat-cells canvas", stall),
    await themeColour(page, "--panel"),
  );
  await press(page, "waiting");
  await eventually(
    () => colourAt(page, ".heat-cells canvas", stall),
    await themeColour(page, "--heat-4"),
  );

  await choose(page, "Metric", "samples");
  await drag(page, await cellAt(page, 2280), await cellAt(page, 1200));
  assert.equal(await inAddress(page, "time"), "1.2s:2.3s");
  const garbage = `${totalOf("collect_garbage", "1.2s:2.3s")} samples`;
  await pointAt(page, await placeInFlame(page, 0.01, 3), "collect_garbage", {
    total: garbage,
    self: garbage,
  });

  await page.keyboard.press("]");
  await goTo(page, "Functions");
  await showsCosts(page, "Functions", samplesIn("--time", "2.3s:3.4s").rows);
});

test("two ranges are compared by their work per second", async () => {
  const page = await server.open("Heat map");
  await choose(page, "Metric", "samples");
  await page.keyboard.down("Shift");
  await drag(page, await cellAt(page, 0), await cellAt(page, 980));
  await page.keyboard.up("Shift");
  await drag(page, await cellAt(page, 4000), await cellAt(page, 5980));
  await shows(page, ".chip", "time 4 s to 6 s", "baseline 0 s to 1 s");

  const [before, after] = [totalOf("render", ":1s"), totalOf("render", "4s:6s")];
  const render = await placeInFlame(page, 0.5, 3);
  await pointAt(page, render, "render", {
    baseline: `${before} samples`,
    "at the selection's length": `${2 * before} samples`,
    selection: `${after} samples`,
    change: `${after - 2 * before} samples`,
    "of the whole graph": "-38.0%",
  });
  const fills = { "--fill-less": 0.65, "--fill-more": 0.2, "--fill-neutral": 0.99 };
  for (const [fill, x] of Object.entries(fills)) {
    const place = await placeInFlame(page, x, 3);
    await eventually(
      () => colourAt(page, ".flame-boxes canvas", place),
      await themeColour(page, fill),
    );
  }

  await press(page, "Remove baseline 0 s to 1 s");
  await press(page, "Use as baseline");
  await shows(page, ".chip", "baseline 4 s to 6 s");
});

test("lanes show running and waiting, and select time and threads", async () => {
  const page = await server.open("Timeline");
  await shows(page, ".lane", "worker 1 (11) 6.00 s", "worker 2 (12) 6.00 s", "server (10) 6.00 s");
  await shows(
    page,
    ".lane-pane .legend .clipped",
    "running",
    "waiting for a lock",
    "waiting for I/O",
  );
  await choose(page, "Metric", "cpu");
  await shows(page, ".lane-pane .legend .clipped", "running");
  await page.goBack();
  await shows(page, '[aria-label="Selected total"]', "18.0 s in 3 threads");
  const places = [
    await inLane(page, 0.1, 1),
    await inLane(page, 0.61, 1),
    await inLane(page, 0.1, 2),
  ];
  const colours = () => Promise.all(places.map((place) => colourAt(page, LANES, place)));
  await eventually(async () => (await colours())[0], await themeColour(page, "--running"));
  assert.equal(new Set(await colours()).size, 3);
  await page.mouse.move(...places[1]);
  await shows(page, ".lane-stack li", "[waiting for I/O]", "read", "serve", "start_thread");

  await choose(page, "Metric", "samples");
  await drag(page, await inLane(page, 0.5, 0), await inLane(page, 0.75, 1));
  const time = await inAddress(page, "time");
  assert.match(time, /^3s:4\.5(05)?s$/); // Firefox's pointer stands on whole pixels
  const totals = [11, 12].map((tid) =>
    count(samplesIn("--time", time, "--label", `tid=${tid}`).total),
  );
  await shows(page, ".lane .muted", ...totals);
  await page.click('[aria-label="Select worker 2 (12)"]');
  await shows(page, TOTAL, `${totals[1]} samples`);
  await shows(page, ".lane .muted", ...totals);

  await choose(page, "Metric", "wall");
  await choose(page, "Lane for each", "state");
  await shows(page, ".lane button", "running", "io");
});

test("the timeline zooms down to single calls", async () => {
  const page = await server.open("Timeline");
  await pointAt(page, await inChart(page, 1.25 / 6, 2), "collect_garbage", {
    "seen for": "100 ms",
    wall: "100 ms",
  });
  await page.mouse.down();
  await page.mouse.up();
  await eventually(() => inAddress(page, "window"), "1.2s:1.3s");

  await page.keyboard.press("ArrowDown");
  await shows(page, ".lane-chart h2", "worker 2 (12)");
  await pointAt(page, await inChart(page, 0.25, 2), "search", {
    "seen for": "30.0 ms",
    wall: "30.0 ms",
  });
  await pointAt(page, await inChart(page, 0.45, 4), "search", {
    "seen for": "10.0 ms",
    wall: "10.0 ms",
  });
  await pointAt(page, await inChart(page, 0.5, 1), "serve", {
    "seen for": "6.00 s",
    wall: "6.00 s",
  });

  await page.keyboard.press("s");
  await page.keyboard.press("d");
  await eventually(() => inAddress(page, "window"), "1.2s:1.4s");
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -200);
  await page.keyboard.up("Control");
  await eventually(() => inAddress(page, "window"), "1.25s:1.35s");
  await press(page, "Whole run");
  await eventually(() => inAddress(page, "window"), null);
});

testInChromium(
  "3,000 goroutines get a lane each, of which only those in view are in the page",
  async () => {
    const events = Array.from({ length: 3000 }, (_, i) => ({
      ms: i,
      length: 1,
      labels: { state: "running", goroutine: i + 1 },
      stack: [[`task${i + 1}`]],
    }));
    const page = await reportOf(writePprof(events)).open("Timeline");
    await shows(page, '[aria-label="Lane count"]', "3,000 lanes");
    await choose(page, "Order", "name");
    await page.mouse.move(...(await inLane(page, 0.5, 1)));
    await page.mouse.wheel(0, 1e6);
    await press(page, "goroutine 3000");
    await shows(page, ".lane-chart h2", "goroutine 3000");
    assert.ok((await texts(page, ".lane")).length < 40);
  },
);

test("every view survives an address that makes no sense, or selects nothing", async () => {
  const page = await server.open("Overview");
  const tabs = await page.$$eval("header nav a", (links) => links.map(({ hash }) => hash));
  const addresses = {
    "time=1e9:x&baseline=:&window=9h:99h&side=base&lane=%&lanes=__proto__&column=0&rank=&hide=:":
      server.top().total,
    "time=1h:2h&baseline=3h:4h&window=1ns:2ns&focus=module:&label=tid:&zoom=1.2&function=": 0,
  };
  for (const [address, total] of Object.entries(addresses)) {
    for (const tab of tabs.slice(0, -1)) {
      await page.evaluate((hash) => (location.hash = hash), `${tab}&${address}`);
      await page.waitForSelector(`nav [aria-current=page][href*="${tab.slice(1)}"]`);
      await shows(page, TOTAL, total ? `${(total / 1e9).toFixed(1)} s` : "0 ns");
      assert.doesNotMatch(await page.textContent("body"), /NaN|undefined|Infinity|could not/);
    }
  }
});

test("a long run's times are in hours and minutes", async () => {
  const sample = (hour) => ({
    ms: hour * 3_600_000,
    length: 10,
    labels: { state: "running" },
    stack: [["work"]],
  });
  const page = await reportOf(writePprof([0, 5, 23].map(sample))).open("Timeline");
  const evenHours = Array.from({ length: 11 }, (_, i) => `${2 * i + 2} h`);
  await shows(page, ".time-strip .time-axis span", "0 s", ...evenHours);

  await page.evaluate(() => (location.hash += "&time=90min:7230s&window=18000s:18001s"));
  await shows(page, ".chip .clipped", "1 h 30 min to 2 h 30 s");
  await shows(page, ".timeline-ruler .time-axis span:nth-child(-n+2)", "5 h", "5 h 0.1 s");
});

test("a sum of time counts the threads that add to it", async () => {
  const page = await server.open("Overview");
  await choose(page, "Metric", "cpu");
  await shows(page, '[aria-label="Selected total"]', "11.4 s in 2 threads");
});
