// Times a viewer in Chromium, and prints the figures as JSON. bench/suites/report.py runs it.
// Usage: node bench/browser.js flame|system|speedscope FILE
import { pathToFileURL } from "node:url";

import { launchChromium } from "../tests/browser/browsers.js";

const SPEEDSCOPE = new URL("../node_modules/speedscope/dist/release/index.html", import.meta.url);
const SEARCHES = ["function17", "module3::", "function5"];
const ZOOM_PLACES = [0.1, 0.5, 0.8];

const [kind, file] = process.argv.slice(2);
const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
page.setDefaultTimeout(900_000);
const session = await page.context().newCDPSession(page);
await session.send("Performance.enable");

/** Of the page's main thread, since its process began. That is the thread that people wait for. */
async function cpuMs() {
  const { metrics } = await session.send("Performance.getMetrics");
  return 1000 * metrics.find(({ name }) => name === "ThreadTime").value;
}

/** The second frame starts once the first has been painted. */
const painted = () =>
  page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );

async function time(act, isNewProcess = false) {
  const [cpu, wall] = [isNewProcess ? 0 : await cpuMs(), performance.now()];
  await act();
  await painted();
  return { wall: performance.now() - wall, cpu: (await cpuMs()) - cpu };
}

/** Lets animations, and the collection of garbage, end. */
const settle = () => page.waitForTimeout(1000);

async function medianTime(choices, act, undo) {
  const costs = [];
  for (const choice of choices) {
    await settle();
    costs.push(await time(() => act(choice)));
    await undo();
  }
  const median = (key) => costs.map((cost) => cost[key]).sort((a, b) => a - b)[costs.length >> 1];
  return { cpu: median("cpu"), wall: median("wall") };
}

/** Gives a search all at once, as pasting does. */
async function timeSearch(open) {
  await open();
  const clear = async () => {
    await page.keyboard.press("Control+a");
    await page.keyboard.press("Backspace");
  };
  return medianTime(SEARCHES, (text) => page.keyboard.insertText(text), clear);
}

function timeOpening(address, selector) {
  return time(async () => {
    await page.goto(pathToFileURL(file).href + address);
    const isDrawn = (wanted) => document.querySelector(wanted)?.width > 0;
    await page.waitForFunction(isDrawn, selector, { polling: 50 });
  }, true);
}

async function flame() {
  const opening = await timeOpening("#view=flame&sort=value", ".flame-boxes canvas");
  const { x, y, width, height } = await page.locator(".flame-boxes").boundingBox();
  const zoomIn = (place) => page.mouse.click(x + place * width, y + height - 80);
  const zoomOut = () => page.click('.breadcrumbs button:text-is("all")');
  const zoom = await medianTime(ZOOM_PLACES, zoomIn, zoomOut);
  const search = await timeSearch(() => page.keyboard.press("/"));
  await page.keyboard.insertText(SEARCHES[0]);
  await page.getByText("% matched").waitFor();
  return { "first paint": opening, zoom, search };
}

async function system() {
  const opening = await timeOpening("#view=system", ".chart canvas");
  await page.goto(`${pathToFileURL(file).href}#view=system&collector=disk&series=vd0`);
  const chart = await page.locator('[aria-label="disk utilisation"] .chart-overlay').boundingBox();
  let peak = 0;
  for (let offset = -3; offset <= 3; offset++) {
    await page.mouse.move(chart.x + chart.width / 2 + offset, chart.y + 10);
    await painted();
    const reading = await page.textContent('[aria-label="disk utilisation"] .readings');
    peak = Math.max(peak, Number(/to ([\d.]+)%/.exec(reading)?.[1] ?? 0));
  }
  return { "first paint": opening, disk: { peak } };
}

/** Its "Left Heavy" view is the flame graph. It is chosen first, so that no other is drawn. */
async function speedscope() {
  const opening = await time(async () => {
    await page.goto(`${SPEEDSCOPE.href}#view=left-heavy`);
    await page.setInputFiles("input[type=file]", file);
    await page.getByText("Left Heavy").waitFor();
  }, true);
  const zoomIn = (place) => page.mouse.dblclick(place * 1400, 240);
  const zoom = await medianTime(ZOOM_PLACES, zoomIn, () => page.keyboard.press("0"));
  const search = await timeSearch(async () => {
    await page.keyboard.press("Control+f");
    await page.getByRole("textbox").last().focus();
  });
  await page.keyboard.insertText(SEARCHES[0]);
  await page.getByText(/^(\?|\d+)\/\d+$/).waitFor(); // the number of matches
  return { "first paint": opening, zoom, search };
}

try {
  console.log(JSON.stringify(await { flame, system, speedscope }[kind]()));
} finally {
  await browser.close();
}
