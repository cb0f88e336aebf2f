// Opens an event of the history page when a link leads to it, and unpacks its flame graph.
"use strict";

/**
 * @param {HTMLTemplateElement} template Holds gzip, as pieces of base64.
 * @returns {Promise<string>}
 */
function unpack(template) {
  const pieces = Array.from(template.content.children, (piece) =>
    Uint8Array.from(atob(piece.textContent ?? ""), (letter) => letter.charCodeAt(0)),
  );
  return new Response(
    new Blob(pieces).stream().pipeThrough(new DecompressionStream("gzip")),
  ).text();
}

/** @param {Element} event */
async function showFlameGraph(event) {
  const template = event.querySelector("template");
  if (!template) return;
  template.remove();
  const svg = await unpack(template);
  const frame = document.createElement("iframe");
  frame.title = "Differential flame graph";
  frame.sandbox.add("allow-scripts", "allow-modals"); // its search asks with a prompt
  [, frame.width = "", frame.height = ""] = /<svg .*?width="(\d+)" height="(\d+)"/.exec(svg) ?? [];
  frame.src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  event.append(frame);
  event.scrollIntoView({ block: "nearest" });
}

/** @param {string} hash */
function openEvent(hash) {
  document.getElementById(hash.slice(1))?.setAttribute("open", "");
}

document.querySelectorAll("details.event").forEach((event) => {
  event.addEventListener("toggle", () => showFlameGraph(event));
});
document.querySelectorAll("a.event").forEach((link) => {
  link.addEventListener("click", () => openEvent(link.getAttribute("href") ?? ""));
});
openEvent(location.hash);
