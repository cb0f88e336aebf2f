// The parts of a view that is read from top to bottom.

import type { ComponentChildren } from "preact";

import "./document.css";

export function Sheet({ children }: { children: ComponentChildren }) {
  return (
    <div class="document">
      <div class="sheet">{children}</div>
    </div>
  );
}

interface SectionProps {
  readonly title: string;
  readonly remark?: string;
  /** Stands at the far end of the heading. */
  readonly aside?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Section({ title, remark, aside, children }: SectionProps) {
  return (
    <section class="section" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="muted clipped spacer" title={remark}>
          {remark}
        </span>
        {aside}
      </header>
      {children}
    </section>
  );
}

export type Tone = "bad" | "good" | "doubtful" | "plain";

interface NoteProps {
  readonly tone?: Tone;
  /** The tone in a word, so that colour isn't all that tells it. */
  readonly tag?: string;
  readonly children: ComponentChildren;
}

/** An item of a list of class "notes". */
export function Note({ tone = "plain", tag, children }: NoteProps) {
  return (
    <li class="note" data-tone={tone}>
      {tag && <span class="tag">{tag} </span>}
      {children}
    </li>
  );
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
