// What ran in the selected time.

import type { Query } from "../../engine/query";
import { FlameGraph, type Shape } from "../../flame/flame-graph";
import { ColourFooter } from "../colour-footer";
import { useProfileGraph } from "../flame/profile-graph";

export function RangeGraph({
  query,
  shape,
  search,
}: {
  query: Query;
  shape: Shape;
  search: string;
}) {
  const { props, legend } = useProfileGraph(query, "top-down");
  return (
    <>
      <FlameGraph label="Boxes" zoomKey="range-zoom" shape={shape} search={search} {...props} />
      <ColourFooter profile={query.profile} legend={legend} />
    </>
  );
}
