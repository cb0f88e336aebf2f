// The Functions view.

import { functionCosts, respelledCost } from "../../engine/functions";
import { pathsOf, weightsOf } from "../../engine/paths";
import { type Query, hasSamples } from "../../engine/query";
import { matcherOf } from "../../engine/text";
import { useAddress, useText } from "../../state/address";
import { formatNumber } from "../../ui/amount";
import { SearchBox } from "../../ui/controls";
import { NamingControls } from "../code";
import { ColourFooter } from "../colour-footer";
import { useColouring } from "../colouring";
import { NoSamples } from "../no-samples";
import type { View, ViewProps } from "../view";
import { FunctionDetails } from "./function-details";
import { FunctionTable, useFunctionRows } from "./function-table";
import "./functions.css";

/** A thread may be named as a function is. Either will do, if the wanted one isn't there. */
function findPicked(query: Query, address: URLSearchParams) {
  const wanted = address.get("function");
  if (!wanted) return undefined;
  const named = functionCosts(query).filter(({ name }) => name === wanted);
  const same = named.find(({ isRoot }) => isRoot === address.has("is-label")) ?? named.at(0);
  return same ?? respelledCost(query, wanted);
}

function FunctionsView({ query }: ViewProps) {
  const [search, setSearch] = useText("search");
  const costs = functionCosts(query);
  const rows = useFunctionRows(costs, search);
  const address = useAddress();
  const found = findPicked(query, address);
  const picked = found ?? rows.at(0);
  // The details follow a search that leaves out their row.
  const onSearch = (text: string) =>
    setSearch(
      text,
      found && matcherOf(text)(found.name) ? {} : { function: null, "is-label": null },
    );
  const legend = useColouring(query.profile).legendOf(pathsOf(query), weightsOf(query).self);
  return (
    <>
      <div class="toolbar">
        <NamingControls query={query} />
        <output class="muted" aria-label="Rows">
          {search && `${formatNumber(rows.length)} of `}
          {formatNumber(costs.length)} {costs.length === 1 ? "row" : "rows"}
        </output>
        {!found && address.has("function") && (
          <span class="muted clipped" role="note">
            No row for “{address.get("function")}”
          </span>
        )}
        <SearchBox label="Search" value={search} onChange={onSearch} />
      </div>
      <div class={query.profile.sources.length > 0 ? "functions with-source" : "functions"}>
        <FunctionTable query={query} rows={rows} picked={picked} />
        {picked ? (
          <FunctionDetails query={query} cost={picked} />
        ) : costs.length > 0 ? (
          <p class="empty">No name matches the search.</p>
        ) : (
          <NoSamples query={query} />
        )}
      </div>
      <ColourFooter profile={query.profile} legend={legend} />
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
