// The orders of siblings that `--sort` offers.

import type { Profile, SortOrder } from "../../data/report";
import { memo } from "../../engine/memo";
import { NO_FRAME, type Paths, pathsOf, spellingOf } from "../../engine/paths";
import type { Query } from "../../engine/query";
import { type Rows, selectedRows } from "../../engine/select";
import { compareText } from "../../engine/text";
import type { Box, Graph } from "../../flame/graph";
import { type Order, byName, byWeight } from "../../flame/layout";

export const SORT_ORDERS: readonly SortOrder[] = ["name", "value", "line", "time"];

const LAST = 0xffffffff;

/** By file, and then by the lowest line that has the name. What has no file comes last. */
const bySource = memo(({ frames, names }: Profile, spelling: Uint32Array, paths: Paths): Order => {
  const lowestLine = new Uint32Array(names.length).fill(LAST);
  spelling.forEach((name, frame) => {
    lowestLine[name] = Math.min(lowestLine[name], frames.line[frame] || LAST);
  });
  const fileOf = ({ node }: Box) =>
    paths.frame[node] === NO_FRAME ? "" : names[frames.file[paths.frame[node]]];
  const lineOf = ({ node }: Box) => lowestLine[paths.name[node]];
  return (a, b) =>
    Number(fileOf(a) === "") - Number(fileOf(b) === "") ||
    compareText(fileOf(a), fileOf(b)) ||
    lineOf(a) - lineOf(b) ||
    byName(a, b);
});

/** A function's lines lie side by side, and line 9 comes before line 10. */
const byFunctionThenLine = memo((profile: Profile, paths: Paths, bySourceLine: Order): Order => {
  const functionOf = ({ node, name }: Box) =>
    paths.frame[node] === NO_FRAME
      ? name
      : profile.names[profile.frames.name.function.short[paths.frame[node]]];
  return (a, b) => compareText(functionOf(a), functionOf(b)) || bySourceLine(a, b);
});

const byFirstSample = memo((graph: Graph, paths: Paths, rows: Rows): Order => {
  const firstRow = new Uint32Array(paths.parent.length).fill(LAST);
  for (let i = rows.length - 1; i >= 0; i--) firstRow[paths.leafOf(rows[i])] = rows[i];
  const firstOf = graph.least(firstRow);
  return (a, b) => firstOf(a) - firstOf(b);
});

export function orderOf(query: Query, graph: Graph, sort: SortOrder): Order {
  const paths = pathsOf(query);
  if (sort === "value") return byWeight;
  if (sort === "time") return byFirstSample(graph, paths, selectedRows(query));
  if (sort === "name" && query.by !== "line") return byName;
  const order = bySource(query.profile, spellingOf(query), paths);
  return sort === "line" ? order : byFunctionThenLine(query.profile, paths, order);
}
