// A comparison's totals and causes, as rows of one shape.

import type {
  BySide,
  Comparison,
  Estimate,
  HeapEstimate,
  Total,
  TotalEstimate,
} from "../../data/comparison";
import { formatAmount, formatCount } from "../../ui/amount";

export interface EstimateRow {
  readonly title: string;
  readonly detail: string;
  readonly path?: string;
  /** They follow the detail. One without an address is plain text. */
  readonly links?: readonly { readonly text: string; readonly href?: string }[];
  readonly estimate: Estimate;
  readonly unit: string;
  readonly isHigherBetter?: boolean;
  /** What the change is given as a share of. Only a measure's can be zero. */
  readonly whole: number;
  /** Why it doesn't count, or not yet; else "". */
  readonly doubt: string;
  readonly runs: BySide<readonly number[]>;
}

const RESOURCES = {
  wall: { title: "Wall time", unit: "nanoseconds" },
  cpu: { title: "CPU time", unit: "nanoseconds" },
  peak_memory: { title: "Peak memory", unit: "bytes" },
};

const compact = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 4,
});

/** Means of counts have more digits than anyone can use. */
export function formatMean(amount: number, unit: string): string {
  if (Math.abs(amount) >= 1e6 && unit !== "nanoseconds" && unit !== "bytes")
    return compact.format(amount);
  return formatAmount(Math.abs(amount) >= 100 ? Math.round(amount) : +amount.toPrecision(3), unit);
}

function doubtOf({ verdict }: Comparison, estimate: Estimate, stated = ""): string {
  if (estimate.p === null) return "untested";
  const mayBeDrift = estimate.significant && !verdict.interleaved && !estimate.beyond_drift;
  return mayBeDrift ? "could be drift" : stated;
}

function describeOutliers({ outliers }: TotalEstimate): string {
  const count = outliers.base + outliers.new;
  return count > 0 ? `without ${formatCount(count, "outlier")}` : "";
}

function totalRow(comparison: Comparison, { key, doubt, runs }: Total): EstimateRow {
  const { verdict } = comparison;
  const estimate = (key === "total" ? verdict.total : verdict.resources[key]) as TotalEstimate;
  const kind =
    key === "total"
      ? { title: `Total ${verdict.metric} in the profile`, unit: verdict.unit }
      : RESOURCES[key];
  const detail =
    key === "total" && verdict.normalized
      ? "every run is scaled to this"
      : key === "total" && verdict.same_work
        ? "for the same work"
        : describeOutliers(estimate);
  const whole = estimate.base;
  return { ...kind, detail, estimate, whole, runs, doubt: doubtOf(comparison, estimate, doubt) };
}

export function totalRows(comparison: Comparison): EstimateRow[] {
  return comparison.totals.map((total) => totalRow(comparison, total));
}

const HEAP_TITLES = new Map([
  ["allocated", "Allocated"],
  ["allocations", "Allocations"],
  ["peak", "Live at the peak"],
  ["leaked", "Leaked"],
]);

export function heapRows(comparison: Comparison): EstimateRow[] {
  return comparison.heap.map(({ key, doubt, runs }) => {
    const estimate = comparison.verdict.heap?.[key] as HeapEstimate;
    return {
      title: HEAP_TITLES.get(key) ?? key,
      detail: "",
      estimate,
      unit: estimate.unit,
      whole: estimate.base,
      doubt: doubtOf(comparison, estimate, doubt),
      runs,
    };
  });
}

/** Those that changed come first. */
export function measureRows(comparison: Comparison): EstimateRow[] {
  const rows = comparison.verdict.measures.map((measure, i) => {
    const { doubt, runs } = comparison.measures[i];
    const isHigherBetter = measure.better === "higher";
    const details = [isHigherBetter ? "higher is better" : "", describeOutliers(measure)];
    return {
      title: measure.name,
      detail: details.filter(Boolean).join(", "),
      estimate: measure,
      unit: measure.unit,
      isHigherBetter,
      whole: Math.abs(measure.base),
      doubt: doubtOf(comparison, measure, doubt),
      runs,
    };
  });
  return rows.sort((a, b) => Number(b.estimate.significant) - Number(a.estimate.significant));
}

export function causeRows(comparison: Comparison): EstimateRow[] {
  const { changes, untested, total, unit } = comparison.verdict;
  const estimates = changes.length > 0 ? changes : untested;
  return comparison.causes.map((cause, i) => ({
    title: cause.function,
    detail: `${cause.scope}, via`,
    path: cause.path,
    estimate: estimates[i],
    unit,
    whole: total.base,
    doubt: doubtOf(comparison, estimates[i]),
    runs: cause.runs,
  }));
}
