// Things to do, as a menu or as buttons.

import { type KeyActions, handleKey } from "../state/keys";
import "./ui.css";

export interface Action {
  readonly title: string;
  readonly hint?: string;
  /** Its shortcut. */
  readonly key?: string;
  readonly isDisabled?: boolean;
  readonly run: () => void;
}

export function keysOf(actions: readonly Action[]): KeyActions {
  return Object.fromEntries(actions.flatMap(({ key, run }) => (key ? [[key, run]] : [])));
}

interface MenuProps {
  readonly title?: string;
  readonly actions: readonly Action[];
  readonly onClose: () => void;
}

export function Menu({ title, actions, onClose }: MenuProps) {
  const closing = actions.map((action) => ({
    ...action,
    run() {
      onClose();
      action.run();
    },
  }));
  function onKeyDown(event: KeyboardEvent): void {
    const buttons = [...(event.currentTarget as Element).querySelectorAll("button")];
    const place = buttons.indexOf(event.target as HTMLButtonElement);
    const focus = (index: number) => () => buttons.at(index % buttons.length)?.focus();
    const moves = {
      ArrowDown: focus(place + 1),
      ArrowUp: focus(place - 1),
      Home: focus(0),
      End: focus(-1),
    };
    handleKey(event, { ...moves, ...keysOf(closing) });
  }
  return (
    <div class="menu" onKeyDown={onKeyDown}>
      {title && <h3 class="clipped">{title}</h3>}
      {closing.map((action) => (
        <button class="quiet" title={action.hint} onClick={action.run}>
          {action.title}
          {action.key && <kbd aria-hidden>{action.key}</kbd>}
        </button>
      ))}
    </div>
  );
}

/** The same actions as a row of buttons. */
export function ActionButtons({ actions }: { actions: readonly Action[] }) {
  return (
    <div class="actions">
      {actions.map(({ title, hint, isDisabled, run }) => (
        <button title={hint} disabled={isDisabled} onClick={run}>
          {title}
        </button>
      ))}
    </div>
  );
}
