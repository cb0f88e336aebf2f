// What the rules found in the system metrics.

import type { Finding, Severity, System } from "../../data/system";
import { linkTo } from "../../state/address";
import { Note, Section, type Tone } from "../document";

/** The gravest first. */
const TONES: Record<Severity, Tone> = { critical: "bad", warning: "doubtful", note: "plain" };

const rankOf = ({ severity }: Finding) => Object.keys(TONES).indexOf(severity);

/** Leads to the graph, or the settings, that a finding is about. */
function linkOf({ rounds }: System, { round, collector, name }: Finding): string {
  const { measures } = rounds[round];
  const isSeries = measures.some((own) => own.collector === collector && own.name === name);
  const part = !isSeries ? "settings" : collector === "recorder" ? "recorder" : null;
  return linkTo({
    view: "system",
    part,
    run: round > 0 ? String(round + 1) : null,
    collector: null,
    series: isSeries ? `${collector} ${name}` : null,
  });
}

/** What both sides of a comparison show is told once. */
function groupByRule(findings: readonly Finding[]): Finding[][] {
  const byRule = new Map<string, Finding[]>();
  for (const finding of findings.toSorted((a, b) => rankOf(a) - rankOf(b))) {
    byRule.set(finding.rule, [...(byRule.get(finding.rule) ?? []), finding]);
  }
  return [...byRule.values()];
}

export function countFindings({ findings }: System): number {
  return groupByRule(findings).length;
}

interface Props {
  readonly system: System;
  /** The rest are left to the System view. */
  readonly limit?: number;
}

export function Findings({ system, limit = Infinity }: Props) {
  const groups = groupByRule(system.findings);
  const link = linkTo({ view: "system", part: "findings" });
  return (
    <Section
      title="Findings"
      remark="about the machine"
      aside={groups.length > limit && <a href={link}>All {groups.length}</a>}
    >
      <ul class="notes findings">
        {groups.slice(0, limit).map((group) => (
          <Note tone={TONES[group[0].severity]} tag={group[0].severity}>
            <a href={linkOf(system, group[0])}>{group[0].headline}</a>
            {group.map(({ side, evidence }) => (
              <div>
                {side && <span class="muted">{side}: </span>}
                {evidence}
              </div>
            ))}
            <div class="muted small">{group[0].advice}</div>
          </Note>
        ))}
        {groups.length === 0 && <Note tone="good">Nothing stands out.</Note>}
      </ul>
    </Section>
  );
}
