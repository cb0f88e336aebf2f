// From a cause to its source, many variants, and the Comparison view on a small screen.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { open, scorch, testInChromium, write } from "./harness.js";
import { writePprof } from "./viewer-profile.js";
import { choose, eventually, goTo, inAddress, press, reportOf, shows, texts } from "./viewer.js";

const HOSTILE = "hash %= 7; // </script><img src=x onerror=alert(1)>";
const PERIOD_MS = 10;
const OLD = "int mix(int hash)\n{\n    hash *= 31;\n    return hash;\n}\n";
const NEW = `// mix\n${OLD.replace("    return", `    ${HOSTILE}\n    return`)}`;

/** Six runs of functions that `main` calls. Each is [milliseconds, name, file, line]. */
function runsOf(...functions) {
  return [-1, 0, 1, 1, 0, -1].map((noise) =>
    writePprof(
      [[900, "hottest"], ...functions].flatMap(([total, ...frame], i) =>
        Array(total / PERIOD_MS + noise * (i % 2 ? 1 : -1)).fill({
          ms: 0,
          length: PERIOD_MS,
          labels: { state: "running" },
          stack: [["main"], frame],
        }),
      ),
    ),
  );
}

const [oldFile, newFile] = [write("c", OLD), write("c", NEW)];
const sides = [
  ...runsOf([100, "mix", oldFile, 3], [50, "plain.isra.0"]),
  "--vs",
  ...runsOf(
    [100, "mix.constprop.0", newFile, 4],
    [400, "mix.constprop.0", newFile, 5],
    [250, "plain.part.0"],
  ),
  ...["--interleaved", "--metric", "cpu", "--source-map", `${oldFile}=${oldFile}`],
  ...["--source-map", `${newFile}=${newFile}`],
];

const CAUSE = (name) => `[aria-label="Causes"] a:text-is("${name}")`;
const cellsOf = (page, selector) =>
  page.$$eval(selector, (rows) =>
    rows.map((row) => [...row.cells].map((c) => c.textContent.trim())),
  );

for (const by of ["function", "line"]) {
  test(`a cause opens its source as a diff, or else its row, when merged by ${by}`, async () => {
    const page = await reportOf(...sides, "--by", by).open("Overview");
    await page.evaluate(() => (location.hash += "&ignore=function:main"));
    await page.click(CAUSE("mix"));
    await shows(page, '[aria-label="Source"] h3', "mix");
    assert.equal(await inAddress(page, "ignore"), null);
    assert.deepEqual((await cellsOf(page, '[aria-label="Source of mix"] tbody tr')).slice(3, 6), [
      ["3", "hash *= 31;", "100 ms", "", "100 ms", "4", "hash *= 31;"],
      ["", "", "", "+400 ms", "400 ms", "5", HOSTILE],
      ["4", "return hash;", "", "", "", "6", "return hash;"],
    ]);
    assert.deepEqual(await texts(page, "ins, del, img"), ["// mix", `    ${HOSTILE}`]);
    const [cause] = await cellsOf(page, '[aria-label="Causes"] [aria-current]');
    assert.deepEqual(cause.slice(1, 3), ["100 ms", "500 ms"]);
    await press(page, "self");
    await shows(page, ".listing td.worse", "+400 ms");
    await page.click('a:text-is("Close")');
    await shows(page, ".listing");

    await page.click(CAUSE("plain"));
    await shows(page, ".function-details h2", "plain.part.0");
  });
}

test("names, links and source fit a small screen", async () => {
  const page = await reportOf(...sides).open("Comparison");
  for (const width of [640, 360]) {
    await page.setViewportSize({ width, height: 700 });
    await page.click(CAUSE("mix"));
    await shows(page, ".listing thead th.number", "Base", "New");
    const sticksOut = (parts) =>
      parts.filter((part) => part.getBoundingClientRect().right > innerWidth).length;
    await eventually(() => page.$$eval("nav a, .sheet a, .sheet th, .sheet td", sticksOut), 0);
    const widths = await page.$$eval(".estimates .name, .listing td.text", (cells) =>
      cells.map((cell) => cell.clientWidth),
    );
    assert.ok(widths.length > 3 && Math.min(...widths) > width / 2.5, String(widths));
  }
});

