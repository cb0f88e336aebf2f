// Splits samples by the value of a label: by thread, by goroutine, by anything.

import { type Label, type Metric, NO_VALUE, type Profile } from "../data/report";
import { groupBy, indexes, mapIds } from "./arrays";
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

/** By label set: a number that only the sets of one thread share. */
const threadsOf = memoEach(({ labelSets }: Profile): Uint32Array => {
  const labels = labelSets.labels.filter(({ key }) =>
    /^[tp]id$|^input$|goroutine|thread|task/i.test(key),
  );
  const named = labels.length > 0 ? labels : labelSets.labels.filter(({ key }) => key === "comm");
  const ids = new Map<string, number>();
  return mapIds(indexes(labelSets.count), (set) => {
    const key = named.map(({ value }) => value[set]).join();
    return ids.get(key) ?? ids.set(key, ids.size).size - 1;
  });
});

/** The rows of each thread that has some of them. */
export function splitByThread(profile: Profile, rows: Rows): Rows[] {
  const { labelSet } = profile.samples;
  const threads = threadsOf(profile);
  const places = new Map<number, number>();
  const placeOf = (thread: number) =>
    places.get(thread) ?? places.set(thread, places.size).size - 1;
  for (let i = 0; i < rows.length; i++) placeOf(threads[labelSet[rows[i]]]);
  if (places.size === 1) return [rows];
  const rowsOf = groupBy(rows, places.size, (row) => placeOf(threads[labelSet[row]]));
  return Array.from(places.values(), rowsOf);
}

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
  return label.values.map((value, id) => ({ value, title: titles[id], rows: rowsOf(id) }));
});

const withoutEmpty = memo((groups: readonly Group[], selected: LabelFilter | undefined) =>
  groups.filter(({ rows, value }) => rows.length > 0 || selected?.values.includes(value)),
);

/**
 * Every value that is selected or could be: the query's time, and its filter on this label, are
 * lifted.
 */
export function groupsOf(query: Query, label: Label): readonly Group[] {
  const rows = rowsAtAnyTime({ ...query, labels: withoutKey(query.labels, label.key) });
  const selected = query.labels.find(({ key }) => key === label.key);
  return withoutEmpty(splitRows(query.profile, label, rows), selected);
}
