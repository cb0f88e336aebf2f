// One part of a selection, with a button that lifts it.

import "./ui.css";

interface Props {
  readonly term: string;
  readonly value: string;
  readonly onRemove: () => void;
}

export function Chip({ term, value, onRemove }: Props) {
  return (
    <span class="chip" title={`${term} ${value}`}>
      <span class="muted">{term}</span> <span class="clipped">{value}</span>
      <button class="quiet" aria-label={`Remove ${term} ${value}`} onClick={onRemove} />
    </span>
  );
}
