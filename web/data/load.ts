// Reads the report's data out of the page. `src/render/html/data.h` describes its layout.

import type { Report } from "./report";

/** Stands in the JSON for a column, whose bytes follow the JSON. */
interface ColumnNote {
  column: "u8" | "u32" | "f64";
  coding: "plain" | "signed" | "deltas" | "back" | "constant" | "doubles";
  offset: number;
  /** How many bytes each number has. */
  width: number;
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

async function unpack(pieces: HTMLCollection): Promise<Uint8Array> {
  const source = new ReadableStream<BufferSource>({
    start(controller) {
      for (const piece of pieces) controller.enqueue(decodeBase64(piece.textContent));
      controller.close();
    },
  });
  const stream = source.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Puts each byte where it belongs in memory. Browsers are little-endian, as the bytes' order is. */
function readPlain(bytes: Uint8Array, { offset, width, count }: ColumnNote, column: Column): void {
  const target = new Uint8Array(column.buffer);
  const size = column.BYTES_PER_ELEMENT;
  for (let byte = 0, at = offset; byte < width; byte++) {
    for (let row = 0; row < count; row++) target[size * row + byte] = bytes[at++];
  }
}

function readBack(bytes: Uint8Array, note: ColumnNote, column: Column): void {
  readPlain(bytes, note, column);
  for (let row = 0; row < column.length; row++) column[row] = row - column[row];
}

function readSigned(bytes: Uint8Array, note: ColumnNote, column: Column): void {
  const { coding, offset, width, factor, missing } = note;
  const isDeltas = coding === "deltas";
  const stored = column.length - missing;
  for (let i = 0, sum = 0; i < stored && width > 0; i++) {
    let high = 0;
    for (let byte = width - 1; byte > 0; byte--)
      high = 256 * high + bytes[offset + byte * stored + i];
    // The sign is the lowest bit, and is split off first: a double may not have room for it.
    const low = bytes[offset + i];
    const number = 128 * high + (low >> 1);
    sum = (isDeltas ? sum : 0) + (low & 1 ? -number - 1 : number);
    column[missing + i] = sum * factor;
  }
}

function readConstant(bytes: Uint8Array, note: ColumnNote, column: Column): void {
  readSigned(bytes, note, column.subarray(0, 1));
  column.fill(column[0]);
}

const READERS = {
  plain: readPlain,
  back: readBack,
  signed: readSigned,
  deltas: readSigned,
  constant: readConstant,
  doubles: readPlain,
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
  const pieces = document.querySelector<HTMLTemplateElement>("#data")?.content.children;
  if (!pieces?.length) throw new Error("the page holds no data");
  const bytes = await unpack(pieces);
  const jsonEnd = bytes.indexOf(0x0a);
  const report = JSON.parse(new TextDecoder().decode(bytes.subarray(0, jsonEnd))) as Report;
  fillColumns(report, bytes.subarray(jsonEnd + 1));
  return report;
}
