// The Functions view.

import { type FunctionCost, functionCosts } from "../../engine/functions";
import { hasSamples } from "../../engine/query";
import { useAddress, useText } from "../../state/address";
import { formatNumber } from "../../ui/amount";
import { SearchBox } from "../../ui/controls";
import { NamingControls } from "../code";
import type { View, ViewProps } from "../view";
import { FunctionDetails } from "./function-details";
import { FunctionTable, useFunctionRows } from "./function-table";
import "./functions.css";

/** A thread may be named as a function is. Either will do, if the wanted one isn't there. */
function findPicked(costs: readonly FunctionCost[], address: URLSearchParams) {
  const wanted = address.get("function");
  const named = costs.filter(({ name }) => name === wanted);
  return named.find(({ isRoot }) => isRoot === address.has("is-label")) ?? named.at(0);
}

function FunctionsView({ query }: ViewProps) {
  const [search, setSearch] = useText("search");
  const costs = functionCosts(query);
  const rows = useFunctionRows(costs, search);
  const picked = findPicked(costs, useAddress()) ?? rows.at(0);
  return (
    <>
      <div class="toolbar">
        <NamingControls query={query} />
        <output class="muted" aria-label="Rows">
          {search && `${formatNumber(rows.length)} of `}
          {formatNumber(costs.length)} {costs.length === 1 ? "row" : "rows"}
        </output>
        <SearchBox label="Search" value={search} onChange={setSearch} />
      </div>
      <div class="functions">
        <FunctionTable query={query} rows={rows} picked={picked} />
        {picked ? (
          <FunctionDetails query={query} cost={picked} />
        ) : (
          <p class="empty">
            {costs.length > 0 ? "No name matches the search." : "The selection has no samples."}
          </p>
        )}
      </div>
    </>
  );
}

export const functionsView: View = {
  id: "functions",
  title: "Functions",
  isShown: ({ query }) => hasSamples(query.profile),
  Component: FunctionsView,
  keys: [
    ["↑ ↓", "move in a table, after a click or Tab"],
    ["Enter", "go to the caller or callee"],
    ["f h i", "focus on, hide or ignore the function"],
  ],
};
