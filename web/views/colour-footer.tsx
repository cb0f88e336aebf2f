// The line below a profile's boxes: what their colour goes by, and its legend.

import type { ComponentChildren } from "preact";

import type { Profile } from "../data/report";
import { COLOUR_BY } from "../engine/categories";
import { Select } from "../ui/controls";
import { Legend, type LegendEntry } from "../ui/legend";
import { useColourBy } from "./colouring";

interface Props {
  readonly profile: Profile;
  readonly legend: readonly LegendEntry[];
  readonly children?: ComponentChildren;
}

export function ColourFooter({ profile, legend, children }: Props) {
  const [by, setBy] = useColourBy(profile);
  return (
    <div class="footer">
      <Select label="Colour" words={COLOUR_BY} value={by} onChange={setBy} />
      <Legend entries={legend} lead="Self cost:" />
      {children}
    </div>
  );
}
