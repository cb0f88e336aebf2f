import assert from "node:assert/strict";
import { test } from "node:test";

import { open, testInChromium, write } from "./harness.js";
import { writePprof, writeServerProfile } from "./viewer-profile.js";
import {
  TOTAL,
  choose,
  colourAt,
  count,
  eventually,
  exported,
  goTo,
  percent,
  placeInFlame,
  pointAt,
  press,
  reportOf,
  shows,
  showsCosts,
  texts,
  themeColour,
  tooltip,
} from "./viewer.js";

const server = reportOf(writeServerProfile(), "--metric", "samples");
const CRUMBS = ".breadcrumbs button";
const MATCHED = '[aria-label="Matched"]';

function figuresOf(name, ...args) {
  const { self, total } = server.top(...args).rows.find((row) => row.name === name);
  return { total: `${count(total)} samples`, self: `${count(self)} samples` };
}

/** The names in a row, from left to right, as the arrow keys meet them. */
async function walkRow(page, depth, length) {
  await page.focus(".flame-boxes");
  const keys = [...Array(depth).fill("ArrowUp"), ...Array(length - 1).fill("ArrowLeft")];
  for (const key of keys) await page.keyboard.press(key);
  const names = [];
  for (let i = 0; i < length; i++) {
    names.push((await tooltip(page))[0]);
    await page.keyboard.press("ArrowRight");
  }
  await page.locator(".flame-boxes").blur();
  return names;
}

test("a box has top's figures, and a zoom survives Back, a reload and a new selection", async () => {
  const page = await server.open("Flame graph");
  await pointAt(page, await placeInFlame(page, 0.5, 2), "serve", figuresOf("serve"));
  await pointAt(page, await placeInFlame(page, 0.1, 3), "compress", figuresOf("compress"));
  await page.mouse.click(...(await placeInFlame(page, 0.5, 3)));
  await shows(page, CRUMBS, "all", "start_thread", "serve", "render");
  await pointAt(page, await placeInFlame(page, 0.99, 3), "render", figuresOf("render"));

  await press(page, "start_thread");
  await shows(page, CRUMBS, "all", "start_thread");
  await page.goBack();
  await page.reload();
  await press(page, "Time");
  await page.keyboard.type("1s:2500ms\n");
  await shows(page, CRUMBS, "all", "start_thread", "serve", "render");
  await pointAt(
    page,
    await placeInFlame(page, 0.5, 3),
    "render",
    figuresOf("render", "--time", "1s:2500ms"),
  );

  await page.focus(".flame-boxes");
  await page.keyboard.press("Backspace");
  await shows(page, CRUMBS, "all", "start_thread", "serve");
  await page.keyboard.press("Escape");
  await page.keyboard.press("ArrowUp");
  await page.keyboard.press("Enter");
  await shows(page, CRUMBS, "all", "start_thread");
});

test("the switches order, merge, turn and colour the graph", async () => {
  const page = await server.open("Flame graph");
  const orders = {
    name: ["collect_garbage", "compress", "parse", "render", "search"],
    weight: ["render", "search", "parse", "compress", "collect_garbage"],
    line: ["search", "render", "parse", "collect_garbage", "compress"],
    time: ["parse", "search", "render", "collect_garbage", "compress"],
  };
  for (const [order, names] of Object.entries(orders)) {
    await choose(page, "Order", order);
    assert.deepEqual(await walkRow(page, 3, 5), names, order);
  }

  await choose(page, "Colour", "module");
  const { rows, total } = server.top("--by", "module");
  await shows(
    page,
    ".legend li:has(.swatch)",
    ...rows.map(({ name, self }) => `${name} ${percent(self / total)}`),
  );
  await choose(page, "Metric", "wall");
  await choose(page, "Colour", "kind");
  await shows(page, ".legend .clipped", "ordinary code", "waiting");
  await choose(page, "Metric", "samples");

  await choose(page, "Order", "weight");
  await press(page, "bottom-up");
  const [hottest] = server.top().rows;
  await pointAt(page, await placeInFlame(page, 0.01, 1), hottest.name, {
    total: `${hottest.self} samples`,
  });
  await pointAt(page, await placeInFlame(page, 0.01, 2), "search");
  assert.equal(await exported(page, "Folded text"), server.print("fold", "--reverse"));

  await press(page, "top-down");
  await choose(page, "Merge by", "line");
  await choose(page, "Names", "full");
  assert.equal(
    await exported(page, "Folded text"),
    server.print("fold", "--by", "line", "--names", "full"),
  );

  await press(page, "icicle");
  const { x, y } = await page.locator(".flame-boxes canvas").boundingBox();
  await pointAt(page, [x + 9, y + 9], "all", { total: `${count(total)} samples` });
});

