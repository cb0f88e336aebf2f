// Starts the system's Chromium, for the tests and the benchmarks.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";

function findChromium() {
  const places = process.env.PATH.split(delimiter);
  const paths = ["chromium", "chromium-browser"].flatMap((name) =>
    places.map((place) => join(place, name)),
  );
  return paths.find(existsSync) ?? assert.fail("there is no chromium on PATH");
}

export function launchChromium() {
  return chromium.launch({ executablePath: findChromium() });
}
