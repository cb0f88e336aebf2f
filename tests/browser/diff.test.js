import assert from "node:assert/strict";
import { test } from "node:test";

import { open, scorch, write } from "./harness.js";
import { MAGENTA, box, namesOf, readBoxes, search } from "./page.js";

const BEFORE = "main;parse;lex 300\nmain;parse;gone 200\nmain;draw 500\n";
const AFTER = "main;parse;lex 300\nmain;draw 500\nmain;draw;fresh 400\n";

function diff(...args) {
  const inputs = [write("folded", BEFORE), write("folded", AFTER)];
  return open(write("svg", scorch(["diff", ...args, ...inputs])));
}

function compare() {
  const runs = (text) => Array(5).fill(write("folded", text));
  const path = write("svg", "");
  scorch(["compare", ...runs(BEFORE), "--vs", ...runs(AFTER), "-o", path]);
  return open(path);
}

async function shownWidths(page) {
  const shown = (await readBoxes(page)).filter(({ state }) => state !== "hide");
  return shown.map(({ name, width }) => [name, Math.round(width)]);
}

for (const [kind, draw] of Object.entries({ diff, compare })) {
  test(`${kind}: hovering gives before, after and change`, async () => {
    const page = await draw();
    await box(page, "parse").hover();
    assert.match(
      await page.textContent("#details"),
      /parse \(500 samples → 300 samples: -200 samples, -40.0%, -20.0% of the total\)/,
    );
  });

  test(`${kind}: a zoom keeps vanished code, and can be undone`, async () => {
    const page = await draw();
    const original = await readBoxes(page);
    await box(page, "parse").click();
    assert.deepEqual(await shownWidths(page), [
      ["all", 1180],
      ["main", 1180],
      ["parse", 1180],
      ["gone", 295],
      ["lex", 885],
    ]);
    await page.click("#unzoom");
    assert.deepEqual(await readBoxes(page), original);
  });

  test(`${kind}: a search finds new and vanished code, and gives the colours back`, async () => {
    const page = await draw();
    const original = await readBoxes(page);
    assert.equal(await search(page, "fresh|gone"), "27.3%");
    assert.deepEqual(await namesOf(page, ({ fill }) => fill === MAGENTA), ["fresh", "gone"]);
    await page.click("#search");
    assert.deepEqual(await readBoxes(page), original);
  });
}

test("compare: only the causes have colour", async () => {
  const isGrey = (fill) => new Set(fill.match(/\d+/g)).size === 1;
  assert.deepEqual(await namesOf(await compare(), ({ fill }) => !isGrey(fill)), ["fresh", "gone"]);
});

test("split: both graphs answer to hovering and searching", async () => {
  const page = await diff("--split");
  await box(page, "fresh").hover();
  assert.match(await page.textContent("#details"), /fresh \(400 samples gained\)/);
  await box(page, "gone").hover();
  assert.match(await page.textContent("#details"), /gone \(200 samples lost\)/);
  assert.equal(
    await search(page, "gone"),
    '0% of "Grew by 400 samples", 100% of "Shrank by 200 samples"',
  );
  assert.deepEqual(await namesOf(page, ({ fill }) => fill === MAGENTA), ["gone"]);
});

test("split: the graphs have one scale, and return to it after a zoom", async () => {
  const page = await diff("--split");
  const original = await readBoxes(page);
  const widths = Object.fromEntries(await shownWidths(page));
  assert.deepEqual([widths.fresh, widths.gone], [1180, 590]);
  await box(page, "parse").click();
  assert.equal(Object.fromEntries(await shownWidths(page)).gone, 1180);
  await page.click("#unzoom");
  assert.deepEqual(await readBoxes(page), original);
});

test("split: the address restores both zooms, and the status line stays readable", async () => {
  const page = await diff("--split", "--width", "600");
  await box(page, "fresh").click();
  await box(page, "gone").click();
  await search(page, "gone");
  const left = await readBoxes(page);
  await page.reload();
  assert.deepEqual(await readBoxes(page), left);

  const opacityOf = (selector) => page.$eval(selector, (own) => getComputedStyle(own).opacity);
  const faded = [".parent", ".parent text", ".parent rect"];
  assert.deepEqual(await Promise.all(faded.map(opacityOf)), ["1", "1", "0.5"]);

  await box(page, "fresh").hover();
  const details = await page.locator("#details").boundingBox();
  assert.match(await page.textContent("#details"), /fresh \(400 samples gained\)/);
  assert.ok(details.x + details.width <= 600 && !(await page.isVisible("#matched")));
  await page.mouse.move(0, 0);
  assert.ok(await page.isVisible("#matched"));
});
