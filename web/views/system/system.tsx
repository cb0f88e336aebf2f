// System: what the machine did during the run, how it was set up, and what recording it cost.

import { useMemo } from "preact/hooks";

import type { System } from "../../data/system";
import { hasTimes } from "../../engine/query";
import { linkTo, useChoice, useText } from "../../state/address";
import { formatNumber } from "../../ui/amount";
import { Checkbox, SearchBox, Select, Switch } from "../../ui/controls";
import { capitalized } from "../document";
import type { View, ViewProps } from "../view";
import { Graphs } from "./board";
import { Findings } from "./findings";
import { pairsOf } from "./series";
import "./system.css";
import { Recorder, Settings } from "./tables";

const PARTS = ["graphs", "settings", "recorder"] as const;
const ALL_COLLECTORS = "";

function SystemView({ report, query }: ViewProps) {
  const system = report.system as System;
  const [part, setPart] = useChoice("part", PARTS);
  const [zeros, setZeros] = useChoice("zeros", ["hidden", "shown"]);
  const [axis, setAxis] = useChoice("axis", ["run", "selection"]);
  const [search, setSearch] = useText("series");

  const own = useMemo(
    () =>
      pairsOf(system).filter(
        ({ collector }) => (collector === "recorder") === (part === "recorder"),
      ),
    [system, part],
  );
  const collectors = [ALL_COLLECTORS, ...new Set(own.map(({ collector }) => collector))];
  const [chosen, setChosen] = useChoice("collector", collectors);
  const ofChosen = useMemo(
    () => own.filter(({ collector }) => !chosen || collector === chosen),
    [own, chosen],
  );
  const lively = useMemo(() => ofChosen.filter(({ isZero }) => !isZero), [ofChosen]);

  const differing = system.settings.filter(({ differs }) => differs).length;
  const titleOf = (word: string) =>
    word === "settings" && differing > 0
      ? `Settings (${formatNumber(differing)} differ)`
      : capitalized(word);
  const hasGraphs = part !== "settings";
  return (
    <>
      <div class="toolbar system-toolbar">
        <Switch label="Part" words={PARTS} value={part} onChange={setPart} titleOf={titleOf} />
        {part === "graphs" && (
          <Select
            label="Collector"
            words={collectors}
            value={chosen}
            onChange={setChosen}
            titleOf={(word) => word || "all"}
          />
        )}
        {hasGraphs && (
          <>
            <Checkbox
              isChecked={zeros === "hidden"}
              onChange={(hides) => setZeros(hides ? "hidden" : "shown")}
            >
              Hide all-zero graphs{" "}
              <span class="muted">{formatNumber(ofChosen.length - lively.length)}</span>
            </Checkbox>
            {query.time && (
              <Checkbox
                isChecked={axis === "selection"}
                onChange={(zooms) => setAxis(zooms ? "selection" : "run")}
              >
                Zoom to the selection
              </Checkbox>
            )}
            <span class="spacer" />
            <SearchBox label="Find a series" value={search} onChange={setSearch} />
          </>
        )}
      </div>
      <div key={part} class="document system">
        <div class="sheet">
          {part === "graphs" && !search && !chosen && <Findings system={system} />}
          {part === "settings" && <Settings system={system} />}
          {part === "recorder" && <Recorder system={system} />}
          {hasGraphs && (
            <Graphs
              report={report}
              query={query}
              system={system}
              pairs={zeros === "hidden" ? lively : ofChosen}
              search={search}
              isZoomed={axis === "selection"}
            />
          )}
        </div>
      </div>
      {hasGraphs && (
        <div class="footer">
          {query.time && hasTimes(query.profile) ? (
            <a href={linkTo({ view: "flame" })}>See what ran in the selected time</a>
          ) : (
            "Point at a graph to read all at that time. Drag over one to select the time."
          )}
        </div>
      )}
    </>
  );
}

export const systemView: View = {
  id: "system",
  title: "System",
  isShown: ({ report }) => report.system !== null,
  Component: SystemView,
};
