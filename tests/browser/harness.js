// Draws with the real binary, and opens the result from disk: in Chromium, or in Firefox if
// SCORCH_BROWSER is "firefox".
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, afterEach, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";

import { launchChromium, launchFirefox } from "./browsers.js";

export const isFirefox = process.env.SCORCH_BROWSER === "firefox";

/** For a slow test of sums or of size, which a second browser would add little to. */
export const testInChromium = isFirefox ? () => {} : test;

const binary = resolve(process.env.SCORCH ?? "build/scorch");
process.env.SCORCH_CACHE_DIR = resolve("build/test-cache"); // and not the user's own
const folder = mkdtempSync(join(tmpdir(), "scorch-browser-"));
const downloads = join(folder, "downloads");
const faults = [];
const sparePages = [];
const lentPages = [];
let browser;
let fileCount = 0;

before(async () => {
  mkdirSync(downloads);
  browser = await (isFirefox ? launchFirefox(downloads) : launchChromium());
});

afterEach(async () => {
  for (const page of lentPages.splice(0)) await takeBack(page);
  const isSpare = (context) => sparePages.some((page) => page.context() === context);
  for (const context of browser.contexts()) if (!isSpare(context)) await context.close();
  assert.deepEqual(faults.splice(0), []);
});

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Runs scorch, and returns what it prints. */
export function scorch(args, input = "") {
  return execFileSync(binary, args, { input, cwd: folder, stdio: "pipe", maxBuffer: Infinity });
}

/** Writes a new file, and returns its path. */
export function write(extension, content) {
  const path = join(folder, `${++fileCount}.${extension}`);
  writeFileSync(path, content);
  return path;
}

function watchForErrors(page) {
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
}

async function newPage(options) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(30_000);
  await page.route(/^https?:/, (route) => {
    faults.push(`request for ${route.request().url()}`);
    return route.abort();
  });
  return page;
}

/** A new window takes Firefox longer than most tests do, so plain ones are used again. */
async function lendPage(viewport) {
  const page = sparePages.pop() ?? (await newPage({ viewport }));
  lentPages.push(page);
  await page.bringToFront(); // only the front window is told when the focus moves
  if (!isDeepStrictEqual(page.viewportSize(), viewport)) await page.setViewportSize(viewport);
  return page;
}

async function takeBack(page) {
  if (page.isClosed()) return;
  await page.goto("about:blank");
  for (const event of ["dialog", "pageerror", "console"]) page.removeAllListeners(event);
  await page.mouse.move(0, 0);
  await page.emulateMedia({ colorScheme: "light" });
  sparePages.push(page);
}

/** Opens a file. An error in a script or on the console, or a request to the network, fails the test. */
export async function open(path, { viewport = { width: 1250, height: 700 }, ...options } = {}) {
  const { colorScheme, ...unusual } = options;
  const isPlain = Object.keys(unusual).length === 0;
  const page = await (isPlain ? lendPage(viewport) : newPage({ viewport, ...unusual }));
  watchForErrors(page);
  // Playwright can't change the theme of Firefox's system, so there the address asks for it.
  if (colorScheme) await page.emulateMedia({ colorScheme });
  const address = colorScheme && isFirefox ? `#theme=${colorScheme}` : "";
  await page.goto(pathToFileURL(path).href + address);
  return page;
}

/** The text of the file that an action saves. */
export async function downloaded(page, act) {
  if (!isFirefox) {
    const [download] = await Promise.all([page.waitForEvent("download"), act()]);
    return readFileSync(await download.path(), "utf8");
  }
  // Playwright misses Firefox's downloads. Until one is whole, it is empty and has a ".part".
  const earlier = readdirSync(downloads);
  await act();
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(20)) {
    const names = readdirSync(downloads).filter((name) => !earlier.includes(name));
    const isWhole = names.length === 1 && !names[0].endsWith(".part");
    const text = isWhole ? readFileSync(join(downloads, names[0]), "utf8") : "";
    if (text) return text;
  }
  assert.fail("nothing was saved");
}
