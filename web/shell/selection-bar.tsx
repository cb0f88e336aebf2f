// Shows and changes the one selection that every view follows.

import { SIDES } from "../data/comparison";
import { labelTitle, labelsOf, threadCountIn, valueTitles } from "../engine/labels";
import {
  type LabelFilter,
  type Query,
  TARGET_FILTERS,
  hasSamples,
  hasTimes,
} from "../engine/query";
import { selectedTotal, wholeTotal } from "../engine/select";
import { navigate } from "../state/address";
import {
  changeOfSide,
  clearSelection,
  isNarrowed,
  removeTarget,
  selectTime,
  selectValues,
} from "../state/selection";
import { formatCount, formatNumber, formatPercent, formatValue } from "../ui/amount";
import { Chip } from "../ui/chip";
import { Select, Switch } from "../ui/controls";
import { Dropdown } from "../ui/floating";
import { formatRange } from "../ui/time";
import { VariantSelect } from "../views/comparison/ranking";
import type { ViewProps } from "../views/view";
import { LabelPicker } from "./label-picker";
import { TimeField } from "./time-field";
import { TimeStrip } from "./time-strip";

function describeValues({ profile }: Query, { key, values }: LabelFilter): string {
  const label = labelsOf(profile).find((candidate) => candidate.key === key);
  if (!label || values.length > 2) return `${formatNumber(values.length)} selected`;
  const titles = valueTitles(profile, label);
  return values.map((value) => titles[label.values.indexOf(value)] ?? value).join(", ");
}

function Chips({ query }: { query: Query }) {
  return (
    <div class="chips" role="group" aria-label="Filters">
      {query.time && (
        <Chip term="time" value={formatRange(query.time)} onRemove={() => selectTime(null)} />
      )}
      {query.labels.map((filter) => (
        <Chip
          term={labelTitle(filter.key)}
          value={describeValues(query, filter)}
          onRemove={() => selectValues(query, filter.key, [])}
        />
      ))}
      {TARGET_FILTERS.flatMap((filter) =>
        query[filter].map((target) => (
          <Chip
            term={filter}
            value={target.name}
            onRemove={() => removeTarget(query, filter, target)}
          />
        )),
      )}
      {isNarrowed(query) && (
        <button class="quiet clear" title="Clear the selection (x)" onClick={clearSelection}>
          Clear
        </button>
      )}
    </div>
  );
}

/** Why a sum of time can be more than the run lasted. */
function describeSum({ profile, metric }: Query): string {
  if (profile.inputs.length > 1) return ` in ${formatCount(profile.inputs.length, "run")}`;
  const threads = metric.unit === "nanoseconds" ? threadCountIn(profile, metric) : 0;
  return threads > 1 ? ` in ${formatCount(threads, "thread")}` : "";
}

function Total({ query }: { query: Query }) {
  const { metric } = query;
  const total = selectedTotal(query);
  const whole = wholeTotal(metric);
  const share = `, ${formatPercent(total / whole)} of ${formatValue(whole, metric)}`;
  return (
    <output aria-label="Selected total">
      <strong>{formatValue(total, metric)}</strong>
      <span class="muted">
        {isNarrowed(query) && total !== whole && share}
        {describeSum(query)}
      </span>
    </output>
  );
}

function Pickers({ report, query }: ViewProps) {
  const { profile, metric } = query;
  const labels = labelsOf(profile);
  return (
    <>
      <VariantSelect report={report} />
      {report.profiles.length > 1 && (
        <Switch
          label="Side"
          words={SIDES}
          value={profile === report.profiles[0] ? "base" : "new"}
          onChange={(side) => navigate(changeOfSide(side))}
        />
      )}
      {hasSamples(profile) && (
        <Select
          label="Metric"
          words={profile.metrics.map(({ name }) => name)}
          value={metric.name}
          onChange={(name) => navigate({ metric: name })}
        />
      )}
      {labels.length > 0 && (
        <Dropdown title={["tid", "comm"].includes(labels[0].key) ? "Threads" : "Labels"}>
          {() => <LabelPicker query={query} />}
        </Dropdown>
      )}
      {hasTimes(profile) && (
        <Dropdown title="Time">{(close) => <TimeField query={query} onDone={close} />}</Dropdown>
      )}
    </>
  );
}

export function SelectionBar({ report, query, isIgnored }: ViewProps & { isIgnored: boolean }) {
  const { profile } = query;
  if (!isNarrowed(query) && (isIgnored || !hasSamples(profile))) return null;
  return (
    <section class="selection" aria-label="Selection">
      <div class="toolbar">
        {!isIgnored && <Pickers report={report} query={query} />}
        <Chips query={query} />
        {isIgnored && <span class="muted">The selection does not apply to this view.</span>}
        {!isIgnored && hasSamples(profile) && <Total query={query} />}
      </div>
      {!isIgnored && hasTimes(profile) && <TimeStrip query={query} />}
    </section>
  );
}
