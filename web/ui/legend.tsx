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

export function Legend({ entries, note }: { entries: readonly LegendEntry[]; note?: string }) {
  return (
    <ul class="legend" aria-label="Legend">
      {entries.map(({ colour, title, remark }) => (
        <li title={title}>
          <Swatch colour={colour} />
          <span class="clipped">{title}</span> {remark && <span class="muted">{remark}</span>}
        </li>
      ))}
      {note && entries.length > 0 && <li class="muted">{note}</li>}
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
