// What a view is.

import type { ComponentType } from "preact";

import type { Report } from "../data/report";
import type { Query } from "../engine/query";

export interface ViewProps {
  readonly report: Report;
  readonly query: Query;
}

export type KeyHelp = readonly [keys: string, does: string];

export interface View {
  /** In the address, after "view=". */
  readonly id: string;
  readonly title: string;
  /** Whether the report has what it shows. */
  readonly isShown: (props: ViewProps) => boolean;
  /** Fills a column that is as large as the window allows, and doesn't scroll. */
  readonly Component: ComponentType<ViewProps>;
  /** It is about whole runs, so the shell says that a selection doesn't apply. */
  readonly ignoresSelection?: boolean;
  /** For the help. Several keys are separated by spaces. */
  readonly keys?: readonly KeyHelp[];
}
