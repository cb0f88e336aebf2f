// The System view, held to `scorch system`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { test } from "node:test";

import { scorch, testInChromium, write } from "./harness.js";
import { TOTAL, choose, count, drag, eventually, inAddress, percent, placeIn } from "./viewer.js";
import { press, reportOf, shows, texts } from "./viewer.js";

/** Half a minute of a made-up machine, whose first disk is saturated from 14 s to 19 s. */
const MACHINE = resolve("tests/fixtures/scorch/v1-system.scorch");
const DISK = '[aria-label="disk utilisation"]';

function simulate(...numbers) {
  const program = join(dirname(resolve(process.env.SCORCH ?? "build/scorch")), "bench/simulate");
  return write("scorch", execFileSync(program, numbers.map(String), { maxBuffer: Infinity }));
}

const systemOf = (...words) => JSON.parse(scorch(["system", "--json", "--show-zero", ...words]));
const seriesOf = (run, name, instance) =>
  run.series.find((series) => series.name === name && series.instance === instance);
const share = (value) => percent(value / 100);

test("graphs read as system does, and dragging over a spike shows what ran then", async () => {
  const sample = (_, i) =>
    `app 1 ${(1 + i / 4).toFixed(6)}: 1 cycles:\n\t1 ${i >= 56 && i < 76 ? "flush" : "idle"} (/a)\n\n`;
  const samples = write("txt", Array.from({ length: 120 }, sample).join(""));
  const run = systemOf(MACHINE);
  const page = await reportOf(samples, MACHINE).open("Overview");
  await shows(page, ".findings a", "A disk was saturated.");
  await page.click(".findings a");

  const disks = ["vd0", "vd1", "vd2", "vd3"].map((name) => seriesOf(run, "utilisation", name));
  const readings = (valueOf) => disks.map((disk) => `${disk.instance} ${share(valueOf(disk))}`);
  await shows(page, `${DISK} .readings li`, ...readings(({ mean }) => mean));
  assert.match(await page.textContent(`${DISK} header`), /time with a request in flight/);

  const at = (seconds) => placeIn(page, `${DISK} .chart-overlay`, seconds / 30, 0.5);
  await page.fill('[aria-label="Find a series"]', "disk");
  await page.mouse.move(...(await at(16.5)));
  await shows(page, `${DISK} .readings li`, ...readings(({ values }) => values[17]));
  assert.ok((await page.locator(".cursor-line").count()) > 1);

  await drag(page, await at(14.6), await at(18.4));
  await page.mouse.move(0, 0);
  await shows(page, `${DISK} .readings li:first-child`, "vd0 100%");
  const top = JSON.parse(
    scorch(["top", "--json", "--time", await inAddress(page, "time"), samples]),
  );
  assert.deepEqual(
    top.rows.filter(({ self }) => self).map(({ name }) => name),
    ["flush"],
  );
  await page.click("text=See what ran");
  await page.waitForSelector('main[aria-label="Flame graph"]');
  await shows(page, TOTAL, `${count(top.total)} cycles`);
});

test("a drag over a run's graph selects that run, and keeps the chosen threads", async (t) => {
  const [first, second] = [0, 1].map(() => write("scorch", ""));
  const words = ["--collect", "stacks,cpu", "--interval", "20ms", "-o", first];
  const loop = "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done";
  try {
    scorch(["record", ...words, "--", "sh", "-c", loop]);
  } catch (error) {
    if (process.env.CI || !String(error.stderr).includes("perf_event")) throw error;
    t.skip("NOT TESTED: stacks can't be recorded here");
    return;
  }
  copyFileSync(first, second);
  const page = await reportOf(first, second).open("System");
  await page.evaluate(() => (location.hash += "&label=comm:sh"));
  const at = (x) => placeIn(page, '[aria-label="cpu busy"] .chart-overlay', x, 0.5);
  const labels = ".chip:not(:first-child) .clipped";
  await drag(page, await at(0.2), await at(0.8));
  await eventually(async () => (await texts(page, labels)).sort(), [first, "sh"]);
  await page.mouse.click(...(await at(0.5)));
  await shows(page, ".chip .clipped", "sh");
});

