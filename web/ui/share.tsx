// A share as a figure, above a bar of that length.

import { clamp } from "../engine/arrays";
import { formatPercent } from "./amount";
import "./ui.css";

export function Share({ part, whole }: { part: number; whole: number }) {
  const share = whole === 0 ? 0 : part / whole;
  return (
    <span class="share" style={{ "--share": `${100 * clamp(share, 0, 1)}%` }}>
      {formatPercent(share)}
    </span>
  );
}
