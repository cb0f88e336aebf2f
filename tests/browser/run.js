// Runs the tests in Chromium and in Firefox. Starting a browser is slow, so there are only two
// processes for each, which share out the files.
// Usage: node tests/browser/run.js [chromium|firefox]...
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { text } from "node:stream/consumers";

const PARTS = [0, 1];
/** It tests a format, with an application that Firefox doesn't run from disk. */
const FOR_CHROMIUM = "speedscope.test.js";

async function loadTests(part) {
  const files = readdirSync(new URL(".", import.meta.url))
    .filter((name) => name.endsWith(".test.js"))
    .filter((name) => name !== FOR_CHROMIUM || process.env.SCORCH_BROWSER === "chromium");
  const own = files.filter((_, i) => i % PARTS.length === part);
  // As one module, they are all loaded before the first test starts.
  const imports = own.map((name) => `import ${JSON.stringify(new URL(name, import.meta.url))};`);
  await import(`data:text/javascript,${encodeURIComponent(imports.join(""))}`);
}

async function runPart(browser, part) {
  const child = spawn(process.execPath, ["--test-reporter=spec", process.argv[1]], {
    env: { ...process.env, SCORCH_BROWSER: browser, SCORCH_PART: part },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [output, [status]] = await Promise.all([text(child.stdout), once(child, "close")]);
  console.log(`== ${browser}, part ${part + 1} of ${PARTS.length}\n${output}`);
  if (status !== 0) process.exitCode = 1;
}

if (process.env.SCORCH_PART) {
  await loadTests(Number(process.env.SCORCH_PART));
} else {
  const browsers = process.argv.length > 2 ? process.argv.slice(2) : ["firefox", "chromium"];
  await Promise.all(browsers.flatMap((browser) => PARTS.map((part) => runPart(browser, part))));
}
