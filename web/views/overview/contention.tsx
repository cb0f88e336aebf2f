// Who made whom wait for a lock.

import { sum } from "../../engine/arrays";
import { contentionOf } from "../../engine/locks";
import type { Query } from "../../engine/query";
import { linkTo } from "../../state/address";
import { showHolder, showWaiter } from "../../state/locks";
import { formatAmount } from "../../ui/amount";
import { CodeName } from "../../ui/code-name";
import { Share } from "../../ui/share";
import { Section } from "../document";

const ROWS_LISTED = 10;

export function Contention({ query }: { query: Query }) {
  const rows = contentionOf(query);
  if (rows.length === 0) return null;
  const total = sum(Float64Array.from(rows, ({ timeNs }) => timeNs));
  return (
    <Section title="Who made whom wait" remark="a name leads to its longest wait in the timeline">
      <table class="plain-table contention">
        <thead>
          <tr>
            <th>Holder</th>
            <th>Waiter</th>
            <th>Lock</th>
            <th class="number">Waited</th>
            <th class="number">Share</th>
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, ROWS_LISTED).map(({ longest, timeNs }) => (
            <tr>
              <th scope="row" class="clipped" title={longest.holder}>
                <a href={linkTo((longest.holderThread ? showHolder : showWaiter)(longest))}>
                  <CodeName name={longest.holder} />
                </a>
              </th>
              <td class="clipped" title={longest.waiter}>
                <a href={linkTo(showWaiter(longest))}>
                  <CodeName name={longest.waiter} />
                </a>
              </td>
              <td class="clipped" title={longest.lock}>
                <CodeName name={longest.lock} />
              </td>
              <td class="number">{formatAmount(timeNs, "nanoseconds")}</td>
              <td>
                <Share part={timeNs} whole={total} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </Section>
  );
}
