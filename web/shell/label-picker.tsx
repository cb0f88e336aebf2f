// Selects threads, or the values of any other label.

import { useMemo, useState } from "preact/hooks";

import { type Group, groupsOf, labelTitle, labelsOf } from "../engine/labels";
import type { Query } from "../engine/query";
import { sumInTime } from "../engine/select";
import { matcherOf } from "../engine/text";
import { selectValues, selectedValues, toggleValue } from "../state/selection";
import { formatAmount, formatNumber } from "../ui/amount";
import { Select } from "../ui/controls";
import { Share } from "../ui/share";
import { type Column, Table } from "../ui/table";

/** Each value is spelled out in the address, which must stay short enough to send. */
const MOST_AT_ONCE = 500;

type Row = Group & { readonly total: number };

export function LabelPicker({ query }: { query: Query }) {
  const { profile, metric, time } = query;
  const labels = labelsOf(profile);
  const [key, setKey] = useState(query.labels[0]?.key ?? labels[0].key);
  const [search, setSearch] = useState("");
  const [current, setCurrent] = useState(-1);

  const groups = groupsOf(query, labels.find((label) => label.key === key) ?? labels[0]);
  const all = useMemo(
    () =>
      groups
        .map((group) => ({ ...group, total: sumInTime(query, group.rows) }))
        .sort((a, b) => b.total - a.total),
    [groups, profile, metric, time],
  );
  const whole = all.reduce((sum, row) => sum + row.total, 0);
  const matches = matcherOf(search);
  const rows = all.filter((row) => matches(row.title));
  const selected = new Set(selectedValues(query, key));

  const columns: Column<Row>[] = [
    {
      title: "",
      width: "14px",
      cell: (row) => (
        <input
          type="checkbox"
          tabIndex={-1}
          aria-label={row.title}
          checked={selected.has(row.value)}
        />
      ),
    },
    { title: labelTitle(key), width: "1fr", cell: (row) => row.title },
    {
      title: metric.name,
      width: "80px",
      isNumber: true,
      cell: (row) => formatAmount(row.total, metric.unit),
    },
    {
      title: "%",
      width: "56px",
      isNumber: true,
      cell: (row) => <Share part={row.total} whole={whole} />,
    },
  ];
  return (
    <div class="label-picker">
      <div class="toolbar">
        <input
          class="spacer"
          aria-label="Find a value"
          placeholder="Find"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <Select
          label="Label"
          words={labels.map((label) => label.key)}
          value={key}
          onChange={setKey}
          titleOf={labelTitle}
        />
      </div>
      <Table
        label="Values"
        columns={columns}
        rows={rows}
        current={current < rows.length ? current : -1}
        onMove={(_, index) => setCurrent(index)}
        onPick={(row) => toggleValue(query, key, row.value)}
      />
      <div class="footer">
        <span class="spacer">
          {selected.size > 0 ? `${formatNumber(selected.size)} of` : "All"}{" "}
          {formatNumber(all.length)} selected
        </span>
        <div class="actions">
          <button
            disabled={search === "" || rows.length === 0 || rows.length > MOST_AT_ONCE}
            onClick={() =>
              selectValues(
                query,
                key,
                rows.map((row) => row.value),
              )
            }
          >
            Select those found
          </button>
          <button disabled={selected.size === 0} onClick={() => selectValues(query, key, [])}>
            Select all
          </button>
        </div>
      </div>
    </div>
  );
}
