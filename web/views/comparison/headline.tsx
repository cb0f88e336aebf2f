// The verdict in a sentence, and what it rests on.

import type { Comparison, GateResult, Outcome, Verdict } from "../../data/comparison";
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

export const GATE: Record<GateResult, { tone: Tone; title: string }> = {
  pass: { tone: "good", title: "The gate passes" },
  undecided: { tone: "doubtful", title: "The gate is undecided" },
  fail: { tone: "bad", title: "The gate fails" },
};

/** The outcome is about speed alone, but the headline tells of memory too. */
function markOf({ verdict, resources, heap, interleaved, unit, total }: Verdict): {
  tone: Tone;
  tag: string;
} {
  const changes = [resources.peak_memory, ...Object.values(heap ?? {})].flatMap((own) =>
    own?.significant && (interleaved || own.beyond_drift) ? [own.delta] : [],
  );
  const growth = changes.find((delta) => delta > 0) ?? changes.at(0) ?? 0;
  if (verdict === "unchanged" && growth !== 0)
    return growth > 0 ? { tone: "bad", tag: "larger" } : { tone: "good", tag: "smaller" };
  if (verdict === "faster" && growth > 0) return { tone: "doubtful", tag: "faster, but larger" };
  const isOfSize =
    unit === "bytes" && total.significant && (verdict === "slower" || verdict === "faster");
  return {
    tone: TONES[verdict],
    tag: !isOfSize ? verdict : total.delta > 0 ? "larger" : "smaller",
  };
}

function describeDesign({ verdict }: Comparison): string {
  const { runs, interleaved, paired, heap } = verdict;
  const alpha = verdict.alpha * (heap ? 2 : 1); // the other metrics of allocations have half
  const sides = `${formatCount(runs.base, "base run")} against ${runs.new} new`;
  const pairs = paired ? " and compared in pairs" : "";
  const design = interleaved ? `${sides}, recorded in turns${pairs}.` : `${sides}.`;
  return `${design} The chance of any false alarm is at most ${formatPercent(alpha).replace(".0%", "%")}.`;
}

export function Headline({ comparison }: { comparison: Comparison }) {
  const { gate, total, resources, measures, details } = comparison.verdict;
  const isTested =
    details !== undefined ||
    [total, resources.wall, ...measures].some((own) => own && own.p !== null);
  return (
    <ul class="notes verdict" aria-label="Verdict">
      <Note {...markOf(comparison.verdict)}>
        <h2>{capitalized(comparison.headline.replace(/^inconclusive: /, ""))}</h2>
        {isTested && <p class="muted">{describeDesign(comparison)}</p>}
        {comparison.remarks.map((remark) => (
          <p>{remark}</p>
        ))}
      </Note>
      {gate && (
        <Note tone={GATE[gate.result].tone} tag={gate.result}>
          <p>
            <strong>{GATE[gate.result].title}:</strong> {comparison.gate}.
          </p>
        </Note>
      )}
    </ul>
  );
}
