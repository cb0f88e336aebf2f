// The machine's settings, what recording cost, and the recorder's log.

import { SIDES } from "../../data/comparison";
import type { Setting, System, SystemRun } from "../../data/system";
import { formatDuration, formatNumber, formatPercent } from "../../ui/amount";
import { Section, capitalized } from "../document";

function SettingTable({
  settings,
  headings,
}: {
  settings: readonly Setting[];
  headings: readonly string[];
}) {
  return (
    <table class="plain-table ruled settings">
      <thead>
        <tr>
          <th>Collector</th>
          <th>Setting</th>
          {headings.map((heading) => (
            <th>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {settings.map(({ collector, name, values }) => (
          <tr>
            <td class="muted wraps">{collector}</td>
            <th scope="row" class="wraps">
              {name}
            </th>
            {headings.map((_, side) => (
              <td class="wraps">{values[side] ?? <span class="muted">not there</span>}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Settings({ system: { settings, runs } }: { system: System }) {
  const differing = settings.filter(({ differs }) => differs);
  const shared = settings.filter(({ differs }) => !differs);
  const headings = runs.length > 1 ? SIDES.map(capitalized) : ["Value"];
  return (
    <>
      {runs.length > 1 && (
        <Section title="Settings that differ">
          {differing.length > 0 ? (
            <SettingTable settings={differing} headings={headings} />
          ) : (
            <p class="muted">None of those that were recorded.</p>
          )}
        </Section>
      )}
      <Section title="The machine">
        {shared.length > 0 ? (
          <SettingTable settings={shared} headings={headings} />
        ) : (
          <p class="muted">Nothing more was recorded of it.</p>
        )}
      </Section>
    </>
  );
}

function Costs({ run: { costs, slots } }: { run: SystemRun }) {
  const lengthNs = (slots.endNs.at(-1) ?? 0) - slots.startNs[0];
  return (
    <table class="plain-table costs">
      <thead>
        <tr>
          <th>Collector</th>
          <th>Phase</th>
          {["Calls", "Failures", "Time", "Longest", "Of the run"].map((heading) => (
            <th class="number">{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {costs
          .toSorted((a, b) => b.total_ns - a.total_ns)
          .map((cost) => (
            <tr>
              <th scope="row" class="clipped">
                {cost.collector}
              </th>
              <td class="muted">{cost.phase}</td>
              <td class="number">{formatNumber(cost.calls)}</td>
              <td class={cost.failures > 0 ? "number worse" : "number muted"}>
                {formatNumber(cost.failures)}
              </td>
              <td class="number">{formatDuration(cost.total_ns)}</td>
              <td class="number">{formatDuration(cost.max_ns)}</td>
              <td class="number">{formatPercent(cost.total_ns / lengthNs)}</td>
            </tr>
          ))}
      </tbody>
    </table>
  );
}

function Log({ run: { log } }: { run: SystemRun }) {
  if (log.length === 0) return <p class="muted">Nothing was noted.</p>;
  return (
    <table class="plain-table log">
      <tbody>
        {log.map(({ timeNs, collector, text }) => (
          <tr>
            <td class="number muted wraps">{formatDuration(Math.max(0, timeNs))}</td>
            <td class="wraps">{collector ? `${collector}: ${text}` : text}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Recorder({ system: { runs } }: { system: System }) {
  const titleOf = (title: string, side: number) =>
    runs.length > 1 ? `${title}: ${SIDES[side]}` : title;
  return (
    <div class="recorder">
      {runs.map((run, side) => (
        <Section title={titleOf("Cost of recording", side)}>
          {run.costs.length > 0 ? <Costs run={run} /> : <p class="muted">It was not measured.</p>}
        </Section>
      ))}
      {runs.map((run, side) => (
        <Section title={titleOf("Log", side)}>
          <Log run={run} />
        </Section>
      ))}
    </div>
  );
}
