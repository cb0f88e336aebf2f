// Builds the tables of web/data/report.ts from samples that a person can read.

/** Gives each distinct key the next id, and keeps the first item that came with it. */
class Table {
  items = [];
  #ids = new Map();

  idOf(key, item = key) {
    if (!this.#ids.has(key)) this.#ids.set(key, this.items.push(item) - 1);
    return this.#ids.get(key);
  }

  column(read, Type = Uint32Array) {
    return Type.from(this.items, read);
  }
}

/** A frame is written "name" or "name:line". `code` gives a name its module, file and flags. */
export function parseFrame(text, code = {}) {
  const [, name, line = 0] = /^(.*?)(?::(\d+))?$/.exec(text);
  return { name, line: Number(line), module: "", file: "", flags: 0, ...code[name] };
}

/** What a frame is called when merging by function, line, file or module. */
export function frameName(frame, by) {
  if (by === "function") return frame.name;
  if (by === "line") return frame.line ? `${frame.name}:${frame.line}` : frame.name;
  return frame[by];
}

function framesOf(table, nameId) {
  const spellings = ["function", "line", "file", "module"].map((by) => {
    const names = table.column((frame) => nameId(frameName(frame, by)));
    return [by, { short: names, full: names }];
  });
  return {
    count: table.items.length,
    name: Object.fromEntries(spellings),
    file: table.column((frame) => nameId(frame.file)),
    line: table.column((frame) => frame.line),
    module: table.column((frame) => nameId(frame.module)),
    flags: table.column((frame) => frame.flags, Uint8Array),
  };
}

function labelSetsOf(table) {
  const labels = [...new Set(table.items.flatMap(Object.keys))].map((key) => {
    const values = new Table();
    values.idOf("");
    return { key, value: table.column((set) => values.idOf(set[key] ?? "")), values: values.items };
  });
  return { count: table.items.length, labels };
}

/**
 * A sample is `{ stack: "main;parse:12", value, root, time, labels, isWaiting }`, of which only
 * `stack` is needed. Samples come in order of time. Their values make the profile's one metric.
 */
export function profileOf(samples, { code = {}, unit = "count", sources = [], ...timing } = {}) {
  const [names, frames, stacks, roots, traces, sets] = Array.from({ length: 6 }, () => new Table());
  const nameId = (name) => names.idOf(name);
  nameId("");
  stacks.idOf("empty", { parent: 0, frame: 0 });
  roots.idOf(undefined, []);

  function push(parent, text) {
    const frame = frames.idOf(text, parseFrame(text, code));
    return stacks.idOf(`${parent};${frame}`, { parent, frame });
  }
  function traceOf(sample) {
    const root = roots.idOf(sample.root, [nameId(sample.root ?? "")]);
    const stack = sample.stack.split(";").filter(Boolean).reduce(push, 0);
    return traces.idOf(`${root};${stack}`, { root, stack });
  }
  // Traces are in order of root.
  [...samples].sort((a, b) => (a.root ?? "").localeCompare(b.root ?? "")).forEach(traceOf);

  const labelSet = Uint32Array.from(samples, ({ labels = {} }) =>
    sets.idOf(JSON.stringify(labels), labels),
  );
  const values = Float64Array.from(samples, ({ value = 1 }) => value);
  return {
    names: names.items,
    emptyStackName: nameId("[no frames]"),
    frames: framesOf(frames, nameId),
    stacks: {
      count: stacks.items.length,
      parent: stacks.column((stack) => stack.parent),
      frame: stacks.column((stack) => stack.frame),
    },
    roots: roots.items,
    traces: {
      count: traces.items.length,
      root: traces.column((trace) => trace.root),
      stack: traces.column((trace) => trace.stack),
    },
    labelSets: labelSetsOf(sets),
    metrics: [{ name: "cost", unit, counter: null, values }],
    defaultMetric: 0,
    samples: {
      count: samples.length,
      trace: Uint32Array.from(samples, traceOf),
      labelSet,
      isWaiting: Uint8Array.from(samples, ({ isWaiting = false }) => isWaiting),
      firstTimed: samples.filter(({ time }) => time === undefined).length,
      timeNs: Float64Array.from(samples, ({ time = NaN }) => time),
      lengthMetric: null,
      bucketNs: 0,
      ...timing,
    },
    sources: sources.map(({ name, file, lines }) => ({
      function: nameId(name),
      file: nameId(file),
      lines,
    })),
  };
}

/** A query for the whole profile, by function, but for what `choices` says. */
export function queryOf(profile, choices = {}) {
  const filters = { time: null, labels: [], focus: [], ignore: [], hide: [] };
  const view = { metric: profile.metrics[0], by: "function", names: "short" };
  return { profile, ...view, ...filters, ...choices };
}

export function functions(...names) {
  return names.map((name) => ({ by: "function", names: "short", name }));
}
