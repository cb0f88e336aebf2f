// The one selection of metric, time, labels and code: how it is read from the address, and changed.

import type { Side } from "../data/comparison";
import type { MergeBy, Metric, NameStyle, Profile, Report } from "../data/report";
import { memo } from "../engine/memo";
import {
  type LabelFilter,
  type Query,
  TARGET_FILTERS,
  type Target,
  type TargetFilter,
  type TimeRange,
  wholeRound,
} from "../engine/query";
import { type Changes, navigate } from "./address";
import { parseRange, printRange } from "./time-range";

export const MERGE_BY: readonly MergeBy[] = ["function", "line", "file", "module"];
export const NAME_STYLES: readonly NameStyle[] = ["short", "full"];

const NO_METRIC: Metric = {
  name: "",
  unit: "",
  counter: null,
  isElapsed: false,
  values: new Float64Array(),
};

/** Reads a repeated key so that the same text gives the same object. */
function listReader<List>(key: string, parse: (texts: string[]) => List) {
  const parseOnce = memo((json: string) => parse(JSON.parse(json) as string[]));
  return (address: URLSearchParams) => parseOnce(JSON.stringify(address.getAll(key)));
}

const printTarget = ({ by, names, name }: Target) =>
  `${names === "full" ? "full-" : ""}${by}:${name}`;

function parseTargets(texts: string[]): Target[] {
  return texts.flatMap((text) => {
    const [, full, word, name] = /^(full-)?(\w+):(.*)$/s.exec(text) ?? [];
    const by = MERGE_BY.find((candidate) => candidate === word);
    return by ? [{ by, names: full ? "full" : "short", name }] : [];
  });
}

/** Only the key is escaped, since the value starts after the first colon. */
const printLabel = (key: string, value: string) => `${encodeURIComponent(key)}:${value}`;

export function printLabels(filters: readonly LabelFilter[]): string[] {
  return filters.flatMap(({ key, values }) => values.map((value) => printLabel(key, value)));
}

const parseLabels = memo((profile: Profile, texts: readonly string[]): LabelFilter[] =>
  profile.labelSets.labels.flatMap(({ key }) => {
    const start = printLabel(key, "");
    const own = texts.filter((text) => text.startsWith(start));
    return own.length > 0 ? [{ key, values: own.map((text) => text.slice(start.length)) }] : [];
  }),
);

const readLabelTexts = listReader("label", (texts) => texts);
const readFocus = listReader("focus", parseTargets);
const readIgnore = listReader("ignore", parseTargets);
const readHide = listReader("hide", parseTargets);
const readRange = memo(parseRange);

/** What the address has that makes no sense for this report is passed over. */
export function readQuery(report: Report, address: URLSearchParams): Query {
  const profile = report.profiles[address.get("side") === "base" ? 0 : report.profiles.length - 1];
  const { metrics, defaultMetric } = profile;
  const rounds = report.system?.rounds ?? [];
  const endNs = Math.max(profile.samples.endNs, ...rounds.map((round) => wholeRound(round).to));
  return {
    profile,
    metric:
      metrics.find(({ name }) => name === address.get("metric")) ??
      metrics[defaultMetric] ??
      NO_METRIC,
    time: readRange(address.get("time"), endNs),
    labels: parseLabels(profile, readLabelTexts(address)),
    focus: readFocus(address),
    ignore: readIgnore(address),
    hide: readHide(address),
    by: MERGE_BY.find((word) => word === address.get("by")) ?? report.view.by,
    names: NAME_STYLES.find((word) => word === address.get("names")) ?? report.view.names,
  };
}

/** The other side has other threads, so labels are dropped. */
export function changeOfSide(side: Side): Changes {
  return { side: side === "new" ? null : side, label: null };
}

export function selectTime(range: TimeRange | null): void {
  navigate({ time: printRange(range) });
}

export function selectedValues(query: Query, key: string): readonly string[] {
  return query.labels.find((filter) => filter.key === key)?.values ?? [];
}

function changeOfValues(query: Query, key: string, values: readonly string[]): Changes {
  const filters = [...query.labels.filter((filter) => filter.key !== key), { key, values }];
  return { label: printLabels(filters) };
}

/** No values at all lifts the filter on this key. */
export function selectValues(query: Query, key: string, values: readonly string[]): void {
  navigate(changeOfValues(query, key, values));
}

/** `ifAdded` is changed in the same step, unless the value is taken away. */
export function toggleValue(query: Query, key: string, value: string, ifAdded: Changes = {}): void {
  const values = new Set(selectedValues(query, key));
  const isAdded = !values.delete(value);
  if (isAdded) values.add(value);
  navigate({ ...changeOfValues(query, key, [...values]), ...(isAdded && ifAdded) });
}

export function addTarget(query: Query, filter: TargetFilter, target: Target): void {
  navigate({ [filter]: [...new Set([...query[filter], target].map(printTarget))] });
}

export function removeTarget(query: Query, filter: TargetFilter, target: Target): void {
  navigate({ [filter]: query[filter].filter((other) => other !== target).map(printTarget) });
}

export function isNarrowed(query: Query): boolean {
  const lists = [query.labels, ...TARGET_FILTERS.map((filter) => query[filter])];
  return query.time !== null || lists.some((list) => list.length > 0);
}

export const NO_SELECTION: Changes = Object.fromEntries(
  ["time", "baseline", "label", ...TARGET_FILTERS].map((key) => [key, null]),
);

export function clearSelection(): void {
  navigate(NO_SELECTION);
}
