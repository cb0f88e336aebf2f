// Hover, zoom and search for scorch's flame graphs.
/* global columnsOf, shortenName */
"use strict";

/**
 * What script_data.c writes. Lengths are in pixels, and values in the profile's unit.
 * @typedef {object} PageData
 * @property {number} left
 * @property {number} width
 * @property {number} labelInset
 * @property {number} columnWidth
 * @property {string} nameType
 * @property {number} fullValue
 * @property {string[]} names
 * @property {GraphData[]} graphs
 */

/**
 * A graph has either `undrawn` or `shares`.
 * @typedef {object} GraphData
 * @property {string} heading
 * @property {[number, number, number, number, number][]} boxes In the order of their elements,
 *   each before its callees: name, depth, start, total, and the part in undrawn callees.
 * @property {number[][]} [undrawn] For each box its undrawn callees, in the same order, as runs of
 *   name, depth above the box, and total, where 0 repeats the last total.
 * @property {number[]} [shares] For each name, its total and the part of it that no box shows.
 * @property {number} unnamed The sum of the totals of names that there was no room for.
 */

/**
 * @typedef {object} Box
 * @property {Graph} graph
 * @property {number} index
 * @property {number} name
 * @property {number} depth
 * @property {number} start
 * @property {number} total
 * @property {number} undrawn
 * @property {Element} element
 * @property {Element} rect
 * @property {Element} label
 * @property {string} fill
 */

/** @typedef {{ data: GraphData, boxes: Box[], focus: Box | null }} Graph */

/** The bounds of a matched value. @typedef {{ low: number, high: number }} Bounds */

const MATCH_FILL = "rgb(230,0,230)";
const PLACE = / \([^()]*(:\d+)\)(?: \[[^\]]*\])?$/;
const MIN_LABEL_COLUMNS = 3;

/**
 * @template T
 * @param {T | null | undefined} value
 */
function required(value) {
  if (value === null || value === undefined) throw new Error("the flame graph is incomplete");
  return value;
}

/** @param {string} id */
function part(id) {
  return required(document.querySelector(`svg > #${id}`));
}

/** @type {PageData} */
const page = JSON.parse(required(part("scorch-data").textContent));

/** @type {Map<Element, Box>} */
const boxesByElement = new Map();
const graphs = readGraphs();
const query = { term: "", ignoresCase: false };

function readGraphs() {
  const elements = Array.from(part("frames").children).values();
  return page.graphs.map((data) => {
    /** @type {Graph} */
    const graph = { data, boxes: [], focus: null };
    graph.boxes = data.boxes.map(([name, depth, start, total, undrawn], index) => {
      const element = required(elements.next().value);
      const rect = required(element.children[1]);
      const label = required(element.children[2]);
      const fill = required(rect.getAttribute("fill"));
      const box = { graph, index, name, depth, start, total, undrawn, element, rect, label, fill };
      boxesByElement.set(element, box);
      return box;
    });
    return graph;
  });
}

/** @param {EventTarget | null} target */
function boxAt(target) {
  const element = target instanceof Element ? target.closest("#frames > *") : null;
  return element ? boxesByElement.get(element) : undefined;
}

// Labels

/**
 * @param {string} text
 * @param {number} width
 */
function fitLabel(text, width) {
  const columns = Math.floor((width - page.labelInset) / page.columnWidth);
  if (columns < MIN_LABEL_COLUMNS) return "";
  const place = columnsOf(text) > columns && PLACE.exec(text);
  const line = place ? required(place[1]) : "";
  if (!place || columns - line.length < MIN_LABEL_COLUMNS) return shortenName(text, columns);
  return shortenName(text.slice(0, place.index), columns - line.length) + line;
}

/** @param {Box} box */
function nameOf(box) {
  return box.depth ? required(page.names[box.name]) : "all";
}

/**
 * Undrawn callees leave the same gap above a box as its own work does.
 * @param {Box} box
 */
function undrawnNote(box) {
  const percent = Math.round((100 * box.undrawn) / box.total);
  return percent ? `; ${percent}% of it in undrawn callees` : "";
}

/**
 * The tooltip on one line. A long name gives way, so that the figures after it stay in view.
 * @param {Box} box
 * @param {number} width
 */
