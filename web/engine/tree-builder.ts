// Builds a prefix tree in which siblings with the same key are one node.

import { ROOT } from "./tree";

export class TreeBuilder {
  private count = 1;
  private parent: Uint32Array;
  private key: Uint32Array;
  private detail: Uint32Array;
  /** Open addressing, at most half full. ROOT marks a free slot. */
  private slots: Uint32Array;

  /** `weights` is by detail. */
  constructor(
    expectedCount: number,
    private weights: Float64Array,
  ) {
    const capacity = 2 ** Math.ceil(Math.log2(expectedCount + 16));
    this.parent = new Uint32Array(capacity);
    this.key = new Uint32Array(capacity);
    this.detail = new Uint32Array(capacity);
    this.slots = new Uint32Array(2 * capacity);
  }

  /** Finds or adds a child. It keeps the heaviest `detail` with which it was met. */
  child(parent: number, key: number, detail: number): number {
    if (this.count === this.parent.length) this.grow();
    const slot = this.slotOf(parent, key);
    if (this.slots[slot] === ROOT) {
      this.parent[this.count] = parent;
      this.key[this.count] = key;
      this.detail[this.count] = detail;
      this.slots[slot] = this.count++;
    }
    const node = this.slots[slot];
    if (this.weights[detail] > this.weights[this.detail[node]]) this.detail[node] = detail;
    return node;
  }

  finish(): { parent: Uint32Array; key: Uint32Array; detail: Uint32Array } {
    const cut = (column: Uint32Array) => column.slice(0, this.count);
    return { parent: cut(this.parent), key: cut(this.key), detail: cut(this.detail) };
  }

  private slotOf(parent: number, key: number): number {
    const mask = this.slots.length - 1;
    const hash = Math.imul(Math.imul(parent, 0x9e3779b1) ^ key, 0x85ebca6b);
    for (let slot = (hash ^ (hash >>> 15)) & mask; ; slot = (slot + 1) & mask) {
      const node = this.slots[slot];
      if (node === ROOT || (this.parent[node] === parent && this.key[node] === key)) return slot;
    }
  }

  private grow(): void {
    this.parent = doubled(this.parent);
    this.key = doubled(this.key);
    this.detail = doubled(this.detail);
    this.slots = new Uint32Array(2 * this.slots.length);
    for (let node = 1; node < this.count; node++) {
      this.slots[this.slotOf(this.parent[node], this.key[node])] = node;
    }
  }
}

function doubled(column: Uint32Array): Uint32Array {
  const larger = new Uint32Array(2 * column.length);
  larger.set(column);
  return larger;
}
