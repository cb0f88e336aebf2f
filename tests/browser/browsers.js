// Starts the system's Chromium or Firefox, for the tests and the benchmarks.
//
// Left to themselves, both ask their makers' servers for updates and settings. So neither may look
// up a host here.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium, firefox } from "playwright-core";

function findProgram(...names) {
  const places = process.env.PATH.split(delimiter);
  const paths = names.flatMap((name) => places.map((place) => join(place, name)));
  return paths.find(existsSync) ?? assert.fail(`there is no ${names[0]} on PATH`);
}

export function launchChromium() {
  return chromium.launch({
    executablePath: findProgram("chromium", "chromium-browser"),
    args: ["--host-resolver-rules=MAP * ~NOTFOUND"],
  });
}

export function launchFirefox(downloadsPath) {
  return firefox.launch({
    downloadsPath,
    channel: "moz-firefox", // speaks WebDriver BiDi, and so needs no build of Playwright's own
    executablePath: findProgram("firefox-esr", "firefox"),
    firefoxUserPrefs: {
      "network.dns.disabled": true,
      "network.captive-portal-service.enabled": false,
      "dom.push.connection.enabled": false,
      // Playwright lets files read each other, which a user's Firefox doesn't.
      "security.fileuri.strict_origin_policy": true,
      // These only save time.
      "dom.ipc.keepProcessesAlive.file": 1,
      "dom.ipc.processPrelaunch.enabled": false,
      "browser.sessionhistory.max_total_viewers": 0,
      "browser.sessionstore.interval": 3_600_000,
      "places.history.enabled": false,
    },
  });
}
