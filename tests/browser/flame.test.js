import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";

import { open, scorch, testInChromium, write } from "./harness.js";
import { MAGENTA, box, namesOf, readBoxes, search } from "./page.js";
import { eventually } from "./viewer.js";

const LONG_NAME = "a_name_that_is_much_too_long_for_its_box";
const PROFILE = `main;parse;lex 300
main;parse;parse;lex 100
main;parse;${LONG_NAME} 100
main;Render;draw 400
main;operator() 100
`;

function flame(input, ...args) {
  return open(write("svg", scorch(["flame", ...args], input)));
}

/** The percentage that `--focus` keeps. */
function focusShare(path, pattern) {
  const total = (...args) => JSON.parse(scorch(["top", "--json", path, ...args])).total;
  return (100 * total("--focus", pattern)) / total();
}

function assertSameShare(shown, percent) {
  assert.match(shown, /^[\d.]+%$/);
  const decimals = shown.match(/\.(\d+)/)?.[1].length ?? 1;
  assert.equal(parseFloat(shown).toFixed(decimals), percent.toFixed(decimals));
}

/** One wide box, and `count` random stacks that are mostly too narrow to draw. */
function wideProfile(count, nameOf = (number) => `f${number}`, nameCount = 200) {
  let seed = 1;
  const next = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const lines = Array.from({ length: count }, () => {
    const frames = Array.from({ length: 5 }, () => nameOf(next(nameCount)));
    return `main;${frames.join(";")} ${1 + next(5)}\n`;
  });
  return write("folded", `main;wide ${count}\n${lines.join("")}`);
}

test("hovering fills the status line", async () => {
  const page = await flame(PROFILE, "--nametype", 'The "frame":');
  await box(page, "draw").hover();
  assert.equal(await page.textContent("#details"), 'The "frame": draw (400 samples, 40.00%)');
  await page.hover("#title");
  assert.equal(await page.textContent("#details"), " ");
});

test("the status line tells undrawn callees from a box's own work", async () => {
  const page = await flame(PROFILE, "--minwidth", "15%");
  await box(page, "parse").hover();
  assert.match(await page.textContent("#details"), /50.00%\); 40% of it in undrawn callees$/);
});

test("the figures of a very long name stay in view", async () => {
  const page = await flame(`${"x".repeat(500)} 100\n`);
  await box(page, "x+").hover();
  assert.match(await page.textContent("#details"), /x\.\. \(100 samples, 100.00%\)$/);
  const { x, width } = await page.locator("#details").boundingBox();
  assert.ok(x + width <= 1200);
});

test("a click zooms, and resetting restores each box", async () => {
  const page = await flame(`${PROFILE}main;日本語の関数の名前です 60\n`);
  const original = await readBoxes(page);
  assert.match(original.find(({ name }) => name === LONG_NAME).label, /^a_name.*\.\.$/);
  assert.equal(await page.isVisible("#unzoom"), false);

  await box(page, "parse").first().click();
  const shown = (await readBoxes(page)).filter(({ state }) => state !== "hide");
  assert.deepEqual(
    shown.map(({ name, x, width, state }) => [name, x, width, state]),
    [
      ["all", 10, 1180, "parent"],
      ["main", 10, 1180, "parent"],
      ["parse", 10, 1180, ""],
      [LONG_NAME, 10, 236, ""],
      ["lex", 246, 708, ""],
      ["parse", 954, 236, ""],
      ["lex", 954, 236, ""],
    ],
  );
  await box(page, LONG_NAME).click();
  assert.equal(await box(page, LONG_NAME).locator("text").textContent(), LONG_NAME);

  await box(page, "main").click();
  assert.deepEqual(await namesOf(page, ({ state }) => state !== ""), ["all"]);
  await page.click("#unzoom");
  assert.deepEqual(await readBoxes(page), original);
  assert.equal(await page.isVisible("#unzoom"), false);
});

test("a search colours names, and counts nested matches once", async () => {
  const page = await flame(PROFILE);
  const original = await readBoxes(page);
  page.once("dialog", (dialog) => dialog.accept("^(parse|lex)$"));
  await page.click("#search");
  assert.equal(await page.textContent("#matched"), "Matched: 50.0%");

  await box(page, "parse").first().click();
  const matched = await namesOf(page, ({ fill }) => fill === MAGENTA);
  assert.deepEqual(matched, ["parse", "lex", "parse", "lex"]);

  await page.keyboard.press("Escape");
  await page.click("#search");
  assert.deepEqual(await readBoxes(page), original);
  assert.equal(await page.isVisible("#matched"), false);
});

test("a search sees only names, and can ignore case", async () => {
  const page = await flame(PROFILE);
  assert.equal(await search(page, "samples|400|^all$"), "0%");
  assert.equal(await search(page, "."), "100%");
  assert.equal(await search(page, "operator("), "10.0%");
  assert.equal(await search(await flame("a;operator[] 1\na;operator 3\n"), "operator[]"), "25.0%");
  assert.equal(await search(page, "render"), "0%");
  await page.click("#ignorecase");
  assert.equal(await page.textContent("#matched"), "Matched: 40.0%");
  await page.keyboard.press("Control+i");
  assert.equal(await page.textContent("#matched"), "Matched: 0%");
});

test("the address keeps the zoom and the search", async () => {
  const page = await flame(PROFILE);
  await box(page, "parse").last().click();
  await page.click("#ignorecase");
  await search(page, "LEX|&");
  const left = await readBoxes(page);
  await page.reload();
  assert.deepEqual(await readBoxes(page), left);
  assert.equal(await page.textContent("#matched"), "Matched: 40.0%");
});

