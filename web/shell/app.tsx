// The page: a header with a tab for each view, the selection, and the view itself.

import { useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";

import type { Report } from "../data/report";
import { PaletteContext, type Theme, applyTheme } from "../design/theme";
import { navigate, useAddress } from "../state/address";
import { useKeys } from "../state/keys";
import { clearSelection, readQuery } from "../state/selection";
import { readVariant, reportOfVariant } from "../state/variant";
import { useMedia } from "../ui/size";
import type { View, ViewProps } from "../views/view";
import { VIEWS } from "../views/views";
import { Header } from "./header";
import { Help } from "./help";
import { SelectionBar } from "./selection-bar";
import "./shell.css";

/** The system's theme, unless the reader or the address has the other. Back leaves it alone. */
function useTheme(): [Theme, () => void] {
  const system = useMedia("(prefers-color-scheme: dark)") ? "dark" : "light";
  const inAddress = useAddress().get("theme");
  const [choice, setChoice] = useState<{ theme: Theme | null } | null>(null);
  useLayoutEffect(() => {
    if (choice) navigate(choice, "replace");
  }, [choice, inAddress]);
  const chosen = choice ? choice.theme : inAddress;
  const theme = chosen === "light" || chosen === "dark" ? chosen : system;
  const other = theme === "light" ? "dark" : "light";
  return [theme, () => setChoice({ theme: other === system ? null : other })];
}

/** A fault in one view leaves the others usable. */
function GuardedView({ view, ...props }: ViewProps & { view: View }) {
  const [error] = useErrorBoundary((fault) => console.error(fault));
  if (error) return <p class="empty">This view could not be drawn: {String(error)}</p>;
  return <view.Component {...props} />;
}

/** It holds for every view, so it stands above them all. */
function EstimateNotice({ report }: { report: Report }) {
  const isEstimated = report.profiles.some(({ facts }) =>
    facts.some((fact) => fact.key === "call-graph" && "text" in fact && fact.text === "estimated"),
  );
  if (!isEstimated) return null;
  return (
    <p class="estimate-notice" role="note">
      Stacks are an estimate from the costs of calls; only each function's own cost is exact.
    </p>
  );
}

export function App({ report: whole }: { report: Report }) {
  const address = useAddress();
  const report = reportOfVariant(whole, readVariant(whole, address));
  const query = readQuery(report, address);
  const views = VIEWS.filter((candidate) => candidate.isShown({ report, query }));
  const view = views.find(({ id }) => id === address.get("view")) ?? views.at(0);
  const [theme, switchTheme] = useTheme();
  const [isHelpOpen, setHelpOpen] = useState(false);
  const openHelp = () => setHelpOpen(true);

  useKeys({
    ...Object.fromEntries(views.map(({ id }, i) => [i + 1, () => navigate({ view: id })])),
    "?": openHelp,
    t: switchTheme,
    x: clearSelection,
  });

  if (!view) return <p class="empty">This report holds nothing to show.</p>;
  return (
    <PaletteContext.Provider value={applyTheme(theme)}>
      <Header
        title={report.title}
        views={views}
        current={view}
        onSwitchTheme={switchTheme}
        onHelp={openHelp}
      />
      <SelectionBar report={report} query={query} isIgnored={view.ignoresSelection ?? false} />
      <EstimateNotice report={report} />
      <main aria-label={view.title}>
        <GuardedView key={view.id} view={view} report={report} query={query} />
      </main>
      {isHelpOpen && (
        <Help views={views} version={report.version} onClose={() => setHelpOpen(false)} />
      )}
    </PaletteContext.Provider>
  );
}
