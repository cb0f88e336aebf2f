// Selects a time by typing it.

import { useState } from "preact/hooks";

import { type Query, wholeRun } from "../engine/query";
import { selectTime } from "../state/selection";
import { parseRange, printRange } from "../state/time-range";
import { formatElapsed } from "../ui/time";

export function TimeField({ query, onDone }: { query: Query; onDone: () => void }) {
  const [text, setText] = useState(printRange(query.time) ?? "");
  const end = wholeRun(query.profile).to;
  const range = parseRange(text, end);
  const isValid = range !== null || text.trim() === "";
  const isLate = !isValid && parseRange(text, Infinity) !== null;
  const submit = (event: Event) => {
    event.preventDefault();
    selectTime(range);
    onDone();
  };
  return (
    <form class="time-field" onSubmit={submit}>
      <input
        aria-label="Time range"
        aria-invalid={!isValid}
        placeholder="FROM:TO"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <button disabled={!isValid}>Select</button>
      <span class="muted">
        {isLate ? (
          "That is after the end."
        ) : (
          <>
            Such as <code>1.5s:3s</code> or <code>:200ms</code>.
          </>
        )}{" "}
        The run lasts {formatElapsed(end)}.
      </span>
    </form>
  );
}
