// What a step keeps and what it undoes: the zoom, the picked function, Back, and the keyboard's focus.
import assert from "node:assert/strict";
import { test } from "node:test";

import { writeServerProfile } from "./viewer-profile.js";
import { choose, eventually, exported, inAddress, placeInFlame } from "./viewer.js";
import { pointAt, press, reportOf, shows } from "./viewer.js";

const server = reportOf(writeServerProfile(), "--metric", "samples");
const SEARCH = '[aria-label="Search"]';
const ZOOMED = ".breadcrumbs [aria-current=true]";
const PICKED = ".function-details h2";

const focused = (page) => page.evaluate(() => document.activeElement.textContent);

async function zoomTo(page, x, depth, name) {
  await pointAt(page, await placeInFlame(page, x, depth), name);
  await page.mouse.click(...(await placeInFlame(page, x, depth)));
  await shows(page, ZOOMED, name);
}

test("Back undoes one step and never the theme, and a zoom outlasts new names", async () => {
  const page = await server.open("Flame graph");
  await page.locator(SEARCH).pressSequentially("ren");
  await zoomTo(page, 0.99, 3, "search");
  await page.locator(SEARCH).pressSequentially("der");
  await press(page, "Light or dark");
  await page.evaluate(() => history.back());
  await eventually(() => page.inputValue(SEARCH), "ren");
  await shows(page, ZOOMED, "search");
  await eventually(() => inAddress(page, "theme"), "dark");

  await pointAt(page, await placeInFlame(page, 0.5, 2), "serve");
  await page.keyboard.press("h");
  await shows(page, ".breadcrumbs button", "all", "start_thread", "search");
  await choose(page, "Merge by", "file");
  await shows(page, ZOOMED, "app/work.c");
  await choose(page, "Merge by", "line");
  await shows(page, ZOOMED, "search (app/work.c:9)");
  await press(page, "Clear");
  await eventually(() => page.locator(".breadcrumbs button").count(), 4);
  await shows(page, ZOOMED, "search (app/work.c:9)");

  // A select that has the focus leaves the shortcuts alone.
  await page.mouse.move(0, 0);
  await page.focus('select[aria-label="Merge by"]');
  await page.keyboard.press("m");
  await page.keyboard.press("Escape");
  await shows(page, ZOOMED, "all");
  assert.equal(await inAddress(page, "by"), "line");

  await press(page, "Export");
  await eventually(() => focused(page), "SVG picture");
  await page.keyboard.press("ArrowDown");
  assert.equal(await focused(page), "Folded text");
  await page.keyboard.press("Escape");
  assert.match(await exported(page, "SVG picture"), />search ren: [\d.]+% matched · samples/);
});

test("the picked function outlasts new names, follows a search, and leads to its root", async () => {
  const page = await server.open("Functions");
  await page.click('.function-name[title="parse"]');
  await choose(page, "Merge by", "line");
  await shows(page, PICKED, "parse (app/work.c:20)");
  await choose(page, "Merge by", "function");
  await shows(page, PICKED, "parse");

  await page.fill(SEARCH, "serv");
  await shows(page, PICKED, "serve");
  await page.focus('[aria-label="Callers"]');
  await page.keyboard.press("ArrowDown");
  await page.waitForSelector('[aria-label="Callers"] [aria-current=true]');
  await page.keyboard.press("Enter");
  await shows(page, PICKED, "start_thread");
  assert.equal(await focused(page), "No callers.");
});