test("one page has every variant of a sweep, with its curve and the gate", async () => {
  const path = write("html", "");
  const runs = ["--warmup", "0", "--runs", "3", "--collect", "stacks", "-o", path];
  const measure = ["--measure", "cost=cost (\\d+)", "--fail-above", "cost=50"];
  const sweep = ["--fail-above", "wall=1000000", "-L", "n", "200,100,400", "echo cost {n}"];
  assert.throws(() => scorch(["ab", ...runs, ...measure, ...sweep]), { status: 1 });

  const page = await open(path);
  await goTo(page, "Comparison");
  await shows(page, '[aria-label="Gate of all variants"] li', "fail The gate fails for new2.");
  assert.deepEqual(
    (await cellsOf(page, ".ranking tbody tr")).map((cells) => cells.slice(0, 3)),
    [
      ["newecho cost 100", "100", "-50.0%"],
      ["baseecho cost 200", "200", ""],
      ["new2echo cost 400", "400", "+100%"],
    ],
  );
  await shows(page, ".curve title", "new, n=100: 100", "base, n=200: 200", "new2, n=400: 400");
  const [first, second, third] = await page.$$eval(".curve circle", (dots) =>
    dots.map((dot) => [dot.cx.baseVal.value, dot.cy.baseVal.value]),
  );
  for (const axis of [0, 1])
    assert.equal(
      Math.round((100 * (third[axis] - first[axis])) / (second[axis] - first[axis])),
      300,
    );

  const measured = async () => (await cellsOf(page, '[aria-label="Measures"] tbody tr'))[0][2];
  assert.equal(await measured(), "100");
  await page.click('.ranking a:text-is("new2")');
  await eventually(measured, "400");
  assert.match((await texts(page, '[aria-label="Gate"] [data-tone=bad]')).join(), /cost.*50%/);
  await shows(page, "h1", "echo cost 200 vs echo cost 400");
  await choose(page, "Show", "Peak memory");
  await eventually(async () => /iB$/.test((await texts(page, ".curve title"))[0]), true);
  await choose(page, "Variant", "new: echo cost 100");
  await eventually(measured, "100");
});

testInChromium("among shares, a large change of the clocks is not called borderline", async () => {
  const path = write("html", "");
  const runs = ["--warmup", "0", "--runs", "8", "--collect", "stacks", "--normalize", "-o", path];
  const words = scorch(["ab", ...runs, "true", "awk 'BEGIN { for (; i < 600000; i++); }'"]);
  assert.match(words.toString(), /^CPU time: .*\(\+[\d,]+%\), 95%: [^a-z]* to [^a-z]*$/m);
  const page = await open(path);
  await goTo(page, "Comparison");
  const rows = await cellsOf(page, '[aria-label="Totals"] tbody tr');
  assert.match(rows.find(([name]) => name.startsWith("CPU time"))[5], /^\+[\d,]+% to \+[\d,]+%$/);
});

testInChromium("each metric of allocations leads to its cause's source", async () => {
  const [before, after] = ["free(block);", "sink = block;"].map((end) => {
    const source = write(
      "c",
      `#include <stdlib.h>
void *volatile sink;
void keep(void)
{
    void *block = malloc(8 << 20);
    ${end}
}
int main(void) { keep(); }
`,
    );
    execFileSync("cc", ["-g", "-O0", source, "-o", `${source}.out`]);
    return `${source}.out`;
  });
  const path = write("html", "");
  scorch(["ab", "--warmup", "0", "--runs", "5", "--alloc", "-o", path, before, after]);
  const page = await open(path);
  await goTo(page, "Comparison");
  assert.match(await page.textContent("main"), /false alarm is at most 5%/);
  await page.click('[aria-label="Allocations"] tr:has-text("Leaked") a:text("+8.00 MiB in keep")');
  await shows(page, '[aria-label="Source of keep"] td.worse', "+8.00 MiB");
  await shows(page, '[aria-label="Source of keep"] ins', "    sink = block;");
});
