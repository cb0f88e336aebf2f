// A function in a table, with the colour of its boxes.

import type { FunctionCost } from "../../engine/functions";
import type { Query } from "../../engine/query";
import { CodeName } from "../../ui/code-name";
import { Swatch } from "../../ui/legend";
import { placeOf } from "../code";
import { useColouring } from "../colouring";

export function FunctionName({ query, cost }: { query: Query; cost: FunctionCost }) {
  const colouring = useColouring(query.profile);
  const place = cost.isRoot ? "label" : placeOf(query, cost.frame);
  return (
    <span class="function-name" title={cost.name} data-place={place}>
      <span class="swatch-and-name">
        <Swatch colour={colouring.colourOf(cost.frame)} />
        <span class="clipped">
          <CodeName name={cost.name} />
        </span>
      </span>
    </span>
  );
}
