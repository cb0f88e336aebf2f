// What the rules found in the system metrics.

import type { System } from "../../data/system";
import { Note, Section, type Tone, capitalized } from "../document";

const TONES = new Map<string, Tone>([
  ["critical", "bad"],
  ["warning", "doubtful"],
]);

export function Findings({ system: { findings } }: { system: System }) {
  return (
    <Section title="Findings" remark="about the machine">
      <ul class="notes">
        {findings.map(({ severity, message, advice }) => (
          <Note tone={TONES.get(severity)} tag={severity}>
            {capitalized(message)}
            <div class="muted small">{capitalized(advice)}</div>
          </Note>
        ))}
        {findings.length === 0 && <Note tone="good">Nothing stands out.</Note>}
      </ul>
    </Section>
  );
}
