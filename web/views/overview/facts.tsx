// What ran: the main figures, and all else that the inputs state.

import { SIDES } from "../../data/comparison";
import type { Fact, Metric, Profile, Report } from "../../data/report";
import { threadCount } from "../../engine/labels";
import { type Query, hasSamples, hasTimes } from "../../engine/query";
import { wholeTotal } from "../../engine/select";
import { baseName } from "../../engine/text";
import { isNarrowed } from "../../state/selection";
import { formatAmount, formatNumber } from "../../ui/amount";
import { formatElapsed } from "../../ui/time";
import { Section, capitalized } from "../document";

type Entry = readonly [term: string, value: string];

const MAIN_FACTS = new Map([
  ["wall-time", "Wall time"],
  ["cpu-time", "CPU time"],
  ["peak-memory", "Peak memory"],
]);
const METRIC_TITLES = new Map([
  ["cpu", "CPU time, sampled"],
  ["wall", "Time of all threads"],
  ["off-cpu", "Waiting, all threads"],
]);
/** These are told in other ways, or are of use to scorch alone. */
const UNLISTED_FACTS = ["duration", "aliases", "interleaved", "samples-lost", "period-type"];
const METRICS_SHOWN = 5;
const INPUTS_NAMED = 3;

function valueOf(fact: Fact): string {
  if ("text" in fact) return fact.text;
  return fact.key === "wall-time"
    ? formatElapsed(fact.number)
    : formatAmount(fact.number, fact.unit);
}

const factOf = (profile: Profile, key: string) => profile.facts.find((fact) => fact.key === key);

/** The clocks say more than sums of samples do, and one count of samples is enough. */
function headlineMetrics(profile: Profile): readonly Metric[] {
  if (!hasSamples(profile)) return [];
  const { counter } = profile.metrics[profile.defaultMetric];
  return profile.metrics.filter(
    ({ name }, id) =>
      !factOf(profile, `${name}-time`) && (id === counter || !name.endsWith(":samples")),
  );
}

function mainFigures(profile: Profile): Entry[] {
  const figures: Entry[] = [];
  if (!factOf(profile, "wall-time") && hasTimes(profile)) {
    figures.push(["Length", formatElapsed(profile.samples.endNs)]);
  }
  for (const [key, title] of MAIN_FACTS) {
    const fact = factOf(profile, key);
    if (fact) figures.push([title, valueOf(fact)]);
  }
  for (const metric of headlineMetrics(profile).slice(0, METRICS_SHOWN)) {
    const { name, unit } = metric;
    figures.push([
      METRIC_TITLES.get(name) ?? titleOf(name),
      formatAmount(wholeTotal(metric), unit),
    ]);
  }
  const threads = threadCount(profile);
  return threads > 1 ? [...figures, ["Threads", formatNumber(threads)]] : figures;
}

export function MainFigures({ query }: { query: Query }) {
  const figures = mainFigures(query.profile);
  if (figures.length === 0) return null;
  return (
    <div>
      <dl class="tiles" aria-label="Main figures">
        {figures.map(([term, value]) => (
          <div>
            <dt class="muted clipped">{term}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {isNarrowed(query) && (
        <p class="muted small" role="note">
          These figures are of the whole run, not of the selection.
        </p>
      )}
    </div>
  );
}

function describeInputs({ inputs }: Profile): string {
  const names = inputs.map(baseName);
  if (names.length <= INPUTS_NAMED) return names.join(", ");
  return `${formatNumber(names.length)} files, ${names[0]} to ${names.at(-1)}`;
}

function titleOf(key: string): string {
  return capitalized(key.replace(/[-_:]/g, " "));
}

function entryOf(profile: Profile, fact: Fact): Entry {
  if (fact.key !== "period") return [titleOf(fact.key), valueOf(fact)];
  const kind = factOf(profile, "period-type");
  return ["A sample every", kind ? `${valueOf(fact)} of ${valueOf(kind)}` : valueOf(fact)];
}

/** Whoever passes the report on should know whose text it holds. */
function sourceEntries({ comparison, profiles }: Report, profile: Profile): Entry[] {
  const files = new Set(profile.sources.map(({ file }) => profile.names[file]));
  const side = SIDES[profiles.indexOf(profile)];
  for (const diff of comparison?.sources ?? [])
    if (diff[side] && diff.lines.some((row) => row[side]?.text)) files.add(diff[side].file);
  return files.size > 0 ? [["Source in this report", [...files].sort().join(", ")]] : [];
}

function details(report: Report, profile: Profile): Map<string, string> {
  const isListed = (fact: Fact) =>
    !MAIN_FACTS.has(fact.key) && !UNLISTED_FACTS.includes(fact.key) && valueOf(fact) !== "";
  return new Map([
    ...profile.facts.filter(isListed).map((fact) => entryOf(profile, fact)),
    [profile.inputs.length > 1 ? "Inputs" : "Input", describeInputs(profile)],
    ["Format", profile.format],
    ...sourceEntries(report, profile),
  ]);
}

/** A comparison's sides stand side by side where they differ. */
export function Details({ report }: { report: Report }) {
  const sides = report.profiles.map((profile) => details(report, profile));
  const terms = [...new Set(sides.flatMap((side) => [...side.keys()]))];
  const row = (term: string, values: readonly string[]) => (
    <tr>
      <th scope="row" class="muted wraps">
        {term}
      </th>
      {values.map((value) => (
        <td class="wraps" colSpan={sides.length / values.length}>
          {value}
        </td>
      ))}
    </tr>
  );
  return (
    <Section title="What ran" remark={sides.length > 1 ? "base, and new where it differs" : ""}>
      <table class="plain-table details">
        <tbody>
          {terms.map((term) => row(term, [...new Set(sides.map((side) => side.get(term) ?? "–"))]))}
          {report.filters.length > 0 && row("Filters", [report.filters.join(" ")])}
        </tbody>
      </table>
    </Section>
  );
}
