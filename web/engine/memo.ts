// The engine is pure functions of immutable tables. Remembering their last results, by the identity
// of the arguments, is what lets a view ask for everything on each render.

const KEPT_CALLS = 3;

export function memo<Args extends unknown[], Result>(
  compute: (...args: Args) => Result,
): (...args: Args) => Result {
  let calls: { args: Args; result: Result }[] = [];
  return (...args) => {
    const isSame = (known: Args) =>
      known.length === args.length && known.every((arg, i) => arg === args[i]);
    const call = calls.find((known) => isSame(known.args)) ?? { args, result: compute(...args) };
    calls = [call, ...calls.filter((other) => other !== call)].slice(0, KEPT_CALLS);
    return call.result;
  };
}

/** Remembers a result for as long as its argument lives. */
export function memoEach<Key extends object, Result>(
  compute: (key: Key) => Result,
): (key: Key) => Result {
  const results = new WeakMap<Key, Result>();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key) as Result;
  };
}
