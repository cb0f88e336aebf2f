// Draws one quantity over the commits as SVG, with a dot for each run.
//
// The dots are the values as they were measured, in a colour for each machine. Steps and creep are
// links to their part of the page. page.css has the classes.
#pragma once

#include "history/history.h"
#include "io/output.h"

// Each event's part of the page has the id "event-N", where the benchmark's first has `first_id`.
void chart_write(const struct benchmark_history *benchmark, const struct quantity *quantity,
                 size_t first_id, struct output *output);
