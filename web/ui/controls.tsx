// The controls of a toolbar.

import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";

import { endStep } from "../state/address";
import { handleKey, useKeys } from "../state/keys";
import "./ui.css";

interface ChoiceProps<Word extends string> {
  readonly label: string;
  readonly words: readonly Word[];
  readonly value: Word;
  readonly onChange: (word: Word) => void;
  /** How to show a word; by default as it is. */
  readonly titleOf?: (word: Word) => string;
}

/** A few choices side by side, which speak for themselves: the label isn't shown. */
export function Switch<Word extends string>(props: ChoiceProps<Word>) {
  const { label, words, value, onChange, titleOf = String } = props;
  return (
    <div class="switch" role="group" aria-label={label} title={label}>
      {words.map((word) => (
        <button key={word} aria-pressed={word === value} onClick={() => onChange(word)}>
          {titleOf(word)}
        </button>
      ))}
    </div>
  );
}

/** A list that drops down, after its label. */
export function Select<Word extends string>(props: ChoiceProps<Word>) {
  const { label, words, value, onChange, titleOf = String } = props;
  const isByKeyboard = useRef(false);
  // After a choice with the pointer, the arrow keys go back to the view.
  function choose(select: HTMLSelectElement): void {
    if (!isByKeyboard.current) select.blur();
    onChange(words[select.selectedIndex]);
  }
  return (
    <label class="field">
      <span class="muted">{label}</span>
      <select
        aria-label={label}
        value={value}
        onKeyDown={() => (isByKeyboard.current = true)}
        onPointerDown={() => (isByKeyboard.current = false)}
        onChange={(event) => choose(event.currentTarget)}
      >
        {words.map((word) => (
          <option key={word} value={word}>
            {titleOf(word)}
          </option>
        ))}
      </select>
    </label>
  );
}

interface CheckboxProps {
  readonly isChecked: boolean;
  readonly onChange: (isChecked: boolean) => void;
  readonly children: ComponentChildren;
}

export function Checkbox({ isChecked, onChange, children }: CheckboxProps) {
  return (
    <label class="field">
      <input type="checkbox" checked={isChecked} onChange={() => onChange(!isChecked)} />
      {children}
    </label>
  );
}

interface SearchProps {
  readonly label: string;
  readonly value: string;
  readonly onChange: (text: string) => void;
}

/** "/" goes to it, Enter leaves it, and Escape clears it. */
export function SearchBox({ label, value, onChange }: SearchProps) {
  const ref = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => ref.current?.select() });
  const leave = () => ref.current?.blur();
  const clear = () => {
    onChange("");
    leave();
  };
  return (
    <input
      ref={ref}
      class="search"
      type="search"
      aria-label={label}
      placeholder={label}
      title="Text or a regular expression. Case matters only if it has a capital."
      spellcheck={false}
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
      onBlur={endStep}
      onKeyDown={(event) => handleKey(event, { Enter: leave, Escape: clear })}
    />
  );
}
