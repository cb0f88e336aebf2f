// System: what the machine did during the run, how it was set up, and what recording it cost.

import type { Measure, Round, System } from "../../data/system";
import { memo } from "../../engine/memo";
import { type Query, hasTimes } from "../../engine/query";
import { linkTo, useChoice, useText } from "../../state/address";
import { formatNumber } from "../../ui/amount";
import { Checkbox, SearchBox, Select, Switch } from "../../ui/controls";
import { capitalized } from "../document";
import type { View, ViewProps } from "../view";
import { Graphs } from "./board";
import { Findings, countFindings } from "./findings";
import { isAllZero } from "./series";
import "./system.css";
import { Recorder, Settings } from "./tables";

const PARTS = ["graphs", "findings", "settings", "recorder"] as const;
type Part = (typeof PARTS)[number];

const ALL_COLLECTORS = "";
/** What is looked at first comes first. The other collectors follow as they were recorded. */
const LEADING = ["heap", "cpu", "memory", "disk", "network", "processes", "pressure", "cgroup"];

const measuresOf = memo((round: Round, part: Part): readonly Measure[] => {
  const rankOf = ({ collector }: Measure) => [...LEADING, collector].indexOf(collector);
  return round.measures
    .filter(({ collector }) => (collector === "recorder") === (part === "recorder"))
    .sort((a, b) => rankOf(a) - rankOf(b));
});

const ofCollector = memo((measures: readonly Measure[], chosen: string) =>
  measures.filter(({ collector }) => chosen === ALL_COLLECTORS || collector === chosen),
);

const withoutZeros = memo((measures: readonly Measure[]) =>
  measures.filter((measure) => !isAllZero(measure)),
);

function titleOf(system: System, part: Part): string {
  const { length: differing } = system.differences;
  if (part === "findings" && system.findings.length > 0)
    return `Findings (${countFindings(system)})`;
  if (part === "settings" && differing > 0) return `Settings (${formatNumber(differing)} changed)`;
  return capitalized(part);
}

/** The controls of the graphs, and the props that follow from them. */
function useGraphControls(round: Round, part: Part, query: Query) {
  const own = measuresOf(round, part);
  const collectors = [ALL_COLLECTORS, ...new Set(own.map(({ collector }) => collector))];
  const [collector, setCollector] = useChoice("collector", collectors);
  const [zeros, setZeros] = useChoice("zeros", ["hidden", "shown"]);
  const [axis, setAxis] = useChoice("axis", ["run", "selection"]);
  const [search, setSearch] = useText("series");
  const all = ofCollector(own, collector);
  const lively = withoutZeros(all);
  const isZoomed = axis === "selection";

  const controls = (
    <>
      {part === "graphs" && (
        <Select
          label="Collector"
          words={collectors}
          value={collector}
          onChange={setCollector}
          titleOf={(word) => word || "all"}
        />
      )}
      <Checkbox
        isChecked={zeros === "hidden"}
        onChange={(hides) => setZeros(hides ? "hidden" : "shown")}
      >
        Hide all-zero <span class="muted">{formatNumber(all.length - lively.length)}</span>
      </Checkbox>
      {query.time && (
        <Checkbox isChecked={isZoomed} onChange={(zooms) => setAxis(zooms ? "selection" : "run")}>
          Zoom in
        </Checkbox>
      )}
      <SearchBox label="Find a series" value={search} onChange={setSearch} />
    </>
  );
  const [measures, hidden] = zeros === "hidden" ? [lively, all.filter(isAllZero)] : [all, []];
  return [controls, { round, measures, hidden, search, isZoomed }] as const;
}

function Hint({ query }: { query: Query }) {
  return (
    <div class="footer">
      {query.time && hasTimes(query.profile) ? (
        <a href={linkTo({ view: "flame" })}>See what ran in the selected time</a>
      ) : (
        "Point at a graph to read all of them at that moment. Drag over one to select a time."
      )}
    </div>
  );
}

function SystemView({ report, query }: ViewProps) {
  const system = report.system as System;
  const [part, setPart] = useChoice("part", PARTS);
  const numbers = system.rounds.map((_, i) => String(i + 1));
  const [number, setNumber] = useChoice("run", numbers);
  const round = system.rounds[numbers.indexOf(number)];
  const [controls, graphProps] = useGraphControls(round, part, query);
  const hasGraphs = part === "graphs" || part === "recorder";
  return (
    <>
      <div class="toolbar system-toolbar">
        <Switch
          label="Part"
          words={PARTS}
          value={part}
          onChange={setPart}
          titleOf={(word) => titleOf(system, word)}
        />
        {hasGraphs && numbers.length > 1 && (
          <Select label="Run" words={numbers} value={number} onChange={setNumber} />
        )}
        {hasGraphs && controls}
      </div>
      <div key={part} class="document system" data-part={part}>
        <div class="sheet">
          {part === "findings" && <Findings system={system} />}
          {part === "settings" && <Settings system={system} />}
          {part === "recorder" && <Recorder round={round} />}
          {hasGraphs && <Graphs report={report} query={query} {...graphProps} />}
        </div>
      </div>
      {hasGraphs && <Hint query={query} />}
    </>
  );
}

export const systemView: View = {
  id: "system",
  title: "System",
  isShown: ({ report }) => report.system !== null,
  Component: SystemView,
};
