// What is said about the thing under the pointer.

import type { ComponentChildren } from "preact";

import { useBeside } from "./floating";
import type { Point } from "./point";

export function Tooltip({ at, children }: { at: Point; children: ComponentChildren }) {
  return (
    <div ref={useBeside(at, 14)} class="floating tooltip" role="tooltip" aria-live="polite">
      {children}
    </div>
  );
}

/** A term, its value, and perhaps a remark such as a share. */
export type Figure = readonly [term: string, value: string, remark?: string];

interface FiguresProps {
  readonly title: string;
  readonly subtitle?: string;
  readonly figures?: readonly Figure[];
}

/** The usual content of a tooltip. */
export function Figures({ title, subtitle, figures = [] }: FiguresProps) {
  return (
    <>
      <h3>{title}</h3>
      {subtitle && <div class="muted">{subtitle}</div>}
      <dl class="figures">
        {figures.map(([term, value, remark]) => (
          <>
            <dt>{term}</dt>
            <dd>{value}</dd>
            <dd class="muted">{remark}</dd>
          </>
        ))}
      </dl>
    </>
  );
}
