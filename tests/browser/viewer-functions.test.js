import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";

import { isFirefox, testInChromium, write } from "./harness.js";
import { SOURCE, writeServerProfile } from "./viewer-profile.js";
import {
  TOTAL,
  choose,
  count,
  drag,
  eventually,
  inAddress,
  placeIn,
  press,
  reportOf,
  shows,
  showsCosts,
  tableRows,
} from "./viewer.js";

const server = reportOf(writeServerProfile(), "--metric", "samples", "--root", "comm");
const PICKED = ".function-details h2";

const pick = (page, table, name) => page.click(`[aria-label="${table}"] [title="${name}"]`);

testInChromium(
  "the table is top's under each part of the selection, and Back undoes them",
  async () => {
    const page = await server.open("Functions");
    const options = [];
    const agrees = async (...more) => {
      options.push(...more);
      const { rows, total } = server.top(...options);
      await showsCosts(page, "Functions", rows);
      await shows(page, TOTAL, `${count(total)} samples`);
    };
    await agrees();

    await drag(
      page,
      await placeIn(page, ".time-strip", 0.8, 0.5),
      await placeIn(page, ".time-strip", 0.25, 0.5),
    );
    assert.equal(await inAddress(page, "time"), "1.5s:4.8s");
    await agrees("--time", "1.5s:4.8s");

    await press(page, "Threads");
    await page.click('[aria-label="worker 1 (11)"]');
    await page.keyboard.press("Escape");
    await agrees("--label", "tid=11");

    for (const [action, name] of Object.entries({
      Ignore: "search",
      Hide: "memcpy",
      Focus: "parse",
    })) {
      await pick(page, "Functions", name);
      await shows(page, PICKED, name);
      await press(page, action);
      await agrees(`--${action.toLowerCase()}`, `^${name}$`);
    }

    await page.keyboard.press("x");
    await showsCosts(page, "Functions", server.top().rows);
    await shows(page, ".chip");
    await page.goBack();
    await agrees();
    await press(page, "Remove focus parse");
    options.splice(-2);
    await agrees();
  },
);

testInChromium(
  "a real recording agrees with top at each granularity, and in how amounts are spelled",
  async () => {
    const report = reportOf(resolve("examples/words-runs/new"));
    const page = await report.open("Functions", { viewport: { width: 1250, height: 1600 } });
    const first = (rows) => rows.slice(0, 12);
    const printed = report.print("top", "--limit", "12").split("\n").slice(3, 15);
    const amountsOf = (line) => line.match(/[\d.]+ [µm]?s/g).slice(0, 2);
    await eventually(
      async () =>
        first(await tableRows(page, "Functions")).map((cells) => amountsOf(cells.join(" "))),
      printed.map(amountsOf),
    );

    await choose(page, "Metric", "samples");
    // Functions that cost the same may come in either order.
    const sorted = (rows) => rows.map(String).sort();
    for (const by of ["function", "line", "file", "module"]) {
      for (const names of ["short", "full"]) {
        await choose(page, "Merge by", by);
        await choose(page, "Names", names);
        const { rows } = report.top("--metric", "samples", "--by", by, "--names", names);
        const heavy = rows.filter(({ self }) => self > 2);
        const read = async () =>
          (await tableRows(page, "Functions"))
            .slice(0, heavy.length)
            .map(([self, , total, , name]) => [name, self, total]);
        assert.ok(heavy.length > 0);
        await eventually(
          async () => sorted(await read()),
          sorted(heavy.map(({ name, self, total }) => [name, count(self), count(total)])),
        );
      }
    }
  },
);

test("a picked function shows its callers, its callees and its lines", async () => {
  const page = await server.open("Functions");
  const neighbours = (side, name) => server.top(`--${side}`, `^${name}$`).rows;
  await pick(page, "Functions", "search");
  await showsCosts(page, "Callers", neighbours("callers", "search"));
  await showsCosts(page, "Callees", neighbours("callees", "search"));

  await pick(page, "Callers", "serve");
  await showsCosts(page, "Callees", neighbours("callees", "serve"));
  const byLine = server.top("--by", "line").rows;
  const totalOf = (line) =>
    byLine.find(({ name }) => new RegExp(`^serve\\b.*:${line}\\b`).test(name))?.total;
  const lines = (await tableRows(page, "Source")).map(([, total, , line, text]) => [
    line,
    total,
    text,
  ]);
  const expected = SOURCE.trimEnd()
    .split("\n")
    .map((text, i) => [`${i + 1}`, `${totalOf(i + 1) ?? ""}`, text]);
  assert.deepEqual(lines.slice(1, 7), expected.slice(1, 7));
  assert.equal(lines[1][1], "216");

  await page.goBack();
  await shows(page, PICKED, "search");
});

testInChromium(
  "100,000 functions can be sorted, searched and walked, with few rows in the page",
  async () => {
    const lines = Array.from({ length: 100_000 }, (_, i) => `main;f${i} ${i + 1}\n`);
    const page = await reportOf(write("folded", lines.join(""))).open("Functions");
    await shows(page, '[aria-label="Rows"]', "100,001 rows");
    await shows(page, PICKED, "f99999");
    assert.ok((await page.locator(".table-row").count()) < 100);

    await page.focus('[role=table][aria-label="Functions"]');
    await page.keyboard.press("End");
    await shows(page, PICKED, "main");
    await page.keyboard.press("ArrowUp");
    await shows(page, '[aria-label="Functions"] [aria-current="true"] .function-name', "f0");

    await page.fill(".search", "^(f[29]|f10|main)$");
    const showsOrder = (...names) =>
      shows(page, '[role=table][aria-label="Functions"] .function-name', ...names);
    await showsOrder("f10", "f9", "f2", "main");
    await press(page, "total");
    await showsOrder("main", "f10", "f9", "f2");
    await press(page, "function");
    await showsOrder("f10", "f2", "f9", "main");
    await press(page, "function");
    await showsOrder("main", "f9", "f2", "f10");
  },
);

test("the shell has only the views that fit, follows the theme, and helps", async () => {
  const options = { viewport: { width: 1024, height: 700 }, colorScheme: "dark" };
  const page = await reportOf(write("folded", "a;b 1\n")).open("Functions", options);
  await shows(page, "header nav a", "Overview", "Flame graph", "Functions", "How to read this");
  await page.keyboard.press("2");
  await shows(page, "nav [aria-current=page]", "Flame graph");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 1024);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await page.keyboard.press("t");
  await eventually(background, "rgb(255, 255, 255)");
  await press(page, "Light or dark");
  await eventually(background, dark);
  if (!isFirefox) {
    await page.emulateMedia({ colorScheme: "light" });
    await eventually(background, "rgb(255, 255, 255)");
  }

  await page.keyboard.press("?");
  await shows(page, "dialog h3", "Everywhere", "Flame graph", "Functions");
  await page.keyboard.press("Escape");
  await shows(page, "dialog");

  await page.evaluate(
    () => (location.hash = "view=flame&time=9:1&by=x&zoom=.z.&label=a&search=(&metric=%"),
  );
  await shows(page, '[aria-label="Matched"]', " no match");
  await shows(page, TOTAL, "1 sample");
});
