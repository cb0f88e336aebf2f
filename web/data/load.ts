// Reads the report's data out of the page. `src/render/report/data.h` describes its layout.

import type { Report } from "./report";

/** Stands in the JSON for a column, whose bytes follow the JSON. */
interface ColumnNote {
  column: "u8" | "u32" | "f64";
  coding: "plain" | "signed" | "deltas" | "back" | "constant" | "doubles";
  offset: number;
  count: number;
  /** What each number was divided by. */
  factor: number;
  /** How many NaNs come first, which have no bytes. */
  missing: number;
}

type Column = Uint8Array | Uint32Array | Float64Array;

const COLUMN_TYPES = { u8: Uint8Array, u32: Uint32Array, f64: Float64Array };

function decodeBase64(text: string): Uint8Array<ArrayBuffer> {
  const native = Uint8Array as { fromBase64?: (text: string) => Uint8Array<ArrayBuffer> };
  if (native.fromBase64) return native.fromBase64(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

async function inflate(packed: Uint8Array<ArrayBuffer>): Promise<Uint8Array> {
  const source = new ReadableStream<BufferSource>({
    start(controller) {
      controller.enqueue(packed);
      controller.close();
    },
  });
  const stream = source.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Ids are most of the data, and 32-bit arithmetic reads them several times as fast. */
function readIds(bytes: Uint8Array, { coding, offset }: ColumnNote, column: Column): void {
  const isBack = coding === "back";
  for (let row = 0, at = offset; row < column.length; row++) {
    let byte = bytes[at++];
    let id = byte & 0x7f;
    for (let shift = 7; byte >= 0x80; shift += 7) {
      byte = bytes[at++];
      id |= (byte & 0x7f) << shift;
    }
    column[row] = isBack ? row - id : id;
  }
}

function readSigned(bytes: Uint8Array, note: ColumnNote, column: Column): void {
  const { coding, offset, factor, missing } = note;
  const isDeltas = coding === "deltas";
  let sum = 0;
  for (let row = missing, at = offset; row < column.length; row++) {
    // The sign is the lowest bit, and is split off first: a double may not have room for it.
    let byte = bytes[at++];
    const isNegative = (byte & 1) === 1;
    let number = (byte & 0x7f) >> 1;
    for (let weight = 64; byte >= 0x80; weight *= 128) {
      byte = bytes[at++];
      number += (byte & 0x7f) * weight;
    }
    sum = (isDeltas ? sum : 0) + (isNegative ? -number - 1 : number);
    column[row] = sum * factor;
  }
}

function readConstant(bytes: Uint8Array, note: ColumnNote, column: Column): void {
  readSigned(bytes, note, column.subarray(0, 1));
  column.fill(column[0]);
}

/** Browsers are little-endian, as the planes' order is. */
function readDoubles(bytes: Uint8Array, { offset, count }: ColumnNote, column: Column): void {
  const target = new Uint8Array(column.buffer);
  for (let plane = 0, at = offset; plane < 8; plane++) {
    for (let row = 0; row < count; row++) target[8 * row + plane] = bytes[at++];
  }
}

const READERS = {
  plain: readIds,
  back: readIds,
  signed: readSigned,
  deltas: readSigned,
  constant: readConstant,
  doubles: readDoubles,
};

function readColumn(bytes: Uint8Array, note: ColumnNote): Column {
  const column = new COLUMN_TYPES[note.column](note.count);
  column.fill(NaN, 0, note.missing);
  READERS[note.coding](bytes, note, column);
  return column;
}

/** Replaces each note with its column. No key of the JSON comes from a profile's own text. */
function fillColumns(node: object, bytes: Uint8Array): void {
  if (Array.isArray(node) && typeof node[0] === "string") return;
  const parent = node as Record<string, unknown>;
  for (const [key, child] of Object.entries(parent)) {
    if (typeof child !== "object" || child === null) continue;
    if ("column" in child) parent[key] = readColumn(bytes, child as ColumnNote);
    else fillColumns(child, bytes);
  }
}

/** Decodes the report that this page carries. */
export async function loadReport(): Promise<Report> {
  const element = document.getElementById("data");
  if (!element?.textContent) throw new Error("the page holds no data");
  const bytes = await inflate(decodeBase64(element.textContent));
  const jsonEnd = bytes.indexOf(0x0a);
  const report = JSON.parse(new TextDecoder().decode(bytes.subarray(0, jsonEnd))) as Report;
  fillColumns(report, bytes.subarray(jsonEnd + 1));
  return report;
}
