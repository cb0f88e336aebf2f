// Says why a selection is empty, and what would show more.

import type { Query } from "../engine/query";
import { rowsAtAnyTime, selectedRows } from "../engine/select";
import { linkTo } from "../state/address";

/** Whether something ran, but not in the selected time, and the profile knows of no waiting. */
function isUnrecordedWait(query: Query): boolean {
  const { metrics, samples } = query.profile;
  const hasWaits = samples.isWaiting.includes(1) || metrics.some(({ isElapsed }) => isElapsed);
  return !hasWaits && rowsAtAnyTime(query).length > 0;
}

function Reason({ query }: { query: Query }) {
  const { metrics, defaultMetric } = query.profile;
  if (selectedRows(query).length > 0) return <>Nothing to draw: no value is above zero.</>;
  const other = [metrics[defaultMetric], ...metrics].find(
    (metric) => selectedRows({ ...query, metric }).length > 0,
  );
  if (other) {
    return (
      <>
        The selection has no samples of “{query.metric.name}”.{" "}
        <a href={linkTo({ metric: other.name })}>Show “{other.name}”</a>
      </>
    );
  }
  if (!isUnrecordedWait(query)) return <>The selection has no samples.</>;
  return (
    <>
      Nothing selected ran in this time. To see waiting too, record with <code>--wall</code>.
    </>
  );
}

export function NoSamples({ query }: { query: Query }) {
  return (
    <p class="empty">
      <Reason query={query} />
    </p>
  );
}
