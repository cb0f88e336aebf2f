// The verdict in a sentence, and what it rests on.

import type { Comparison, Outcome } from "../../data/comparison";
import { formatCount, formatPercent } from "../../ui/amount";
import { Note, type Tone, capitalized } from "../document";
import "./comparison.css";

const TONES: Record<Outcome, Tone> = {
  slower: "bad",
  faster: "good",
  mixed: "doubtful",
  inconclusive: "doubtful",
  unchanged: "plain",
};

function describeDesign({ verdict }: Comparison): string {
  const { runs, interleaved, alpha } = verdict;
  const sides = `${formatCount(runs.base, "base run")} against ${runs.new} new`;
  const design = interleaved ? `${sides}, recorded in turns.` : `${sides}.`;
  return `${design} The chance of any false alarm is at most ${formatPercent(alpha).replace(".0%", "%")}.`;
}

export function Headline({ comparison }: { comparison: Comparison }) {
  const { verdict, total, resources, details } = comparison.verdict;
  const isTested =
    details !== undefined || [total, resources.wall].some((own) => own && own.p !== null);
  return (
    <ul class="notes verdict" aria-label="Verdict">
      <Note tone={TONES[verdict]} tag={verdict}>
        <h2>{capitalized(comparison.headline.replace(/^inconclusive: /, ""))}</h2>
        {isTested && <p class="muted">{describeDesign(comparison)}</p>}
        {comparison.remarks.map((remark) => (
          <p>{remark}</p>
        ))}
      </Note>
    </ul>
  );
}
