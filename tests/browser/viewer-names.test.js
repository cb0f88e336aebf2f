// Names and lines of code stay apart, and readable where room is short.
import assert from "node:assert/strict";
import { test } from "node:test";

import { write } from "./harness.js";
import { writePprof } from "./viewer-profile.js";
import { TOTAL, choose, eventually, exported, goTo, press, reportOf, shows } from "./viewer.js";

const HOT_LINE = "total += weights[row * column_count + column] * inputs[column] + biases[row];";
const STRING = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >";
const KINDS = ["int, 1", "int, 2", "long, 2", "float, 3", "double, 3"];

function writeProfile() {
  const source = write("cc", `        void multiply() {\n            ${HOT_LINE}\n        }\n`);
  const counts = [
    [60, "multiply", source, 2],
    ...KINDS.map((kind) => [8, `db::columnar::HashAggregator<${STRING}, ${kind}>::accumulate`]),
    [7, "fold.constprop.0", "shop/Basket.java", 120],
    [1, "add(int)", "add.cc", 1],
    [2, "add(int)", "add.cc", 2],
    [4, "add(double)", "add.cc", 9],
  ];
  const events = counts.flatMap(([count, ...frame]) => Array(count).fill([frame]));
  return writePprof(
    events.map((stack, ms) => ({ ms, length: 1, labels: { state: "running" }, stack })),
  );
}

const report = reportOf(writeProfile(), "--metric", "samples");

/** The text of the parts of each element that are not cut. */
function uncutTexts(page, selector) {
  return page.$$eval(selector, (elements) =>
    elements.map((element) => {
      const edge = element.closest("[role=cell], th").getBoundingClientRect().right;
      const isWhole = (part) =>
        (part === element || part.scrollWidth <= part.clientWidth + 1) &&
        part.getBoundingClientRect().right <= edge + 1;
      const parts = element.children.length > 0 ? [...element.children] : [element];
      return parts
        .filter(isWhole)
        .map((part) => part.textContent)
        .join("");
    }),
  );
}

test("tables and boxes keep what tells names apart, and a filter means one row", async () => {
  const page = await report.open("Overview", { viewport: { width: 1024, height: 700 } });
  const countApart = async (table) => {
    const names = await uncutTexts(page, `${table} .code-name`);
    return new Set(names.filter((name) => name.endsWith("accumulate"))).size;
  };
  await eventually(() => countApart(".hottest"), KINDS.length);
  await goTo(page, "Functions");
  await eventually(() => countApart('[aria-label="Functions"][role=table]'), KINDS.length);
  await eventually(() => uncutTexts(page, "[aria-current=true] .source-text"), [`    ${HOT_LINE}`]);

  await page.fill('[aria-label="Search"]', "^add");
  await choose(page, "Names", "full");
  await page.click('.function-name[title^="add(double)"]');
  await press(page, "Ignore");
  await shows(page, TOTAL, "110 samples");
  await choose(page, "Merge by", "line");
  await page.click('.function-name[title*="add.cc:2"]');
  await press(page, "Focus");
  await shows(page, TOTAL, "2 samples");

  for (const [by, label] of Object.entries({
    function: /^fold/,
    line: /^fold.*:120$/,
    file: /^Basket/,
  })) {
    await page.evaluate((hash) => (location.hash = hash), `view=flame&by=${by}`);
    await eventually(() => page.inputValue('[aria-label="Merge by"]'), by);
    const picture = await exported(page, "SVG picture");
    assert.match(/<title>(?:fold|shop).*?<text[^>]*>(.*?)</.exec(picture)[1], label);
  }
});
