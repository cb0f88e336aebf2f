// Splits samples by the value of a label: by thread, by goroutine, by anything.

import { type Label, type Metric, NO_VALUE, type Profile } from "../data/report";
import { groupBy } from "./arrays";
import { memo, memoEach } from "./memo";
import type { LabelFilter, Query } from "./query";
import { type Rows, rowsAtAnyTime } from "./select";

const TITLES = new Map([
  ["tid", "thread"],
  ["comm", "thread name"],
  ["pid", "process"],
  ["cpu", "CPU"],
]);

export function labelTitle(key: string): string {
  return TITLES.get(key) ?? key;
}

/** The profile's labels, with the one that is most like a thread first. */
export const labelsOf = memoEach((profile: Profile): readonly Label[] => {
  const likeness = [/^tid$/, /goroutine|thread|task/i, /^comm$/, /^pid$/, /^/];
  const rank = (label: Label) => likeness.findIndex((pattern) => pattern.test(label.key));
  return [...profile.labelSets.labels].sort((a, b) => rank(a) - rank(b));
});

/** 0 if the samples don't say. */
export function threadCount({ labelSets }: Profile): number {
  const label = labelSets.labels.find(({ key }) => key === "tid");
  return label ? label.values.length - 1 : 0;
}

/** Only those that add to the metric: a thread that always waits has no CPU time. */
export const threadCountIn = memo(({ labelSets, samples }: Profile, { values }: Metric): number => {
  const label = labelSets.labels.find(({ key }) => key === "tid");
  if (!label) return 0;
  const adds = new Uint8Array(label.values.length);
  for (let row = 0; row < values.length; row++) {
    if (values[row] !== 0) adds[label.value[samples.labelSet[row]]] = 1;
  }
  return adds.filter((isSet, value) => isSet && value !== NO_VALUE).length;
});

/** By value: what to call it. A thread's or a process's id comes with its name. */
export const valueTitles = memo((profile: Profile, label: Label): readonly string[] => {
  const titles = label.values.slice();
  const labelled = (key: string) => profile.labelSets.labels.find((other) => other.key === key);
  const [comm, tid] = [labelled("comm"), labelled("tid")];
  if (comm && (label.key === "tid" || label.key === "pid")) {
    // Threads are renamed after they start, so the last name is the telling one.
    const lastName = new Uint32Array(titles.length);
    const isOwnName = label.value.map((value, set) =>
      Number(!tid || tid.values[tid.value[set]] === label.values[value]),
    );
    profile.samples.labelSet.forEach((set) => {
      const value = label.value[set];
      if (isOwnName[set] || lastName[value] === NO_VALUE) lastName[value] = comm.value[set];
    });
    lastName.forEach((name, value) => {
      if (name !== NO_VALUE) titles[value] = `${comm.values[name]} (${titles[value]})`;
    });
  }
  titles[NO_VALUE] = `no ${labelTitle(label.key)}`;
  return titles;
});

export interface Group {
  /** As in `LabelFilter.values`. */
  readonly value: string;
  readonly title: string;
  readonly rows: Rows;
}

const withoutKey = memo((filters: readonly LabelFilter[], key: string) =>
  filters.some((filter) => filter.key === key)
    ? filters.filter((filter) => filter.key !== key)
    : filters,
);

const splitRows = memo((profile: Profile, label: Label, rows: Rows): readonly Group[] => {
  const { labelSet } = profile.samples;
  const rowsOf = groupBy(rows, label.values.length, (row) => label.value[labelSet[row]]);
  const titles = valueTitles(profile, label).map((title) =>
    /^\d+$/.test(title) ? `${labelTitle(label.key)} ${title}` : title,
  );
  return label.values
    .map((value, id) => ({ value, title: titles[id], rows: rowsOf(id) }))
    .filter((group) => group.rows.length > 0);
});

/** Every value that could be selected: the query's time, and its filter on this label, are lifted. */
export function groupsOf(query: Query, label: Label): readonly Group[] {
  const rows = rowsAtAnyTime({ ...query, labels: withoutKey(query.labels, label.key) });
  return splitRows(query.profile, label, rows);
}
