// How far the profile can be trusted.

import { SIDES } from "../../data/comparison";
import type { Ailment, Profile, Report } from "../../data/report";
import { hasSamples } from "../../engine/query";
import { wholeTotal } from "../../engine/select";
import { baseName } from "../../engine/text";
import { formatCount, formatDuration, formatNumber, formatPercent } from "../../ui/amount";
import { Note, Section, type Tone } from "../document";

const PHRASES: Record<Ailment, string> = {
  lost: "were lost",
  unnamed: "have no names",
  broken: "have broken stacks",
};
/** Less than this share of the samples hardly shows in a graph. */
const NOTABLE_SHARE = 0.01;
/** With fewer, one sample is more than a percent of the picture. */
const FEW_SAMPLES = 100;
const FAULTS_LISTED = 3;

interface Concern {
  readonly tone: Tone;
  readonly text: string;
  readonly details?: readonly string[];
}

const formatShare = (share: number) => (share < 0.0001 ? "Under 0.01%" : formatPercent(share));

function ailments({ health }: Profile): Concern[] {
  return (Object.keys(PHRASES) as Ailment[])
    .filter((ailment) => health[ailment] > 0)
    .map((ailment) => ({
      tone: health[ailment] >= NOTABLE_SHARE ? "doubtful" : "plain",
      text: `${formatShare(health[ailment])} of samples ${PHRASES[ailment]}.`,
      details: health.faults
        .filter(({ kind }) => kind === ailment)
        .slice(0, FAULTS_LISTED)
        .map(({ module, share, remedy }) =>
          module ? `${formatShare(share)} in ${baseName(module)}: ${remedy}` : remedy,
        ),
    }));
}

function sampleCount({ metrics, defaultMetric }: Profile): number {
  const { counter, name } = metrics[defaultMetric];
  const counts = name === "samples" ? defaultMetric : counter;
  return counts === null ? Infinity : wholeTotal(metrics[counts]);
}

function concernsOf(profile: Profile): Concern[] {
  const { bucketNs, eventCount } = profile.samples;
  const concerns = ailments(profile);
  if (!profile.isComplete) {
    const text = "The input was cut short or damaged; this is what could be read.";
    concerns.unshift({ tone: "bad", text });
  }
  const count = hasSamples(profile) ? sampleCount(profile) : 0;
  if (!hasSamples(profile)) concerns.push({ tone: "plain", text: "No stacks were recorded." });
  if (count > 0 && count < FEW_SAMPLES) {
    const text = `With only ${formatCount(count, "sample")}, widths are rough.`;
    concerns.push({ tone: "doubtful", text, details: ["record for longer or at a higher rate"] });
  }
  if (bucketNs > 0) {
    concerns.push({
      tone: "plain",
      text: `To keep this file small, ${formatNumber(eventCount)} events were summed into buckets of ${formatDuration(bucketNs)}.`,
      details: ["totals are exact, and times no finer than that; --max-events keeps more"],
    });
  }
  return concerns;
}

export function Health({ report: { profiles } }: { report: Report }) {
  const notes = profiles.flatMap((profile, side) =>
    concernsOf(profile).map(({ tone, text, details }) => (
      <Note tone={tone} tag={profiles.length > 1 ? SIDES[side] : undefined}>
        {text}
        {details?.map((detail) => (
          <div class="muted small">{detail}</div>
        ))}
      </Note>
    )),
  );
  return (
    <Section title="Health of the profile">
      <ul class="notes">
        {notes.length > 0 ? (
          notes
        ) : (
          <Note tone="good">No sign of lost samples, missing names or broken stacks.</Note>
        )}
      </ul>
    </Section>
  );
}
