// Where the report's page starts.

import "./design/theme.css";
import "./design/base.css";

import { render } from "preact";

import { loadReport } from "./data/load";
import { App } from "./shell/app";

async function start(): Promise<void> {
  const page = await loadReport().then(
    (report) => {
      document.title = report.title;
      return <App report={report} />;
    },
    (error: unknown) => <p class="empty">This report could not be opened: {String(error)}</p>,
  );
  document.body.replaceChildren();
  render(page, document.body);
}

void start();
