// All about the picked function.

import { type FunctionCost, neighboursOf } from "../../engine/functions";
import { lineCosts } from "../../engine/lines";
import type { Query } from "../../engine/query";
import { selectedTotal } from "../../engine/select";
import { useKeys } from "../../state/keys";
import { ActionButtons, keysOf } from "../../ui/actions";
import { detailsOf, figureOf, filterActions } from "../code";
import { NeighbourTable } from "./neighbour-table";
import { SourceTable } from "./source-table";

export function FunctionDetails({ query, cost }: { query: Query; cost: FunctionCost }) {
  const { callers, callees } = neighboursOf(query, cost);
  const actions = filterActions(query, cost.frame, cost.name);
  useKeys(keysOf(actions));
  const whole = selectedTotal(query);
  const figures = [
    figureOf("self", query, cost.self, whole),
    figureOf("total", query, cost.total, whole),
  ];
  return (
    <>
      <section class="function-details" aria-label="Details">
        <header>
          <h2>{cost.name}</h2>
          <ActionButtons actions={actions} />
          <p>
            {figures.map(([term, value, share]) => (
              <span>
                <span class="muted">{term}</span> {value} <span class="muted">({share})</span>
              </span>
            ))}
            <span class="muted">{detailsOf(query, cost.frame)}</span>
          </p>
        </header>
        <NeighbourTable query={query} side="Callers" rows={callers} />
        <NeighbourTable query={query} side="Callees" rows={callees} />
      </section>
      <div class="function-source">
        <SourceTable query={query} lines={lineCosts(query, cost)} />
      </div>
    </>
  );
}
