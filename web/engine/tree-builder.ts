// Builds a prefix tree in which siblings with the same key are one node.
//
// As in `src/profile/stacks.h`, a child that was made right after its parent is found by looking at
// the next node. Most nodes are such, so that the hash table holds only branches, and stays small.

import { ROOT } from "./tree";

export class TreeBuilder {
  private count = 1;
  private parent: Uint32Array;
  private key: Uint32Array;
  private detail: Uint32Array;
  /** Open addressing, at most half full. ROOT marks a free slot. */
  private slots: Uint32Array;
  private branchCount = 0;
  private weights: Float64Array | null = null;

  /** `findWeights` gives them by detail. It is called once two details meet, which they may never. */
  constructor(
    expectedCount: number,
    private findWeights: () => Float64Array,
    expectedBranches = 0,
  ) {
    this.slots = new Uint32Array(2 ** Math.ceil(Math.log2(2 * expectedBranches + 1024)));
    this.parent = new Uint32Array(expectedCount);
    this.key = new Uint32Array(expectedCount);
    this.detail = new Uint32Array(expectedCount);
  }

  /** Finds or adds a child. It keeps the heaviest `detail` with which it was met. */
  child(parent: number, key: number, detail: number): number {
    let node = parent + 1;
    if (node === this.count) return this.add(parent, key, detail);
    if (!this.is(node, parent, key)) {
      const slot = this.slotOf(parent, key);
      node = this.slots[slot];
      if (node === ROOT) return this.noteBranch(slot, this.add(parent, key, detail));
    }
    const weights = (this.weights ??= this.findWeights());
    if (weights[detail] > weights[this.detail[node]]) this.detail[node] = detail;
    return node;
  }

  /** For a child that is known to be new. `child` may not find it later. */
  add(parent: number, key: number, detail: number): number {
    if (this.count === this.parent.length) {
      this.parent = doubled(this.parent);
      this.key = doubled(this.key);
      this.detail = doubled(this.detail);
    }
    this.parent[this.count] = parent;
    this.key[this.count] = key;
    this.detail[this.count] = detail;
    return this.count++;
  }

  finish(): { parent: Uint32Array; key: Uint32Array; detail: Uint32Array } {
    const cut = (column: Uint32Array) => column.subarray(0, this.count);
    return { parent: cut(this.parent), key: cut(this.key), detail: cut(this.detail) };
  }

  private is(node: number, parent: number, key: number): boolean {
    return this.parent[node] === parent && this.key[node] === key;
  }

  private slotOf(parent: number, key: number): number {
    const mask = this.slots.length - 1;
    const hash = Math.imul(Math.imul(parent, 0x9e3779b1) ^ key, 0x85ebca6b);
    for (let slot = (hash ^ (hash >>> 15)) & mask; ; slot = (slot + 1) & mask) {
      const node = this.slots[slot];
      if (node === ROOT || this.is(node, parent, key)) return slot;
    }
  }

  private noteBranch(slot: number, node: number): number {
    this.slots[slot] = node;
    if (2 * ++this.branchCount > this.slots.length) this.growSlots();
    return node;
  }

  private growSlots(): void {
    const { parent, key, slots } = this;
    this.slots = new Uint32Array(4 * slots.length);
    for (const node of slots) {
      if (node !== ROOT) this.slots[this.slotOf(parent[node], key[node])] = node;
    }
  }
}

function doubled(column: Uint32Array): Uint32Array {
  const larger = new Uint32Array(2 * column.length);
  larger.set(column);
  return larger;
}