function detailsOf(box, width) {
  const tooltip = (box.element.firstElementChild?.textContent ?? "").replaceAll("\n", "; ");
  const name = nameOf(box);
  if (!tooltip.startsWith(name)) return tooltip;
  const figures = tooltip.slice(name.length) + undrawnNote(box);
  const room = width - (page.nameType + figures).length * page.columnWidth;
  return fitLabel(name, Math.max(room, page.width / 4)) + figures;
}

/** @param {string} id */
function textWidth(id) {
  return /** @type {SVGTextElement} */ (part(id)).getComputedTextLength();
}

/**
 * Where the line is too short for both, the matched share gives way, and then the letters narrow.
 * @param {Box | undefined} box
 */
function showDetails(box) {
  const [details, matched] = [part("details"), part("matched")];
  matched.classList.toggle("hide", query.term === "");
  const room = page.width - (query.term ? textWidth("matched") + 2 * page.columnWidth : 0);
  details.removeAttribute("textLength");
  details.setAttribute("lengthAdjust", "spacingAndGlyphs");
  details.textContent = box ? `${page.nameType} ${detailsOf(box, room)}` : " ";
  const needed = box ? textWidth("details") : -Infinity;
  if (needed > room) matched.classList.add("hide");
  if (needed > page.width) details.setAttribute("textLength", String(page.width));
  part("hint").classList.toggle("hide", box !== undefined || query.term !== "");
}

// Pictures that are taller than the window

const picture = /** @type {SVGSVGElement} */ (required(part("frames").closest("svg")));

/**
 * Keeps a line of texts in the window, on a bar of its own while it is out of its place.
 * @param {string[]} ids
 */
function pinLine(ids) {
  const texts = ids.map(part);
  const height = 2.25 * Number(picture.getAttribute("font-size"));
  const top = Number(texts[0]?.getAttribute("y")) - 0.7 * height;
  const bar = document.createElementNS(picture.namespaceURI, "path");
  bar.setAttribute("d", `M0 ${top}h${page.width + 2 * page.left}v${height}H0z`);
  picture.append(bar, ...texts);

  function follow() {
    const place = picture.getBoundingClientRect();
    if (!place.height) return; // in a frame that has no size yet
    const scale = place.height / picture.viewBox.baseVal.height;
    const [first, last] = [-place.top / scale, (innerHeight - place.top) / scale - height];
    const shift = Math.max(first, Math.min(top, last)) - top;
    bar.setAttribute("class", shift ? "bar" : "hide");
    for (const element of [bar, ...texts])
      element.setAttribute("transform", `translate(0 ${shift})`);
  }
  for (const type of ["load", "scroll", "resize"]) window.addEventListener(type, follow);
  follow();
}

/** The top of a deep graph is a few thin towers, so the window starts where the graph does. */
function revealRoot() {
  const [graph] = graphs;
  const box = graph?.focus ?? graph?.boxes[0];
  const bottom = box?.rect.getBoundingClientRect().bottom ?? 0;
  if (bottom > innerHeight) scrollBy(0, bottom - 0.8 * innerHeight);
}

// Zooming

/**
 * Where a value lies when `span` from `origin` on takes the whole width.
 * @param {number} value
 * @param {number} origin
 * @param {number} span
 */
function xOf(value, origin = 0, span = page.fullValue) {
  return Math.round(100 * (page.left + page.width * ((value - origin) / span))) / 100;
}

/**
 * @param {Box} box
 * @param {number} left
 * @param {number} right
 */
function placeBox(box, left, right) {
  const width = Number((right - left).toFixed(2));
  box.rect.setAttribute("x", String(left));
  box.rect.setAttribute("width", String(width));
  box.label.setAttribute("x", String(left + page.labelInset));
  box.label.textContent = fitLabel(nameOf(box), width);
}

/**
 * The boxes under `focus` come right after it, and its ancestors are the last before it at each
 * lower depth.
 * @param {Box} focus
 */
