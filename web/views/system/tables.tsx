// The machine's settings, what recording cost, and the recorder's log.

import { SIDES } from "../../data/comparison";
import type { Cost, Round, Setting, System, SystemRun } from "../../data/system";
import { formatAmount, formatDuration, formatNumber, formatPercent } from "../../ui/amount";
import { formatElapsed } from "../../ui/time";
import { Section, capitalized } from "../document";

/** Settings are text. Only the size of memory is too long to read as it stands. */
function readable({ collector, name, values }: Setting, side: number): string {
  const isMemory = collector === "machine" && name === "memory" && Number(values[side]) > 0;
  return isMemory
    ? `${values[side]} (${formatAmount(Number(values[side]), "bytes")})`
    : values[side];
}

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
        {settings.map((setting) => (
          <tr>
            <td class="muted wraps">{setting.collector}</td>
            <th scope="row" class="wraps">
              {setting.name}
            </th>
            {headings.map((_, side) => (
              <td class="wraps">{readable(setting, side) || <span class="muted">unset</span>}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Settings({ system: { differences, machine, rounds } }: { system: System }) {
  const differs = ({ collector, name }: Setting) =>
    differences.some((other) => other.collector === collector && other.name === name);
  const shared = machine.filter((setting) => !differs(setting));
  return (
    <>
      {rounds[0].runs.length > 1 && (
        <Section title="Settings that differ">
          {differences.length > 0 ? (
            <SettingTable settings={differences} headings={SIDES.map(capitalized)} />
          ) : (
            <p class="muted">None of those that were recorded.</p>
          )}
        </Section>
      )}
      <Section title="The machine">
        {shared.length > 0 ? (
          <SettingTable settings={shared} headings={["Value"]} />
        ) : (
          <p class="muted">Nothing more was recorded of it.</p>
        )}
      </Section>
    </>
  );
}

/** Several phases or collectors as one. */
function sumCosts(title: string, own: readonly Cost[]) {
  const sum = (of: (cost: Cost) => number) => own.reduce((total, cost) => total + of(cost), 0);
  return {
    title,
    calls: Math.max(...own.map(({ calls }) => calls)),
    failures: sum(({ failures }) => failures),
    totalNs: sum(({ total_ns }) => total_ns),
    writingNs: sum(({ phase, total_ns }) => (phase === "write" ? total_ns : 0)),
    longestNs: Math.max(...own.map(({ max_ns }) => max_ns)),
  };
}

function Costs({ run: { costs, slots } }: { run: SystemRun }) {
  const lengthNs = (slots.endNs.at(-1) ?? 0) - slots.startNs[0];
  const rows = [...new Set(costs.map(({ collector }) => collector))]
    .map((collector) =>
      sumCosts(
        collector,
        costs.filter((cost) => cost.collector === collector),
      ),
    )
    .sort((a, b) => b.totalNs - a.totalNs);
  const drawRow = ({
    title,
    calls,
    failures,
    totalNs,
    writingNs,
    longestNs,
  }: (typeof rows)[number]) => (
    <tr>
      <th scope="row" class="clipped">
        {title}
      </th>
      <td class="number">{formatNumber(calls)}</td>
      <td class={failures > 0 ? "number worse" : "number muted"}>{formatNumber(failures)}</td>
      {[totalNs - writingNs, writingNs, longestNs].map((ns) => (
        <td class="number">{ns > 0 ? formatDuration(ns) : "–"}</td>
      ))}
      <td class="number">{formatPercent(totalNs / lengthNs)}</td>
    </tr>
  );
  const calls = rows.reduce((sum, row) => sum + row.calls, 0);
  return (
    <table class="plain-table costs">
      <thead>
        <tr>
          <th>Collector</th>
          {["Calls", "Failures", "Collect", "Write", "Longest", "Of the run"].map((heading) => (
            <th class="number">{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>{[{ ...sumCosts("total", costs), calls }, ...rows].map(drawRow)}</tbody>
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
            <td class="number muted wraps">{formatElapsed(timeNs)}</td>
            <td class="wraps">{collector ? `${collector}: ${text}` : text}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Recorder({ round: { runs } }: { round: Round }) {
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
