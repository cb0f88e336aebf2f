// The way from the root to the zoomed box. Each step zooms back out.

import { CodeName } from "../ui/code-name";
import { type Box, lineageOf } from "./graph";

const MOST_STEPS = 6;

export function Breadcrumbs({ zoomed, onZoom }: { zoomed: Box; onZoom: (box: Box) => void }) {
  const lineage = lineageOf(zoomed);
  const skipped = Math.max(0, lineage.length - MOST_STEPS);
  const steps = [lineage[0], ...lineage.slice(1 + skipped)];
  return (
    <nav class="breadcrumbs" aria-label="Zoom">
      {steps.map((box, i) => (
        <>
          {i === 1 && skipped > 0 && <span>…</span>}
          <button
            class="quiet clipped"
            title={box.name}
            aria-current={box === zoomed}
            onClick={() => onZoom(box)}
          >
            <CodeName name={box.name} />
          </button>
        </>
      ))}
    </nav>
  );
}
