// Saves the flame graph as it is now: selected, zoomed and searched.

import { type Query, TARGET_FILTERS } from "../../engine/query";
import { type Picture, foldedLines, svgText } from "../../flame/export";
import type { Box } from "../../flame/graph";
import { printRange } from "../../state/time-range";
import { Menu } from "../../ui/actions";
import { formatPercent, formatValue } from "../../ui/amount";
import { download } from "../../ui/download";
import { Dropdown } from "../../ui/floating";

/** A picture travels without the page, so it says what it shows. */
function describeQuery(query: Query): string[] {
  return [
    query.metric.name,
    `by ${query.by}`,
    ...(query.time ? [`time ${printRange(query.time)}`] : []),
    ...query.labels.map(({ key, values }) => `${key} ${values.join(", ")}`),
    ...TARGET_FILTERS.flatMap((filter) => query[filter].map(({ name }) => `${filter} ${name}`)),
  ];
}

export function ExportMenu({
  query,
  search,
  ...picture
}: { query: Query; search: string } & Omit<Picture, "subtitle" | "describe">) {
  const { graph, look } = picture;
  const subtitle = [
    ...(look.matches
      ? [`search ${search}: ${formatPercent(look.matches.total / graph.root.total)} matched`]
      : []),
    ...describeQuery(query),
    graph.isBottomUp ? "bottom-up" : "top-down",
  ].join(" · ");
  const describe = ({ total }: Box) =>
    `${formatValue(total, query.metric)}, ${formatPercent(total / graph.root.total)}`;
  const actions = [
    {
      title: "SVG picture",
      run: () =>
        download("flame.svg", "image/svg+xml", [svgText({ ...picture, subtitle, describe })]),
    },
    {
      title: "Folded text",
      run: () => download("flame.folded", "text/plain", foldedLines(graph, look.zoomed)),
    },
  ];
  return (
    <Dropdown title="Export" isDisabled={graph.root.total === 0}>
      {(close) => <Menu actions={actions} onClose={close} />}
    </Dropdown>
  );
}