/** Holds the legend to each kind's share, and the boxes on `main` to its colours, left to right. */
async function showsKinds(page, shares) {
  await choose(page, "Colour", "kind");
  const kinds = Object.entries(shares);
  const entries = ".legend li:has(.swatch)";
  await shows(page, entries, ...kinds.map(([kind, share]) => `${kind} ${percent(share)}`));
  const channelsOf = (colour) => colour.match(/\w\w/g).map((hex) => parseInt(hex, 16));
  const swatches = await page.$$eval(`${entries} .swatch`, (all) =>
    all.map(({ style }) => style.backgroundColor.match(/\d+/g).map(Number)),
  );
  let end = 0;
  for (const [i, [kind, share]] of kinds.entries()) {
    const place = await placeInFlame(page, (end += share) - 0.01, 2);
    const nearestSwatch = async () => {
      const fill = channelsOf(await colourAt(page, ".flame-boxes canvas", place));
      const distances = swatches.map((own) => Math.hypot(...own.map((part, j) => part - fill[j])));
      return [kind, distances.indexOf(Math.min(...distances))];
    };
    await eventually(nearestSwatch, [kind, i]);
  }
}

testInChromium("each kind of frame has a colour of its own, which the legend names", async () => {
  const folded = "main;a 1\nmain;b_[k] 2\nmain;c_[i] 3\nmain;d_[j] 4\n";
  await showsKinds(await reportOf(write("folded", folded)).open("Flame graph"), {
    "ordinary code": 0.1,
    kernel: 0.2,
    inlined: 0.3,
    JIT: 0.4,
  });

  const event = (state, ms, length, leaf) => ({
    ms,
    length,
    labels: { state },
    stack: [["main"], [leaf]],
  });
  const events = [event("running", 0, 10, "A"), event("io", 10, 30, "[waiting for I/O]")];
  await showsKinds(await reportOf(writePprof(events)).open("Flame graph"), {
    "ordinary code": 0.25,
    waiting: 0.75,
  });

  const box = (func, samples, flags, ...children) => ({
    func,
    file: "a.jl",
    path: "a.jl",
    line: 1,
    count: samples,
    flags,
    children,
  });
  const main = box("main", 10, 0, box("a", 2, 0), box("b", 3, 1), box("c", 5, 2));
  const julia = reportOf(
    write(
      "json",
      JSON.stringify({ 1: { ...box("root", 10, 0, main), file: "", path: "", line: 0 } }),
    ),
  );
  await showsKinds(await julia.open("Flame graph", { colorScheme: "dark" }), {
    "ordinary code": 0.2,
    "dynamic dispatch": 0.3,
    "garbage collection": 0.5,
  });
});

test("focusing and hiding keep what the options keep", async () => {
  const page = await server.open("Flame graph");
  await page.mouse.click(...(await placeInFlame(page, 0.5, 3)), { button: "right" });
  await press(page, "Focus");
  await shows(page, TOTAL, `${server.top("--focus", "^render$").total} samples`);
  await pointAt(page, await placeInFlame(page, 0.5, 2), "serve");
  await page.keyboard.press("h");
  await shows(page, ".chip", "focus render", "hide serve");
  assert.equal(
    await exported(page, "Folded text"),
    server.print("fold", "--focus", "^render$", "--hide", "^serve$"),
  );
  await pointAt(page, await placeInFlame(page, 0.5, 2), "render");
  await page.keyboard.press("d");
  await shows(page, ".function-details h2", "render");
});

testInChromium("thousands of stacks that hiding makes alike are merged", async () => {
  const pair = (_, i) => `main;f${i};leaf 1\nmain;detour;f${i};leaf ${i + 1}\n`;
  const report = reportOf(write("folded", Array.from({ length: 3000 }, pair).join("")));
  const page = await report.open("Flame graph");
  await page.evaluate(() => (location.hash += "&hide=function:detour"));
  await shows(page, ".chip", "hide detour");
  assert.equal(await exported(page, "Folded text"), report.print("fold", "--hide", "^detour$"));
});

