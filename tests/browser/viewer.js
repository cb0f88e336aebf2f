// Uses the report's page as a person would, and asks the command line what it should show.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";

import { downloaded, open, scorch, write } from "./harness.js";

const BOX_HEIGHT = 18;

/** Writes a report. Returns a way to open it, and to run other commands on the same input. */
export function reportOf(...input) {
  const path = write("html", "");
  scorch(["report", ...input, "-o", path]);
  const print = (...args) => scorch([...args, ...input]).toString();
  return {
    print,
    top: (...args) => JSON.parse(print("top", "--json", "--limit", "0", ...args)),
    async open(tab, options = {}) {
      const page = await open(path, { viewport: { width: 1250, height: 800 }, ...options });
      await goTo(page, tab);
      return page;
    },
  };
}

export async function goTo(page, tab) {
  await page.click(`nav a:text-is("${tab}")`);
  await page.waitForSelector(`main[aria-label="${tab}"]`, { state: "attached" });
}

/** The page draws a moment after it is touched, so a wrong answer is asked for again. */
export async function eventually(read, expected) {
  const deadline = Date.now() + 15_000;
  let actual = await read();
  while (!isDeepStrictEqual(actual, expected) && Date.now() < deadline) {
    await new Promise((resolve) => setTimeout(resolve, 20));
    actual = await read();
  }
  assert.deepEqual(actual, expected);
}

export const texts = (page, selector) => page.locator(selector).allTextContents();
export const shows = (page, selector, ...expected) =>
  eventually(() => texts(page, selector), expected);
export const choose = (page, label, word) =>
  page.selectOption(`select[aria-label="${label}"]`, { label: word });
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const inAddress = (page, key) =>
  page.evaluate((name) => new URLSearchParams(location.hash.slice(1)).get(name), key);

export const count = (number) => number.toLocaleString("en-US");
export const percent = (share) => `${(100 * share).toFixed(share < 0.9995 ? 1 : 0)}%`;

export const TOTAL = '[aria-label="Selected total"] strong';

/** The text of each cell of the rows in view. */
export function tableRows(page, label) {
  return page.$$eval(`[role=table][aria-label="${label}"] .table-row`, (rows) =>
    rows.map((row) => [...row.children].map((cell) => cell.textContent)),
  );
}

/** Holds a table to the rows of `top --json` for a count, in their order. */
export function showsCosts(page, label, rows) {
  const blankIfZero = (number) => (number === 0 ? "" : count(number));
  const read = async () =>
    (await tableRows(page, label)).map((cells) => [cells.at(-1), cells[0], cells.at(-3)]);
  assert.ok(rows.length > 0);
  return eventually(
    read,
    rows.map(({ name, self, total }) => [name, blankIfZero(self), blankIfZero(total)]),
  );
}

/** A place in an element, as parts of its width and height. */
export async function placeIn(page, selector, x, y) {
  const box = await page.locator(selector).boundingBox();
  return [box.x + x * box.width, box.y + y * box.height];
}

/** A place in a row of a flame graph that stands on the floor. */
export async function placeInFlame(page, x, depth) {
  const [left, bottom] = await placeIn(page, ".flame-boxes canvas", x, 1);
  return [left, bottom - (depth + 0.5) * BOX_HEIGHT];
}

export async function drag(page, from, to) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to);
  await page.mouse.up();
}

/** The tooltip's title, and then its figures by term. */
export function tooltip(page) {
  return page.evaluate(() => {
    const terms = [...document.querySelectorAll("[role=tooltip] dt")];
    const figures = terms.map((term) => [term.textContent, term.nextSibling.textContent]);
    return [document.querySelector("[role=tooltip] h3")?.textContent, Object.fromEntries(figures)];
  });
}

export async function pointAt(page, place, title, figures) {
  await page.mouse.move(...place);
  if (figures) await eventually(() => tooltip(page), [title, figures]);
  else await shows(page, "[role=tooltip] h3", title);
}

/** What a canvas has at a place on the page, as #rrggbb. */
export function colourAt(page, selector, place) {
  return page.$eval(
    selector,
    (canvas, [x, y]) => {
      // Reading the page's own canvas again and again would draw a warning from Chromium.
      const { left, top } = canvas.getBoundingClientRect();
      const copy = new OffscreenCanvas(1, 1).getContext("2d");
      const pixel = [x - left, y - top].map((length) => -Math.floor(length * devicePixelRatio));
      copy.drawImage(canvas, ...pixel);
      const channels = [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
      return `#${channels.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
    },
    place,
  );
}

export function themeColour(page, name) {
  return page.evaluate((key) => getComputedStyle(document.body).getPropertyValue(key).trim(), name);
}

export async function exported(page, kind) {
  await press(page, "Export");
  return downloaded(page, () => press(page, kind));
}