testInChromium("the matched share of a real recording is the command line's", async () => {
  const path = resolve("tests/fixtures/perf-script/default.txt.gz");
  const { rows } = JSON.parse(scorch(["top", "--json", path]));
  const names = rows.map(({ name }) => name).filter((name) => /^\w+$/.test(name));
  assert.ok(names.length >= 3);
  for (const args of [[], ["--minwidth", "30%"], ["--flamechart", "--minwidth", "5%"]]) {
    const page = await flame("", path, ...args);
    for (const pattern of [`^${names[0]}$`, names.slice(1, 3).join("|"), "e"])
      assertSameShare(await search(page, pattern), focusShare(path, pattern));
  }
});

test("boxes too narrow to draw count exactly, while they are few", async () => {
  const path = wideProfile(4000);
  const page = await flame("", path, "--minwidth", "2");
  for (const pattern of ["^f7$", "^f1", "f2$|wide"])
    assertSameShare(await search(page, pattern), focusShare(path, pattern));
  assert.ok((await namesOf(page, ({ state }) => state === "holds-match")).length > 0);
});

async function assertRangeHolds(page, path, pattern) {
  const shown = await search(page, pattern);
  const [low, high = low] = shown.split(" to ").map(parseFloat);
  const share = focusShare(path, pattern);
  assert.ok(low - 0.05 <= share && share <= high + 0.05, `${share} is outside ${shown}`);
  assert.ok(high <= 100);
}

testInChromium("with very many, one name is exact and several give a range", async () => {
  const path = wideProfile(20000);
  const page = await flame("", path, "--minwidth", "2");
  for (const pattern of ["^f7$", "wide", "main|f1"])
    assertSameShare(await search(page, pattern), focusShare(path, pattern));
  for (const pattern of ["^f1", "^f1[0-4]$", "^f"]) await assertRangeHolds(page, path, pattern);
});

test("names that there is no room for widen the range", async () => {
  const path = wideProfile(1000, (number) => `f${number}_${"x".repeat(1000)}`, 1e6);
  const page = await flame("", path, "--minwidth", "2");
  await assertRangeHolds(page, path, "^f12");
});

testInChromium("a stack 100,000 deep opens, and its leaf can be searched for", async () => {
  const page = await flame(`${"r;".repeat(99_999)}leaf 300\nother 100\n`);
  assert.ok((await page.locator("svg").boundingBox()).height < 32_767);
  assert.equal(await search(page, "leaf"), "75.0%");
  // In Firefox, Playwright can't scroll to a part of an SVG file.
  const place = await box(page, "other").evaluate((own) => {
    scrollBy(0, own.getBoundingClientRect().top - 300);
    const { left, top } = own.getBoundingClientRect();
    return [left + 5, top + 5];
  });
  await page.mouse.click(...place);
  assert.deepEqual(await namesOf(page, ({ state }) => state !== "hide"), ["all", "other"]);
});

test("markup in names and options stays text", async () => {
  const name = `]]></script><script>throw(1)</script><!--&"'é`;
  const options = ["--title", "--nametype", "--countname", "--fonttype", "--notes"];
  const input = Buffer.concat([Buffer.from(`${name};`), Buffer.from("\x01\xff 100\n", "latin1")]);
  for (const encoding of ["UTF-8", "ISO-8859-1"]) {
    const page = await flame(input, "--encoding", encoding, ...options.flatMap((o) => [o, name]));
    assert.equal(await page.textContent("#title"), name);
    const drawn = await readBoxes(page);
    assert.deepEqual(
      drawn.map(({ label }) => label),
      ["all", name, "\\x01\ufffd"],
    );
    await box(page, "all").click();
    assert.deepEqual(await readBoxes(page), drawn);
    assert.equal(await search(page, "<script>.*é"), "100%");
  }
});

test("a linked box follows its link, and zooms with Ctrl", async () => {
  const target = write("html", "<title>source</title>");
  const attributes = write("txt", `draw\thref=file://${target}\n`);
  const page = await flame(PROFILE, "--nameattr", attributes);
  await box(page, "draw").click({ modifiers: ["Control"] });
  assert.ok(await page.isVisible("#unzoom"));
  await box(page, "draw").click();
  await page.waitForURL(`file://${target}`);
});

test("without scripts there are labels and captions, and no dead controls", async () => {
  const svg = scorch(["flame", "--width", "600"], PROFILE).toString();
  const page = await open(write("svg", svg.replace(/<script.*<\/script>| onload="[^"]*"/gs, "")));
  assert.ok(await box(page, "draw").locator("text").isVisible());
  for (const id of ["search", "ignorecase", "unzoom", "hint"])
    assert.equal(await page.isVisible(`#${id}`), false);

  const picture = await page.locator("svg").boundingBox();
  const captions = await page.locator("#captions").boundingBox();
  assert.ok(captions.x + captions.width <= picture.x + picture.width);
  assert.ok(captions.y + captions.height <= picture.y + picture.height);
});

test("a deep graph opens at its root, with its controls in the window", async () => {
  const page = await flame(`main;work 99\nmain;${"import;".repeat(250)}load 1\n`);
  const isInWindow = async (locator) => {
    const { top, bottom } = await locator.evaluate((own) => own.getBoundingClientRect().toJSON());
    return top >= 0 && bottom <= page.viewportSize().height;
  };
  const controls = ["#search", "#title", "#hint"].map((id) => page.locator(id));
  const parts = [box(page, "all"), box(page, "work"), ...controls];
  await eventually(() => Promise.all(parts.map(isInWindow)), Array(parts.length).fill(true));

  await page.evaluate(() => scrollTo(0, 1000));
  await eventually(() => Promise.all(controls.map(isInWindow)), [true, true, true]);
});