testInChromium("a search counts nested matches once, and those too narrow to draw", async () => {
  const specks = Array.from({ length: 3000 }, (_, i) => `main;zone;speck_${i};operator[] 1\n`);
  const report = reportOf(
    write(
      "folded",
      `main;a;walk;walk;walk 3000\nmain;a;walk 3000\nmain;b 1000\n${specks.join("")}`,
    ),
  );
  const page = await report.open("Flame graph");
  const specksAt = await placeInFlame(page, 0.9, 3);
  await pointAt(page, specksAt, "3,000 narrow boxes", { together: "30.0%" });

  await page.keyboard.press("/");
  const searches = {
    walk: "walk",
    "speck_1\\d*$|^b$": "speck_1\\d*$|^b$",
    "operator[]": "operator\\[\\]",
  };
  for (const direction of ["bottom-up", "top-down"]) {
    await press(page, direction);
    for (const [search, pattern] of Object.entries(searches)) {
      await page.fill(".search", search);
      await shows(
        page,
        MATCHED,
        ` ${percent(report.top("--focus", pattern).total / 10_000)} matched`,
      );
    }
  }
  await eventually(
    () => colourAt(page, ".flame-boxes canvas", specksAt),
    await themeColour(page, "--fill-match"),
  );
  await page.fill(".search", "Walk");
  await shows(page, MATCHED, " no match");
});

test("a stack of 20,000 frames scrolls in a canvas no taller than the window", async () => {
  const frames = Array.from({ length: 20_000 }, (_, i) => `f${i}`);
  const report = reportOf(write("folded", `${frames.join(";")} 3\nf0 1\n`));
  const page = await report.open("Flame graph", { deviceScaleFactor: 2 });
  await pointAt(page, await placeInFlame(page, 0.3, 5), "f4");
  const sizes = await page.$eval(".flame-boxes canvas", (canvas) => [
    canvas.height,
    canvas.clientHeight,
  ]);
  assert.ok(sizes[1] < 800);
  assert.equal(sizes[0], 2 * sizes[1]);

  await page.mouse.wheel(0, -1e6);
  const { x, y } = await page.locator(".flame-boxes canvas").boundingBox();
  await pointAt(page, [x + 9, y + 9], "f19999", { total: "3 samples", self: "3 samples" });
  await press(page, "bottom-up");
  assert.equal(await exported(page, "Folded text"), report.print("fold", "--reverse"));
});

test("names stay text in every view, in the address and in exports", async () => {
  const hostile = '</script><img src=x onerror="console.error(1)">]]><!--&amp;#&view=%';
  const named = (what) => `${what}${hostile}`;
  const stack = [
    [named("caller"), named("file"), 1, named("module")],
    [named("leaf\x01"), named("file"), 2],
  ];
  const labels = {
    comm: named("thread"),
    tid: 1,
    state: "running",
    [named("key:")]: named("value"),
  };
  const report = reportOf(
    writePprof([0, 10].map((ms) => ({ ms, length: 10, labels, stack }))),
    "--metric",
    "samples",
  );
  const page = await report.open("Flame graph");
  await pointAt(page, await placeInFlame(page, 0.5, 1), named("caller"));
  await page.keyboard.press("f");
  await page.mouse.click(...(await placeInFlame(page, 0.5, 1)));
  await press(page, "Threads");
  await choose(page, "Label", named("key:"));
  await page.click('[aria-label="Values"] .table-row');
  await page.reload();
  await shows(page, ".chip .clipped", named("value"), named("caller"));
  await shows(page, CRUMBS, "all", named("caller"));
  assert.equal(await exported(page, "Folded text"), report.print("fold"));

  const picture = await open(write("svg", await exported(page, "SVG picture")));
  const boxes = ["all", named("caller"), named("leaf\ufffd")];
  assert.deepEqual(
    await texts(picture, "title"),
    boxes.map((name) => `${name} (2 samples, 100%)`),
  );
  assert.equal(await picture.locator("script, img, parsererror").count(), 0);

  await goTo(page, "Functions");
  await showsCosts(page, "Functions", report.top().rows);
  assert.equal(await page.locator("img").count(), 0);
  await goTo(page, "Timeline");
  await shows(page, ".lane button", `${named("thread")} (1)`);
  assert.equal(await page.locator("img").count(), 0);
});