testInChromium("runs stand side by side, with their settings, costs and logs", async () => {
  const words = [simulate(2, 2, 20, 1), "--vs", simulate(6, 2, 30, 2)];
  const runs = systemOf(...words);
  const page = await reportOf(...words).open("System");
  for (const side of ["base", "new"]) {
    const reading = `[aria-label="cpu busy"] [aria-label="${side}"] .readings li:first-child`;
    await shows(page, reading, `all ${share(seriesOf(runs[side], "busy", "").mean)}`);
  }
  await page.fill('[aria-label="Find a series"]', "processes cpu");
  const scales = () => page.$$eval(".chart", (charts) => charts.map((chart) => chart.ariaLabel));
  await eventually(scales, Array(2).fill("On a scale from 0 cores to 0.8 cores"));
  await page.fill('[aria-label="Find a series"]', "");
  await page.focus('[aria-label="cpu busy"] select');
  await page.selectOption('[aria-label="cpu busy"] select', "cpu5");
  await page.reload();
  await shows(page, '[aria-label="cpu busy"] [aria-label="base"]', "no values");
  await shows(page, '[aria-label="cpu busy"] option:checked', "cpu5");

  await choose(page, "Collector", "vm");
  await shows(page, ".graph h3", "pgfault", "pgmajfault");
  await page.click("text=Hide all-zero");
  await shows(page, ".graph h3", "pgfault", "pgmajfault", "pswpout");
  await choose(page, "Collector", "counters");
  await shows(page, ".panel", ...Array(2).fill("not available: the CPU has no counters"));

  await press(page, "Settings (1 changed)");
  await shows(
    page,
    '[aria-label="Settings that differ"] tbody tr > *',
    "machine",
    "cpus",
    "2",
    "6",
  );
  await page.evaluate(() => (location.hash += "&time=10s:"));
  await shows(page, ".chip .clipped", "10.0 s to 30.0 s");
  await press(page, "Recorder");
  const { calls } = runs.new.recorder.find(({ collector }) => collector === "cpu");
  const row = '[aria-label="Cost of recording: new"] tr:has(th:text-is("cpu"))';
  await shows(page, `${row} td:nth-child(2)`, count(calls));
  await shows(page, '[aria-label="Log: base"] td:last-child', "rdma: there is no device");
});

testInChromium("a long run is thinned, and keeps its peaks", async () => {
  const page = await reportOf(simulate(1, 0, 20000)).open("System", {
    viewport: { width: 1024, height: 700 },
  });
  await page.evaluate(
    () => (location.hash = "view=system&series=vd0&time=9900s:10100s&axis=selection"),
  );
  await eventually(
    async () => /each step joins 16.0 s/.test(await page.textContent(".board-head")),
    true,
  );
  await shows(page, `${DISK} .peak`, "peak 100%");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 1024);
});

test("a process's name stays text", async () => {
  const name = "<img src=x>";
  const recording = write("scorch", "");
  const program = join(dirname(recording), name);
  copyFileSync("/bin/sh", program);
  const words = ["--collect", "processes", "--interval", "20ms", "-o", recording];
  scorch(["record", ...words, "--", program, "-c", "sleep 0.3; :"]);
  const page = await reportOf(recording).open("System");
  await page.fill('[aria-label="Find a series"]', name);
  await page
    .locator(".readings", { hasText: `${name}/` })
    .first()
    .waitFor();
  assert.deepEqual(await texts(page, "img"), []);
});

testInChromium("each run can be seen, and a latency is weighted by its requests", async () => {
  const [first, second] = [simulate(1, 100, 20, 1), simulate(1, 100, 20, 2)];
  const page = await reportOf(first, second, "--vs", second).open("System");
  const latencyOf = (path) => seriesOf(systemOf("--time", "2s:18s", path), "latency", "vd0").mean;
  const reading = '[aria-label="disk latency"] [aria-label="base"] .readings li:first-child';
  await page.evaluate(() => (location.hash += "&time=2s:18s&series=latency"));
  assert.ok(latencyOf(first) > 3e6, "by time, it would be under 2 ms");
  await shows(page, reading, `vd0 ${(latencyOf(first) / 1e6).toFixed(2)} ms`);
  await choose(page, "Run", "2");
  await shows(page, reading, `vd0 ${(latencyOf(second) / 1e6).toFixed(2)} ms`);

  await page.fill('[aria-label="Find a series"]', "processes cpu");
  const workers = async () =>
    (await texts(page, '[aria-label="base"] .readings .clipped')).filter((name) =>
      /^worker/.test(name),
    );
  await eventually(workers, ["worker/1 vs 1", "worker/51 vs 51"]);

  await page.fill('[aria-label="Find a series"]', "pswpout");
  await shows(page, ".empty", "No series to show for the search “pswpout”. Show 1 all-zero graph");
  await page.click(".empty a");
  await shows(page, ".graph h3", "pswpout");

  await press(page, "Recorder");
  const calls = systemOf(second).recorder.find(({ collector }) => collector === "cpu").calls;
  await shows(
    page,
    '[aria-label="Cost of recording: new"] tbody tr:first-child > :nth-child(-n+2)',
    "total",
    count(calls),
  );
});