function relativesOf(focus) {
  const { boxes } = focus.graph;
  let end = focus.index + 1;
  while ((boxes[end]?.depth ?? 0) > focus.depth) end++;
  /** @type {Box[]} */
  const ancestors = [];
  for (const box of boxes.slice(0, focus.index))
    if (box.depth < focus.depth) ancestors[box.depth] = box;
  return { end, ancestors };
}

/**
 * Zooming to the root shows the whole graph.
 * @param {Box} focus
 */
function zoom(focus) {
  const { end, ancestors } = relativesOf(focus);
  const span = focus.depth ? focus.total : page.fullValue;
  for (const box of focus.graph.boxes) {
    const isAncestor = ancestors[box.depth] === box;
    const isInside = box.index >= focus.index && box.index < end;
    box.element.classList.toggle("parent", isAncestor);
    box.element.classList.toggle("hide", !isAncestor && !isInside);
    if (isAncestor) placeBox(box, page.left, page.left + page.width);
    if (isInside) {
      const right = xOf(box.start + box.total, focus.start, span);
      placeBox(box, xOf(box.start, focus.start, span), right);
    }
  }
  focus.graph.focus = focus.depth ? focus : null;

  const zoomed = graphs.flatMap((graph) => graph.focus ?? []);
  part("unzoom").classList.toggle("hide", zoomed.length === 0);
  remember("x", zoomed.map((box) => xOf(box.start)).join("_"));
  remember("y", zoomed.map((box) => box.rect.getAttribute("y")).join("_"));
}

function resetZoom() {
  for (const graph of graphs) if (graph.focus) zoom(required(graph.boxes[0]));
}

// Searching

/**
 * The value of the outermost matches among a box's undrawn callees.
 * @param {number[]} callees
 * @param {boolean[]} matches
 */
function undrawnMatch(callees, matches) {
  let sum = 0;
  let total = 0;
  let matchDepth = Infinity;
  for (let i = 0; i < callees.length; i += 3) {
    const depth = required(callees[i + 1]);
    total = callees[i + 2] || total;
    if (depth > matchDepth) continue;
    matchDepth = matches[required(callees[i])] ? depth : Infinity;
    if (matchDepth === depth) sum += total;
  }
  return sum;
}

/**
 * Without a list of the undrawn boxes, nothing says whether two names share their stacks. The
 * match is at least the largest name's total, and at most what all of them could add.
 * @param {GraphData} data
 * @param {boolean[]} matches
 * @param {number} drawn The value of the outermost drawn matches.
 * @param {number} room The value of the undrawn boxes that aren't inside those.
 * @returns {Bounds}
 */
function boundsFromShares({ shares = [], unnamed }, matches, drawn, room) {
  let low = drawn;
  let extra = unnamed;
  matches.forEach((isMatch, name) => {
    if (!isMatch) return;
    low = Math.max(low, required(shares[2 * name]));
    extra += required(shares[2 * name + 1]);
  });
  return { low, high: Math.max(low, drawn + Math.min(extra, room)) };
}

/**
 * Colours the matches, and outlines the boxes that have undrawn ones, where that is known.
 * @param {Graph} graph
 * @param {boolean[]} matches By name.
 * @returns {Bounds}
 */
function markMatches({ data, boxes }, matches) {
  let sum = 0;
  let room = 0;
  let matchDepth = Infinity;
  for (const box of boxes) {
    const isMatch = box.depth > 0 && matches[box.name] === true;
    const undrawn = undrawnMatch(data.undrawn?.[box.index] ?? [], matches);
    box.rect.setAttribute("fill", isMatch ? MATCH_FILL : box.fill);
    box.element.classList.toggle("holds-match", undrawn > 0);
    if (box.depth > matchDepth) continue;
    matchDepth = isMatch ? box.depth : Infinity;
    sum += isMatch ? box.total : undrawn;
    room += isMatch ? 0 : box.undrawn;
  }
  return data.undrawn ? { low: sum, high: sum } : boundsFromShares(data, matches, sum, room);
}

/**
 * One decimal, or as many as it takes to show that something matched.
 * @param {number} value
 * @param {number} whole
 */
function formatShare(value, whole) {
  const percent = 100 * (value / whole);
  if (percent === 0 || percent > 100 - 1e-9) return `${Math.round(percent)}%`;
  const decimals = Math.max(1, -Math.floor(Math.log10(percent)));
  return `${percent.toFixed(Math.min(decimals, 20))}%`;
}

