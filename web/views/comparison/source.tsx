// The source of a cause on both sides, with the cost of each line.

import { useEffect, useRef } from "preact/hooks";

import {
  type Costs,
  type DiffLine,
  type DiffRow,
  SIDES,
  type Side,
  type SourceDiff,
} from "../../data/comparison";
import { linkTo, useAddress, useChoice } from "../../state/address";
import { NO_SELECTION } from "../../state/selection";
import { formatGrowth } from "../../ui/amount";
import { Switch } from "../../ui/controls";
import { useMedia } from "../../ui/size";
import { Section } from "../document";
import { formatMean } from "./estimates";
import "./source.css";

type Subject = "cause" | "move" | "allocation";

const CLOSED = { cause: null, move: null, allocation: null };

const COSTS: readonly (keyof Costs)[] = ["total", "self"];
const MARKS = { base: "−", new: "+" };
/** A line whose cost changed by this share of the function's stands out, as in a terminal. */
const NOTABLE_SHARE = 0.1;

/** The costs are those of whole runs, so no selection is left to suggest otherwise. */
export function linkToSource(subject: Subject, place: number): string {
  return linkTo({ ...NO_SELECTION, ...CLOSED, view: "comparison", [subject]: String(place + 1) });
}

/** The place of the subject whose source is open. */
export function useOpened(subject: Subject, count: number): number | undefined {
  const place = Number(useAddress().get(subject)) - 1;
  return Number.isInteger(place) && place >= 0 && place < count ? place : undefined;
}

interface Scale {
  readonly cost: keyof Costs;
  readonly unit: string;
  /** The function's cost on the side that has more. */
  readonly whole: number;
}

const costOf = (costs: Costs | null, { cost }: Scale) => costs?.[cost] ?? 0;
const changeOf = (row: DiffRow, scale: Scale) => costOf(row.new, scale) - costOf(row.base, scale);
const isNotable = (change: number, { whole }: Scale) =>
  change !== 0 && Math.abs(change) >= NOTABLE_SHARE * whole;

function CostCell({ line, scale }: { line: DiffLine | null; scale: Scale }) {
  const cost = costOf(line, scale);
  return (
    <td class="number cost" style={{ "--share": `${(100 * cost) / (scale.whole || 1)}%` }}>
      {cost > 0 && formatMean(cost, scale.unit)}
    </td>
  );
}

function ChangeCell({ change, scale }: { change: number; scale: Scale }) {
  const tone = !isNotable(change, scale) ? "muted" : change > 0 ? "worse" : "better";
  const isZero = Math.abs(change) <= 1e-7 * scale.whole;
  return (
    <td class={`number change ${tone}`}>
      {!isZero && `${change > 0 ? "+" : ""}${formatMean(change, scale.unit)}`}
    </td>
  );
}

function TextCells({ row, side }: { row: DiffRow; side: Side }) {
  const line = row[side];
  const state = !line ? "absent" : row.changed ? "changed" : "";
  const Text = state !== "changed" ? "span" : side === "base" ? "del" : "ins";
  return (
    <>
      <td class={`number muted line ${side} ${state}`}>{line?.line || ""}</td>
      <td class={`text ${side} ${state}`} data-mark={state === "changed" ? MARKS[side] : ""}>
        {line?.line === 0 ? <span class="muted">(no line)</span> : <Text>{line?.text}</Text>}
      </td>
    </>
  );
}

function WideRow({ row, scale }: { row: DiffRow; scale: Scale }) {
  return (
    <tr>
      <TextCells row={row} side="base" />
      <CostCell line={row.base} scale={scale} />
      <ChangeCell change={changeOf(row, scale)} scale={scale} />
      <CostCell line={row.new} scale={scale} />
      <TextCells row={row} side="new" />
    </tr>
  );
}

/** As in a unified diff: a line that changed takes a row for each side. */
function NarrowRow({ row, scale }: { row: DiffRow; scale: Scale }) {
  const parts = row.changed
    ? SIDES.filter((side) => row[side]).map((side) => ({
        ...row,
        base: null,
        new: null,
        [side]: row[side],
      }))
    : [row];
  return (
    <>
      {parts.map((part) => (
        <tr>
          <CostCell line={part.base} scale={scale} />
          <CostCell line={part.new} scale={scale} />
          <TextCells row={part} side={part.new ? "new" : "base"} />
        </tr>
      ))}
    </>
  );
}

