// Seeded random choices, so that a failure can be repeated.

export class Random {
  constructor(seed) {
    this.state = seed;
  }

  /** An integer from 0 to `count - 1`, from the high bits of a linear congruential generator. */
  below(count) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * count);
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  /** From 0 to `most` results of `make`. */
  list(most, make) {
    return Array.from({ length: this.below(most + 1) }, (_, index) => make(index));
  }
}
