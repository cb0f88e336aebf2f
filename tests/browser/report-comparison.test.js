// The Comparison view, held to `scorch compare`.
import assert from "node:assert/strict";
import { test } from "node:test";

import { write } from "./harness.js";
import { colourAt, count, eventually, goTo, placeIn, pointAt, press } from "./viewer.js";
import { reportOf, shows, texts, themeColour } from "./viewer.js";

const HOSTILE = "</script><img src=x onerror=alert(1)>";
const BOX_HEIGHT = 18;

/** Six runs, whose means are the values given. `wobbly` varies far more than it differs. */
function runsOf(values) {
  return [-3, 1, 2, -1, 3, -2].map((noise) => {
    const lines = Object.entries(values).map(([name, value], i) => {
      const spread = name === "wobbly" ? 60 : 3;
      return `main;${name} ${value + noise * spread * (i % 2 ? 1 : -1)}\n`;
    });
    return write("folded", lines.join(""));
  });
}

const base = runsOf({ [HOSTILE]: 1000, draw: 1500, steady: 1000, wobbly: 500 });
const changed = runsOf({ [HOSTILE]: 2000, draw: 1000, steady: 1000, wobbly: 540 });
const signed = (share) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}%`;

const rowsOf = (page, section) =>
  page.$$eval(`[aria-label="${section}"] tbody tr`, (rows) =>
    rows.map((row) =>
      [".name", "td:nth-child(2)", "td:nth-child(3)", "strong", "td:nth-child(6)"].map(
        (part) => row.querySelector(part).textContent,
      ),
    ),
  );

/** A place among the functions that `main` calls, in one of the three graphs. */
async function placeOf(page, graph, x) {
  const canvas = `[aria-label="${graph}"] canvas`;
  await page.locator(canvas).scrollIntoViewIfNeeded();
  const [left, bottom] = await placeIn(page, canvas, x, 1);
  return [left, bottom - 2.5 * BOX_HEIGHT];
}

const fillAt = async (page, graph, x) =>
  colourAt(page, `[aria-label="${graph}"] canvas`, await placeOf(page, graph, x));
const redness = (colour) => parseInt(colour.slice(1, 3), 16) - parseInt(colour.slice(5), 16);

test("the verdict, its causes and its graphs are those of compare", async () => {
  const report = reportOf(...base, "--vs", ...changed, "--interleaved");
  const { total, changes } = JSON.parse(report.print("compare", "--json"));
  const headline = report.print("compare").split("\n")[0];
  const rowOf = ({ name, base: before, new: after, delta, ci }) => [
    name,
    count(Math.round(before)),
    count(Math.round(after)),
    signed(delta / total.base),
    ci.map((end) => signed(end / total.base)).join(" to "),
  ];
  assert.deepEqual(
    changes.map(({ name }) => name),
    [HOSTILE, "draw"],
  );

  const page = await report.open("Overview");
  await shows(page, ".verdict h2", headline.replace("new", "New"));
  await page.click("text=Open the comparison");
  await eventually(
    () => rowsOf(page, "Totals"),
    [rowOf({ ...total, name: "Total samples in the profile" })],
  );
  assert.deepEqual(await rowsOf(page, "Causes"), changes.map(rowOf));
  const dots = await texts(page, '[aria-label="Totals"] tbody .base title');
  assert.deepEqual([dots.length, dots[0]], [6, "base, run 1: 3,829"]);
  assert.equal(await page.locator('[aria-label="Causes"] tbody .runs circle').count(), 24);

  await pointAt(page, await placeOf(page, "Changes", 0.3), HOSTILE, {
    total: "1,000 → 2,000",
    self: "1,000 → 2,000",
  });
  await page.mouse.move(0, 0);
  const neutral = await themeColour(page, "--fill-neutral");
  assert.ok(redness(await fillAt(page, "Changes", 0.3)) > 40);
  assert.ok(redness(await fillAt(page, "Changes", 0.6)) < -40);
  assert.equal(await fillAt(page, "Changes", 0.98), neutral);
  await press(page, "every difference");
  await eventually(
    async () => redness(await fillAt(page, "Changes", 0.98)) > redness(neutral),
    true,
  );

  // 1,040 grew and 500 shrank, and both graphs have one scale.
  await pointAt(page, await placeOf(page, "Grew", 0.98), "wobbly");
  await pointAt(page, await placeOf(page, "Shrank", 0.47), "draw");
  await page.mouse.move(...(await placeOf(page, "Shrank", 0.49)));
  await shows(page, "[role=tooltip]");
  assert.deepEqual(await texts(page, "img"), []);

  await page.click('[aria-label="Causes"] a:text-is("draw")');
  await page.waitForSelector('main[aria-label="Functions"]');
  assert.match(await page.textContent(".table-row[aria-current=true]"), /6,000.*draw/);
});

test("a cause that has vanished leads to the side that has it", async () => {
  const without = runsOf({ [HOSTILE]: 1000, steady: 1000, wobbly: 500 });
  const page = await reportOf(...base, "--vs", ...without, "--interleaved").open("Comparison");
  await page.click('[aria-label="Causes"] a:text-is("draw")');
  await shows(page, ".function-details h2", "draw");
  await shows(page, "[role=note]");
  await press(page, "new");
  await shows(page, "[role=note]", "No row for “draw”");
});

test("single runs are shown as untested", async () => {
  const report = reportOf(base[0], "--vs", changed[0]);
  const { untested } = JSON.parse(report.print("compare", "--json"));
  const page = await report.open("Overview");
  await shows(page, ".verdict .tag", "inconclusive ");
  await goTo(page, "Comparison");
  const rows = await rowsOf(page, "Largest differences");
  assert.deepEqual(
    rows.map((row) => [row[0], row[4]]),
    untested.map(({ name }) => [name, "untested"]),
  );
  assert.match(await page.textContent(".legend"), /untested, and may be noise/);
});

test("a measure is judged by its own direction, and its name stays text", async () => {
  const resultsOf = (rate) => {
    const primaryMetric = { scoreUnit: "ops/s", rawData: [[-2, -1, 0, 1, 2].map((n) => rate + n)] };
    return write("json", JSON.stringify([{ benchmark: HOSTILE, mode: "thrpt", primaryMetric }]));
  };
  const report = reportOf(resultsOf(400), "--vs", resultsOf(300));
  const page = await report.open("Comparison");
  const [row] = await rowsOf(page, "Measures");
  assert.deepEqual(row.slice(0, 4), [`${HOSTILE} thrpt`, "400 ops/s", "300 ops/s", "-25.0%"]);
  assert.deepEqual(await texts(page, '[aria-label="Measures"] strong.worse'), ["-25.0%"]);
});