function describeText(diff: SourceDiff): string {
  const lacking = SIDES.filter((side) => diff[side] && !diff.lines.some((row) => row[side]?.text));
  if (lacking.length === SIDES.length) return "This report does not have the source.";
  if (lacking.length > 0) return `This report does not have the ${lacking[0]} side's source.`;
  if (!diff.base || !diff.new) return `Only the ${diff.base ? "base" : "new"} side has samples.`;
  return { changed: "", same: "The source is the same.", unknown: "The source may have changed." }[
    diff.source
  ];
}

function Heading({ diff, lead, unit }: { diff: SourceDiff; lead: string; unit: string }) {
  const names = new Set(SIDES.flatMap((side) => diff[side]?.name ?? []));
  const figures = COSTS.map((cost) => {
    const [before, after] = SIDES.map((side) => diff[side]?.[cost] ?? 0);
    const means = [before, after].map((mean) => (mean ? formatMean(mean, unit) : "0"));
    return `${cost} ${means.join(" → ")} (${formatGrowth(before, after)})`;
  });
  return (
    <header>
      <h3>
        <span class="muted">{lead}</span>
        {[...names].join(" → ")}
      </h3>
      <span class="figures-line">{figures.join(", ")}</span>
      <span class="muted" role="note">
        {describeText(diff)}
      </span>
    </header>
  );
}

function FileHeading({ diff, side }: { diff: SourceDiff; side: Side }) {
  return (
    <th colSpan={2} class="clipped file" title={diff[side]?.file}>
      <bdi dir="ltr">{diff[side]?.file}</bdi>
    </th>
  );
}

interface ListingProps {
  readonly diff: SourceDiff;
  readonly lead: string;
  readonly unit: string;
  readonly cost: keyof Costs;
}

function Listing({ diff, lead, unit, cost }: ListingProps) {
  const isNarrow = useMedia("(max-width: 860px)");
  const whole = Math.max(diff.base?.[cost] ?? 0, diff.new?.[cost] ?? 0);
  const scale = { cost, unit, whole };
  const Row = isNarrow ? NarrowRow : WideRow;
  const columns = isNarrow
    ? ["cost", "cost", "line", "text"]
    : ["line", "text", "cost", "change", "cost", "line", "text"];
  return (
    <div class="listing">
      <Heading diff={diff} lead={lead} unit={unit} />
      <table class="plain-table" aria-label={`Source of ${diff.name}`}>
        <colgroup>
          {columns.map((name) => (
            <col class={name} />
          ))}
        </colgroup>
        <thead>
          <tr>
            {!isNarrow && <FileHeading diff={diff} side="base" />}
            <th class="number">Base</th>
            {!isNarrow && <th class="number">Change</th>}
            <th class="number">New</th>
            <FileHeading diff={diff} side={isNarrow && !diff.new ? "base" : "new"} />
          </tr>
        </thead>
        <tbody>
          {diff.lines.map((row) => (
            <>
              {row.after_gap && (
                <tr class="gap muted">
                  <td colSpan={columns.length}>⋯</td>
                </tr>
              )}
              <Row row={row} scale={scale} />
            </>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface Props {
  readonly sources: readonly SourceDiff[];
  readonly unit: string;
  readonly name: string;
  /** In `sources`. */
  readonly own: readonly number[];
  readonly callers?: readonly number[];
}

export function Sources({ sources, unit, name, own, callers = [] }: Props) {
  const [cost, setCost] = useChoice("cost", COSTS);
  const ref = useRef<HTMLDivElement>(null);
  useEffect(() => {
    ref.current?.focus({ preventScroll: true });
    ref.current?.scrollIntoView({ block: "nearest" });
  }, [own]);
  const listing = (lead: string) => (place: number) => (
    <Listing diff={sources[place]} lead={lead} unit={unit} cost={cost} />
  );
  return (
    <div class="sources" ref={ref} tabIndex={-1}>
      <Section
        title="Source"
        remark={
          cost === "total"
            ? "means per run, with all that a line calls"
            : "means per run, in a line's own code"
        }
        aside={
          <>
            <Switch label="Cost" words={COSTS} value={cost} onChange={setCost} />
            <a href={linkTo(CLOSED)}>Close</a>
          </>
        }
      >
        {own.length === 0 && <p class="muted">There are no line numbers for {name}.</p>}
        {own.map(listing(""))}
        {callers.filter((place) => !own.includes(place)).map(listing("Called from "))}
      </Section>
    </div>
  );
}
