// Where the report's page starts.

import "uplot/dist/uPlot.min.css";

import { loadReport } from "./data/load";

void loadReport().then((report) => (document.title = report.title));
