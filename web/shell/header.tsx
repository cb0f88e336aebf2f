// The top line: what ran, and a tab for each view.

import { linkTo } from "../state/address";
import type { View } from "../views/view";

interface Props {
  readonly title: string;
  readonly views: readonly View[];
  readonly current: View;
  readonly onSwitchTheme: () => void;
  readonly onHelp: () => void;
}

const logo = (
  <svg class="logo" viewBox="0 0 16 16" role="img" aria-label="scorch">
    <path d="M0 13h16v3H0zM1 9h9v3H1zM11 9h4v3h-4zM2 5h6v3H2zM12 5h2v3h-2zM4 1h3v3H4z" />
  </svg>
);

const halfMoon = (
  <svg viewBox="0 0 16 16" aria-hidden>
    <circle cx="8" cy="8" r="6" fill="none" stroke="currentColor" stroke-width="1.5" />
    <path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" />
  </svg>
);

export function Header({ title, views, current, onSwitchTheme, onHelp }: Props) {
  return (
    <header class="header">
      {logo}
      <h1 class="clipped" title={title}>
        {title}
      </h1>
      <nav aria-label="Views">
        {views.map((view) => (
          <a
            key={view.id}
            href={linkTo({ view: view.id })}
            aria-current={view === current ? "page" : undefined}
          >
            {view.title}
          </a>
        ))}
      </nav>
      <span class="spacer" />
      <button
        class="quiet"
        aria-label="Light or dark"
        title="Light or dark (t)"
        onClick={onSwitchTheme}
      >
        {halfMoon}
      </button>
      <button class="quiet" aria-label="Keyboard help" title="Keyboard help (?)" onClick={onHelp}>
        ?
      </button>
    </header>
  );
}
