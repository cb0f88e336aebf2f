// Draws with the real binary, and opens the result in Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, afterEach, before } from "node:test";
import { pathToFileURL } from "node:url";

import { launchChromium } from "./chromium.js";

const binary = resolve(process.env.SCORCH ?? "build/scorch");
const folder = mkdtempSync(join(tmpdir(), "scorch-browser-"));
const faults = [];
let browser;
let fileCount = 0;

before(async () => {
  browser = await launchChromium();
});

afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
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

/** Opens a file. An error in a script or on the console, or a request to the network, fails the test. */
export async function open(path, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1250, height: 700 }, ...options });
  page.setDefaultTimeout(30_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  await page.route(/^https?:/, (route) => {
    faults.push(`request for ${route.request().url()}`);
    return route.abort();
  });
  await page.goto(pathToFileURL(path).href);
  return page;
}
