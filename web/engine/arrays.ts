// Small tools for columns.

/** The first index from `low` up to `high` that passes a test which, once true, stays true. */
export function firstWhere(low: number, high: number, passes: (index: number) => boolean): number {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

// The typed arrays' own `map`, `filter` and `reduce` take several times as long as these loops.

export function mapIds(ids: Uint32Array, change: (id: number) => number): Uint32Array {
  const changed = new Uint32Array(ids.length);
  for (let i = 0; i < ids.length; i++) changed[i] = change(ids[i]);
  return changed;
}

export function filterIds(ids: Uint32Array, isKept: (id: number) => boolean): Uint32Array {
  const kept = new Uint32Array(ids.length);
  let count = 0;
  for (let i = 0; i < ids.length; i++) if (isKept(ids[i])) kept[count++] = ids[i];
  return kept.subarray(0, count);
}

/** Splits items by a key below `keyCount`, and keeps their order. Returns each key's items. */
export function groupBy(
  items: Uint32Array,
  keyCount: number,
  keyOf: (item: number) => number,
): (key: number) => Uint32Array {
  const keys = mapIds(items, keyOf);
  const starts = new Uint32Array(keyCount + 1);
  for (let i = 0; i < keys.length; i++) starts[keys[i] + 1]++;
  for (let key = 0; key < keyCount; key++) starts[key + 1] += starts[key];
  const next = starts.slice();
  const grouped = new Uint32Array(items.length);
  for (let i = 0; i < keys.length; i++) grouped[next[keys[i]]++] = items[i];
  return (key) => grouped.subarray(starts[key], starts[key + 1]);
}

/** 0, 1, 2 and so on. */
export function indexes(count: number): Uint32Array {
  const all = new Uint32Array(count);
  for (let i = 0; i < count; i++) all[i] = i;
  return all;
}

export function sum(values: Float64Array): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return total;
}

export function maximum(values: ArrayLike<number>): number {
  let most = 0;
  for (let i = 0; i < values.length; i++) if (values[i] > most) most = values[i];
  return most;
}

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}
