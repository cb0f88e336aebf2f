// Overview: what ran, the verdict or the hottest functions, findings, and the profile's health.

import { type Comparison, SIDES } from "../../data/comparison";
import type { Report } from "../../data/report";
import { functionCosts } from "../../engine/functions";
import { hasSamples } from "../../engine/query";
import { selectedTotal } from "../../engine/select";
import { linkTo } from "../../state/address";
import { isNarrowed } from "../../state/selection";
import { formatAmount } from "../../ui/amount";
import { CodeName } from "../../ui/code-name";
import { Share } from "../../ui/share";
import { placeOf } from "../code";
import { Causes } from "../comparison/causes";
import { Headline } from "../comparison/headline";
import { Variants } from "../comparison/ranking";
import { Section, Sheet, capitalized } from "../document";
import { NoSamples } from "../no-samples";
import { Findings } from "../system/findings";
import type { View, ViewProps } from "../view";
import { Contention } from "./contention";
import { Details, MainFigures } from "./facts";
import { Health } from "./health";
import "./overview.css";

const FUNCTIONS_LISTED = 15;
const CAUSES_LISTED = 3;
const FINDINGS_LISTED = 3;

function describeRanking({ report, query }: ViewProps): string {
  const { profile, metric } = query;
  return [
    `by self cost (${metric.name})`,
    report.profiles.length > 1 && `${SIDES[report.profiles.indexOf(profile)]} side`,
    profile.inputs.length > 1 && `sum of ${profile.inputs.length} runs`,
    isNarrowed(query) && "in the selection",
  ]
    .filter(Boolean)
    .join(", ");
}

function Hottest({ report, query }: ViewProps) {
  const { metric, by } = query;
  const total = selectedTotal(query);
  const costs = functionCosts(query)
    .filter(({ self }) => self !== 0)
    .slice(0, FUNCTIONS_LISTED);
  const names = costs.map(({ name }) => name);
  return (
    <Section
      title={`Hottest ${by}s`}
      remark={describeRanking({ report, query })}
      aside={<a href={linkTo({ view: "flame" })}>Open the flame graph</a>}
    >
      <table class="plain-table hottest">
        <thead>
          <tr>
            <th>{capitalized(by)}</th>
            <th class="number">Self</th>
            <th class="number">Share</th>
            <th class="number">Total</th>
            <th class="number">Share</th>
          </tr>
        </thead>
        <tbody>
          {costs.map((cost) => (
            <tr>
              <th scope="row" class="clipped" title={cost.name}>
                <a href={linkTo({ view: "functions", function: cost.name })}>
                  <CodeName name={cost.name} others={names} />
                </a>
                <span class="muted small place">{placeOf(query, cost.frame)}</span>
              </th>
              <td class="number">{formatAmount(cost.self, metric.unit)}</td>
              <td>
                <Share part={cost.self} whole={total} />
              </td>
              <td class="number">{formatAmount(cost.total, metric.unit)}</td>
              <td>
                <Share part={cost.total} whole={total} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {costs.length === 0 && <NoSamples query={query} />}
    </Section>
  );
}

function Verdict({ report, comparison }: { report: Report; comparison: Comparison }) {
  return (
    <>
      <Variants report={report} />
      <Headline comparison={comparison} />
      <Causes
        by={report.view.by}
        comparison={comparison}
        limit={CAUSES_LISTED}
        aside={<a href={linkTo({ view: "comparison" })}>Open the comparison</a>}
      />
    </>
  );
}

function Overview({ report, query }: ViewProps) {
  const { comparison, system } = report;
  return (
    <Sheet>
      {comparison ? (
        <Verdict report={report} comparison={comparison} />
      ) : (
        <MainFigures query={query} />
      )}
      <Contention query={query} />
      <div class="overview-columns">
        {hasSamples(query.profile) && <Hottest report={report} query={query} />}
        <div class="overview-side">
          {system && <Findings system={system} limit={FINDINGS_LISTED} />}
          <Health report={report} />
          <Details report={report} />
        </div>
      </div>
    </Sheet>
  );
}

export const overviewView: View = {
  id: "overview",
  title: "Overview",
  isShown: () => true,
  Component: Overview,
};
