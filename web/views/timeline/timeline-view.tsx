// The Timeline view: lanes, and below them the flame chart of one.

import { useMemo, useRef } from "preact/hooks";

import { usePalette } from "../../design/theme";
import { clamp } from "../../engine/arrays";
import { labelTitle, labelsOf } from "../../engine/labels";
import { pathsOf, sumByTrace, weightsOf } from "../../engine/paths";
import { type Query, hasTimes, wholeRun } from "../../engine/query";
import { navigate, useAddress, useChoice, useText } from "../../state/address";
import { useKeys } from "../../state/keys";
import { ActionButtons, keysOf } from "../../ui/actions";
import { formatCount } from "../../ui/amount";
import { SearchBox, Select } from "../../ui/controls";
import { Legend } from "../../ui/legend";
import { Scroller } from "../../ui/scroller";
import { useSize } from "../../ui/size";
import { TimeAxis } from "../../ui/time-axis";
import { useColouring } from "../colouring";
import { ColourFooter } from "../colour-footer";
import { NoSamples } from "../no-samples";
import type { View, ViewProps } from "../view";
import { ChartPane } from "./chart-pane";
import { LANE_HEIGHT } from "./draw-lane";
import { LanePane } from "./lane-pane";
import { LANE_ORDERS, type Lane, chartedOf, lanesOf } from "./lanes";
import { STATES, stateColours, statesFound } from "./states";
import type { Timing } from "./track";
import { type TimeWindow, useTimeWindow } from "./window";
import "./timeline.css";

function ZoomButtons({ query, window }: { query: Query; window: TimeWindow }) {
  const { time, profile } = query;
  const actions = [
    {
      title: "+",
      key: "w",
      hint: "Zoom in (w, or Ctrl and the wheel)",
      run: () => window.zoom(1 / 2),
    },
    { title: "−", key: "s", hint: "Zoom out (s)", run: () => window.zoom(2) },
    {
      title: "Selection",
      key: "z",
      hint: "Zoom to the selected time (z)",
      isDisabled: !time,
      run: () => time && window.show(time),
    },
    {
      title: "Whole run",
      key: "0",
      hint: "Show the whole run (0)",
      isDisabled: window.isWhole,
      run: () => window.show(wholeRun(profile)),
    },
  ];
  useKeys({ ...keysOf(actions), a: () => window.pan(-1 / 4), d: () => window.pan(1 / 4) });
  return (
    <div class="field">
      <span class="muted">Zoom</span>
      <ActionButtons actions={actions} />
    </div>
  );
}

function StateLegend({ query }: { query: Query }) {
  const colours = stateColours(usePalette());
  const states = statesFound(query.profile, query.metric);
  return (
    <Legend
      entries={states.map((state) => ({ colour: colours[state], title: STATES[state].title }))}
    />
  );
}

function LaneChart({ query, lane, timing }: { query: Query; lane: Lane; timing: Timing }) {
  const [search] = useText("search");
  const paths = pathsOf(query);
  const { spans, threadCount } = chartedOf(query.profile, query.metric, lane);
  const { self } = weightsOf(query, sumByTrace(query.profile, query.metric, spans.rows));
  return (
    <>
      <section class="lane-chart" aria-label="Picked lane">
        <div class="lane-chart-head">
          <h2>{lane.title}</h2>
          <p class="muted">
            {threadCount > 1
              ? `The busiest of its ${formatCount(threadCount, "thread")},`
              : "Its stacks"}{" "}
            in order of time. Click a call to zoom to it. Where calls are under a pixel wide, pale
            stripes show one of them.
          </p>
        </div>
        <ChartPane query={query} spans={spans} timing={timing} search={search} />
      </section>
      <ColourFooter
        profile={query.profile}
        legend={useColouring(query.profile).legendOf(paths, self)}
      />
    </>
  );
}

function TimelineView({ query }: ViewProps) {
  const labels = labelsOf(query.profile);
  const keys = labels.map(({ key }) => key);
  const [key] = useChoice("lanes", keys);
  const [order, setOrder] = useChoice("lane-order", LANE_ORDERS);
  const [search, setSearch] = useText("search");
  const label = labels.at(keys.indexOf(key));
  const lanes = lanesOf(query, label, order);

  const pickedValue = useAddress().get("lane");
  const place = Math.max(
    0,
    lanes.findIndex(({ value }) => value === pickedValue),
  );
  const picked = lanes.at(place);
  const step = (by: number) => () =>
    picked && navigate({ lane: lanes[clamp(place + by, 0, lanes.length - 1)].value }, "gather");
  useKeys({ ArrowDown: step(1), ArrowUp: step(-1) });

  const window = useTimeWindow(query.profile);
  const { from, to } = window.range;
  const ruler = useRef<HTMLDivElement>(null);
  const { width } = useSize(ruler);
  const scale = useMemo(() => ({ from, to, width }), [from, to, width]);
  const timing = { scale, window, selection: query.time };

  return (
    <div class="timeline">
      <div class="toolbar">
        {label && (
          <>
            <Select
              label="Lane for each"
              words={keys}
              value={key}
              titleOf={labelTitle}
              onChange={(word) => navigate({ lanes: word, lane: null })}
            />
            <Select
              label="Order"
              words={LANE_ORDERS}
              value={order}
              onChange={setOrder}
              titleOf={(word) => (word === "weight" ? "busiest" : word)}
            />
          </>
        )}
        <ZoomButtons query={query} window={window} />
        <SearchBox label="Search" value={search} onChange={setSearch} />
      </div>
      <div class="timeline-ruler">
        <output aria-label="Lane count">{formatCount(lanes.length, "lane")}</output>
        <div ref={ruler}>
          <TimeAxis scale={scale} />
        </div>
      </div>
      {!picked && <NoSamples query={query} />}
      {picked && width > 0 && (
        <>
          <div class="lane-pane">
            <Scroller
              contentHeight={lanes.length * LANE_HEIGHT}
              reveal={[place * LANE_HEIGHT, (place + 1) * LANE_HEIGHT]}
            >
              {(viewport) => (
                <LanePane
                  query={query}
                  label={label}
                  lanes={lanes}
                  picked={picked}
                  timing={timing}
                  viewport={viewport}
                  onPick={(lane) => navigate({ lane: lane.value })}
                />
              )}
            </Scroller>
            <StateLegend query={query} />
          </div>
          <LaneChart query={query} lane={picked} timing={timing} />
        </>
      )}
    </div>
  );
}

export const timelineView: View = {
  id: "timeline",
  title: "Timeline",
  isShown: ({ query }) => hasTimes(query.profile),
  Component: TimelineView,
  keys: [
    ["w s", "zoom in, out; also Ctrl and the wheel"],
    ["a d", "pan; also Shift and the wheel"],
    ["z 0", "zoom to the selection, to the whole run"],
    ["↑ ↓", "pick a lane for the flame chart"],
  ],
};
