// The Overview and the guide, and the page's policy.
import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";

import { open, scorch, write } from "./harness.js";
import { count, eventually, goTo, reportOf, shows, texts } from "./viewer.js";

const RECORDING = resolve("tests/fixtures/perf-script/dwarf-srcline.txt.gz");
const HOSTILE = "</script><img src=x onerror=alert(1)>";

test("the overview lists what top does, follows the selection, and leads on", async () => {
  const report = reportOf(RECORDING, "--metric", "samples");
  const page = await report.open("Overview");
  const hottest = () =>
    page.$$eval(".hottest tbody tr", (rows) =>
      rows.map(({ cells }) => [cells[0].title, cells[1].textContent, cells[3].textContent]),
    );
  const expected = (...words) =>
    report
      .top(...words)
      .rows.filter(({ self }) => self > 0)
      .slice(0, 15)
      .map(({ name, self, total }) => [name, count(self), count(total)]);
  await eventually(hottest, expected());
  await shows(page, '.tiles div:has(dt:text-is("Samples")) dd', count(report.top().total));

  const early = expected("--time", ":30ms");
  assert.notDeepEqual(early, expected());
  await page.evaluate(() => (location.hash = "time=:30ms"));
  await eventually(hottest, early);

  await page.click(".hottest a");
  await page.waitForSelector('main[aria-label="Functions"]');
  assert.ok((await page.textContent(".table-row[aria-current=true]")).includes(early[0][0]));

  await goTo(page, "How to read this");
  assert.equal(await page.locator(".lesson svg[role=img]").count(), 6);
});

test("the overview says what was done to the data, and names stay text", async () => {
  const sample = (i) => `app 1 ${(1 + i / 100).toFixed(6)}: 1 cycles:\n\t1 ${HOSTILE} (/a)\n\n`;
  const input = write("txt", Array.from({ length: 90 }, (_, i) => sample(i)).join(""));
  const words = ["--max-events", "10", "--focus", "</script>"];
  const page = await open(write("html", scorch(["report", input, ...words])));
  await shows(page, ".hottest a", HOSTILE);
  await shows(page, '.details tr:has(th:text-is("Filters")) td', "--focus </script>");
  const health = await page.textContent('[aria-label="Health of the profile"]');
  assert.match(health, /only 90 samples.*90 events were summed into buckets of 5.00 ms/);
  assert.deepEqual(await texts(page, "img"), []);
  const tabs = await texts(page, "nav a");
  assert.ok(!tabs.includes("Comparison") && !tabs.includes("System"));
});

test("the overview finds frames without names in text", async () => {
  const page = await reportOf(write("folded", "app;[unknown] 90\napp;work 10\n")).open("Overview");
  const health = await page.textContent('[aria-label="Health of the profile"]');
  assert.match(health, /90.0% of samples have no names.*debug symbols/);
});

test("the policy stops the page from loading or running anything else", async () => {
  const page = await open(write("html", scorch(["report"], "a 1\n")));
  await page.waitForSelector("main");
  // Each refusal is an error: on Chromium's console, and in Firefox of the page.
  page.removeAllListeners("console");
  page.removeAllListeners("pageerror");
  await page.evaluate(() => {
    const address = URL.createObjectURL(new Blob(["window.hasRun = true;"]));
    window.refusals = [];
    addEventListener("securitypolicyviolation", (event) =>
      window.refusals.push(event.effectiveDirective),
    );
    const add = (tag, fields) =>
      document.body.append(Object.assign(document.createElement(tag), fields));
    add("script", { src: address });
    add("script", { textContent: "window.hasRun = true;" });
    add("img", { src: address });
    fetch("data:,").catch(() => {});
  });
  await eventually(
    () => page.evaluate(() => window.refusals.toSorted()),
    ["connect-src", "img-src", "script-src-elem", "script-src-elem"],
  );
  assert.equal(await page.evaluate(() => window.hasRun), undefined);
});
