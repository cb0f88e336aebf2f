// A made-up recording of which every sample is known, written as pprof with a time on each.
//
// It lasts six seconds and is sampled every 10 ms. "server" waits for a lock throughout. Two workers
// serve requests; the first collects garbage from 0.2 to 0.3 of each second; both wait for I/O from
// 3.5 s to 3.8 s; and from 4 s on they compress their replies instead of rendering them.
import { write } from "./harness.js";

const MS = 1e6;

function varint(number) {
  const bytes = [];
  for (; number >= 128; number = Math.floor(number / 128)) bytes.push(128 + (number % 128));
  return [...bytes, number];
}

/** A protocol buffer from [field, value] pairs. A value is a number, text, or more pairs. */
function message(fields) {
  return fields.flatMap(([field, value]) => {
    if (typeof value === "number") return [field << 3, ...varint(value)];
    const bytes = typeof value === "string" ? [...Buffer.from(value)] : message(value);
    return [(field << 3) | 2, ...varint(bytes.length), ...bytes];
  });
}

/** Numbers keys from `first`, in the order met. */
function numbering(first) {
  const ids = new Map();
  const idOf = (key) => ids.get(key) ?? ids.set(key, ids.size + first).get(key);
  return Object.assign(idOf, { all: () => [...ids] });
}

/**
 * Writes events as a pprof file. Each is {ms, length, labels, stack}, and waits if its label "state"
 * isn't "running". A frame is [name, file, line, module]. An event with a `metric`, which is one of
 * `others`, has its length there alone.
 */
export function writePprof(events, others = []) {
  const [text, location, code, mapping] = [0, 1, 1, 1].map(numbering);
  text("");
  const label = ([key, value]) => [
    3,
    [[1, text(key)], typeof value === "number" ? [3, value] : [2, text(value)]],
  ];
  const samples = events.map(({ ms, length, labels, stack, metric }) => {
    const runs = Number(labels.state === "running");
    const frames = stack.map((frame) => [1, location(JSON.stringify(frame))]).reverse();
    const values = [
      runs,
      runs * length * MS,
      metric ? 0 : length * MS,
      ...others.map((name) => (name === metric ? length * MS : 0)),
    ].map((value) => [2, value]);
    return [2, [...frames, ...values, ...Object.entries({ ...labels, time: ms * MS }).map(label)]];
  });
  const locations = location.all().map(([json, id]) => {
    const [name, file = "", line = 0, module] = JSON.parse(json);
    const place = [
      [1, code(JSON.stringify([name, file]))],
      [2, line],
    ];
    return [
      4,
      [
        [1, id],
        [2, module ? mapping(module) : 0],
        [4, place],
      ],
    ];
  });
  const functions = code.all().map(([json, id]) => {
    const [name, file] = JSON.parse(json);
    return [
      5,
      [
        [1, id],
        [2, text(name)],
        [4, text(file)],
      ],
    ];
  });
  const mappings = mapping.all().map(([path, id]) => [
    3,
    [
      [1, id],
      [5, text(path)],
    ],
  ]);
  const metrics = Object.entries({
    samples: "count",
    cpu: "nanoseconds",
    wall: "nanoseconds",
    ...Object.fromEntries(others.map((name) => [name, "nanoseconds"])),
  }).map(([name, unit]) => [
    1,
    [
      [1, text(name)],
      [2, text(unit)],
    ],
  ]);
  const strings = text.all().map(([string]) => [6, string]);
  const fields = [metrics, samples, mappings, locations, functions, strings].flat();
  return write("pprof", Buffer.from(message(fields)));
}

export const SOURCE = `void serve(void) {
    parse();
    search(3);
    render(HEAD);
    render(BODY);
    compress();
    collect_garbage();
    read_disk();
}
`;

export function writeServerProfile() {
  const source = write("c", SOURCE);
  const own = (name, line) => [name, "app/work.c", line, "/app/server"];
  const libc = (name) => [name, "libc/misc.c", 7, "/lib/libc.so.6"];
  const serve = (line, ...frames) => [
    libc("start_thread"),
    ["serve", source, line, "/app/server"],
    ...frames,
  ];
  const search = (depth) => serve(3, ...Array(depth - 1).fill(own("search", 9)), own("search", 8));
  const compress = serve(6, ["compress", "zlib/deflate.c", 40, "/lib/libz.so.1"]);
  const request = (isLate) => [
    serve(2, own("parse", 20)),
    serve(2, own("parse", 21), libc("memcpy")),
    ...[1, 2, 3].map(search),
    ...[4, 5, 5, 5].map((line) => (isLate ? compress : serve(line, own("render", 10)))),
    serve(5, own("render", 11), libc("memcpy")),
  ];

  const events = [];
  const add = (comm, tid, state, ms, length, stack) =>
    events.push({ ms, length, labels: { comm, tid, state }, stack });
  for (let ms = 0; ms < 6000; ms += 10) {
    if (ms % 1000 === 0)
      add("server", 10, "lock", ms, 1000, [own("main", 2), ["[waiting for a lock]"]]);
    for (const worker of [1, 2]) {
      const thread = [`worker ${worker}`, 10 + worker];
      if (ms === 3500) add(...thread, "io", ms, 300, serve(8, libc("read"), ["[waiting for I/O]"]));
      if (ms >= 3500 && ms < 3800) continue;
      const collects = worker === 1 && ms % 1000 >= 200 && ms % 1000 < 300;
      const stack = collects
        ? serve(7, own("collect_garbage", 30))
        : request(ms >= 4000)[(ms / 10) % 10];
      add(...thread, "running", ms, 10, stack);
    }
  }
  return writePprof(events);
}
