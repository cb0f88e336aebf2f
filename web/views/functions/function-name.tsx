// A function in a table, with the colour of its boxes.

import type { FunctionCost } from "../../engine/functions";
import type { Query } from "../../engine/query";
import { CodeName } from "../../ui/code-name";
import { Swatch } from "../../ui/legend";
import { placeOf } from "../code";
import { useColouring } from "../colouring";

/** As many as a screen has, on each side. */
const ROWS_COMPARED = 40;

interface Props {
  readonly query: Query;
  readonly costs: readonly FunctionCost[];
  readonly index: number;
}

export function FunctionName({ query, costs, index }: Props) {
  const cost = costs[index];
  const near = costs.slice(Math.max(0, index - ROWS_COMPARED), index + ROWS_COMPARED);
  const colouring = useColouring(query.profile);
  const place = cost.isRoot ? "label" : placeOf(query, cost.frame);
  return (
    <span class="function-name" title={cost.name} data-place={place}>
      <span class="swatch-and-name">
        <Swatch colour={colouring.colourOf(cost.frame)} />
        <span class="clipped">
          <CodeName name={cost.name} others={near.map(({ name }) => name)} />
        </span>
      </span>
    </span>
  );
}
