// Says what colours mean.

import "./ui.css";

export interface LegendEntry {
  readonly colour: string;
  readonly title: string;
  readonly remark?: string;
}

export function Swatch({ colour }: { colour: string }) {
  return <span class="swatch" style={{ background: colour }} />;
}

export function Legend({ entries, lead }: { entries: readonly LegendEntry[]; lead?: string }) {
  return (
    <ul class="legend" aria-label="Legend">
      {lead && entries.length > 0 && <li class="muted">{lead}</li>}
      {entries.map(({ colour, title, remark }) => (
        <li title={title}>
          <Swatch colour={colour} />
          <span class="clipped">{title}</span> {remark && <span class="muted">{remark}</span>}
        </li>
      ))}
    </ul>
  );
}

interface RampProps {
  readonly colours: readonly string[];
  readonly low: string;
  readonly high: string;
}

/** A continuous scale, between the words for its ends. */
export function RampLegend({ colours, low, high }: RampProps) {
  return (
    <div class="ramp">
      {low}
      <span style={{ background: `linear-gradient(to right, ${colours.join(", ")})` }} />
      {high}
    </div>
  );
}
