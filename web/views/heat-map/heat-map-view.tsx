// The Heat map view: the map, and below it a flame graph of what is selected on it.

import { usePalette } from "../../design/theme";
import { activityOf } from "../../engine/activity";
import { type Query, type TimeRange, hasTimes } from "../../engine/query";
import { rowsAtAnyTime } from "../../engine/select";
import { SHAPES } from "../../flame/flame-graph";
import { navigate, useChoice, useText } from "../../state/address";
import { useKeys } from "../../state/keys";
import { selectTime } from "../../state/selection";
import { printRange, useRange } from "../../state/time-range";
import { formatValue } from "../../ui/amount";
import { Chip } from "../../ui/chip";
import { SearchBox, Select, Switch } from "../../ui/controls";
import { RampLegend } from "../../ui/legend";
import { formatElapsed, formatRange } from "../../ui/time";
import type { Figure } from "../../ui/tooltip";
import type { View, ViewProps } from "../view";
import { columnChoices, shapeOf } from "./grid";
import { fullHeat } from "./heat";
import { HeatMap } from "./heat-map";
import { RangeDiff } from "./range-diff";
import { RangeGraph } from "./range-graph";
import "./heat-map.css";

const setBaseline = (range: TimeRange | null) => navigate({ baseline: printRange(range) });

function Baseline({ query, baseline }: { query: Query; baseline: TimeRange | null }) {
  const keep = () => query.time && navigate({ baseline: printRange(query.time), time: null });
  useKeys({ b: keep });
  if (!baseline) {
    return (
      <button
        disabled={!query.time}
        title="Then select another range to compare. Or Shift-drag a baseline."
        onClick={keep}
      >
        Use as baseline
      </button>
    );
  }
  return <Chip term="baseline" value={formatRange(baseline)} onRemove={() => setBaseline(null)} />;
}

function HeatMapView({ query }: ViewProps) {
  const { profile, metric, time } = query;
  const { words, best } = columnChoices(profile);
  const [column, setColumn] = useChoice("column", words, best);
  const shape = shapeOf(profile, column);
  const cellCount = Math.ceil(profile.samples.endNs / shape.cellNs);
  const activity = activityOf(profile, metric, rowsAtAnyTime(query), shape.cellNs, cellCount);

  // Together, running and waiting would only count the threads.
  const found = (["running", "waiting"] as const).filter((part) => fullHeat(activity[part]) > 0);
  const [part, setPart] = useChoice("heat", found, found.at(0) ?? "running");
  const figuresOf = (cell: number) =>
    found.map((name): Figure => [name, formatValue(activity[name][cell] ?? 0, metric)]);

  const baseline = useRange("baseline", profile);
  const [graphShape] = useChoice("shape", SHAPES);
  const [search, setSearch] = useText("search");
  const high = `${formatValue(fullHeat(activity[part]), metric)} in ${formatElapsed(shape.cellNs)}`;
  return (
    <>
      <div class="toolbar">
        <Select label="Column" words={words} value={column} onChange={setColumn} />
        {found.length > 1 && <Switch label="Heat" words={found} value={part} onChange={setPart} />}
        <RampLegend colours={usePalette().heat} low="0" high={high} />
        <Baseline query={query} baseline={baseline} />
        {!time && (
          <span class="muted">Drag to select {baseline ? "a range to compare" : "a range"}</span>
        )}
        <SearchBox label="Search" value={search} onChange={setSearch} />
      </div>
      <HeatMap
        shape={shape}
        cells={activity[part]}
        ranges={{ selection: time, baseline }}
        figuresOf={figuresOf}
        onSelect={(role, range) => (role === "baseline" ? setBaseline : selectTime)(range)}
      />
      {time && baseline ? (
        <RangeDiff
          query={query}
          time={time}
          baseline={baseline}
          shape={graphShape}
          search={search}
        />
      ) : (
        <RangeGraph query={query} shape={graphShape} search={search} />
      )}
    </>
  );
}

export const heatMapView: View = {
  id: "heat-map",
  title: "Heat map",
  isShown: ({ query }) => hasTimes(query.profile),
  Component: HeatMapView,
  keys: [
    ["Shift-drag", "select a baseline to compare with"],
    ["b", "make the selected time the baseline"],
  ],
};