/**
 * A graph among several states its total in its heading, and the share is of that.
 * @param {Graph} graph
 * @param {Bounds} bounds
 */
function formatBounds({ data, boxes }, bounds) {
  const whole = (data.heading && boxes[0]?.total) || page.fullValue;
  const low = formatShare(bounds.low, whole);
  const high = formatShare(bounds.high, whole);
  return low === high ? low : `${low} to ${high}`;
}

/** As in the report, a term is also plain text, so that a pasted "operator[]" is found. */
function queryPattern() {
  const flags = query.ignoresCase ? "i" : "";
  const literal = query.term.replace(/\W/g, "\\$&");
  try {
    return new RegExp(`${new RegExp(query.term).source}|${literal}`, flags);
  } catch {
    return new RegExp(literal, flags);
  }
}

/**
 * An empty term ends the search.
 * @param {string} term
 */
function search(term) {
  query.term = term;
  const pattern = queryPattern();
  const matches = page.names.map((name) => term !== "" && pattern.test(name));
  const shares = graphs.map((graph) => {
    const share = formatBounds(graph, markMatches(graph, matches));
    return graph.data.heading ? `${share} of "${graph.data.heading}"` : share;
  });
  part("matched").textContent = term ? `Matched: ${shares.join(", ")}` : " ";
  part("search").textContent = term ? "Reset Search" : "Search";
  part("search").classList.toggle("show", term !== "");
  showDetails(undefined);
  remember("s", term);
}

function toggleSearch() {
  search(query.term ? "" : (prompt("Search names for a regular expression:") ?? ""));
}

function toggleCase() {
  query.ignoresCase = !query.ignoresCase;
  part("ignorecase").classList.toggle("show", query.ignoresCase);
  remember("ic", query.ignoresCase ? "1" : "");
  search(query.term);
}

// The view is kept in the address, so that it can be shared.

/**
 * @param {string} key
 * @param {string} value Empty to forget the key.
 */
function remember(key, value) {
  const address = new URL(location.href);
  if (value) address.searchParams.set(key, value);
  else address.searchParams.delete(key);
  try {
    history.replaceState(null, "", address);
  } catch {
    // Sandboxed frames and data: addresses refuse this, and work well without it.
  }
}

function restoreView() {
  const saved = new URLSearchParams(location.search);
  const [xs, ys] = ["x", "y"].map((key) => saved.get(key)?.split("_") ?? []);
  for (const box of boxesByElement.values()) {
    const place = required(ys).indexOf(box.rect.getAttribute("y") ?? "");
    if (place >= 0 && !box.graph.focus && xOf(box.start) === Number(xs?.[place])) zoom(box);
  }
  if (saved.has("ic")) toggleCase();
  if (saved.has("s")) search(saved.get("s") ?? "");
}

// Events

/** @param {MouseEvent} event */
function onClick(event) {
  const box = boxAt(event.target);
  const followsLink = box?.element.localName === "a" && !event.ctrlKey && !event.metaKey;
  if (!box || followsLink) return;
  event.preventDefault();
  zoom(box);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const withControl = event.ctrlKey || event.metaKey;
  const key = event.key.toLowerCase();
  if (key === "f3" || (withControl && key === "f")) toggleSearch();
  else if (withControl && !event.shiftKey && !event.altKey && key === "i") toggleCase();
  else if (key === "escape") resetZoom();
  else return;
  event.preventDefault();
}

window.addEventListener("click", onClick);
window.addEventListener("keydown", onKey);
window.addEventListener("mouseover", (event) => showDetails(boxAt(event.target)));
window.addEventListener("mouseout", () => showDetails(undefined));
part("unzoom").addEventListener("click", resetZoom);
part("search").addEventListener("click", toggleSearch);
part("ignorecase").addEventListener("click", toggleCase);
for (const id of ["search", "ignorecase", "hint"]) part(id).classList.remove("hide");
restoreView();
window.addEventListener("load", revealRoot);
pinLine(["unzoom", "title", "search", "ignorecase"]);
pinLine(["details", "hint", "matched"]);
