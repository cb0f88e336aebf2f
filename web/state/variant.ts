// Which of many variants stands beside the base. The views see a report of just those two.

import type { Report } from "../data/report";
import { memoEach } from "../engine/memo";
import type { Changes } from "./address";

/** From 1, as in a ranking, where the base is 0. */
export function readVariant({ ranking }: Report, address: URLSearchParams): number {
  return ranking?.rows.find(({ name }) => name === address.get("variant"))?.variant || 1;
}

/** What was picked or zoomed into in one variant means nothing in another. */
export function changeOfVariant(name: string): Changes {
  const picks = ["label", "cause", "move", "allocation", "changes", "grew", "shrank"];
  return { variant: name, ...Object.fromEntries(picks.map((key) => [key, null])) };
}

const wholeOf = new WeakMap<Report, Report>();

const reportsOf = memoEach((whole: Report) => {
  const later = whole.variants.map((own): Report => ({
    ...whole,
    ...own,
    profiles: [whole.profiles[0], own.profiles[0]],
  }));
  for (const report of later) wholeOf.set(report, whole);
  return [whole, ...later];
});

/** `report` may itself be that of any variant. */
export function reportOfVariant(report: Report, variant: number): Report {
  return reportsOf(wholeOf.get(report) ?? report)[variant - 1];
}
