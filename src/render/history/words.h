// The phrases that a history is worded in, which the terminal, Markdown and the page all share.
//
// Each adds to a `struct prose` (render/verdict/prose.h), which needs no verdict here. None ends
// its line.
#pragma once

#include "history/gate.h"
#include "render/verdict/prose.h"

void prose_benchmark(const struct prose *prose, const struct history_series *series);
void prose_commit(const struct prose *prose, struct str commit);

// "total cpu", "peak memory", "share of parse" and so on.
void prose_quantity(const struct prose *prose, const struct quantity *quantity);
void prose_quantity_value(const struct prose *prose, const struct quantity *quantity, double value);

// "2 steps and slow creep in 60 commits (180 runs)".
void prose_findings(const struct prose *prose, const struct benchmark_history *benchmark);

// "Worse at 3f2a1c9d0e (2026-03-01): Parse lazily", or "Crept worse from 3f2a… to 77b0…".
void prose_event(const struct prose *prose, const struct history_series *series,
                 const struct history_event *event);

// Whole lines, each after `prefix`: how each quantity changed, and what is unsure.
void prose_event_lines(const struct prose *prose, const struct history_series *series,
                       const struct history_event *event, const char *prefix);

// The sentence on spikes, refactorings and new machines; nothing if there are none.
void prose_passed_over(const struct prose *prose, const struct benchmark_history *benchmark);

// The sentence that gives the gate's result, and the part of that which says why.
void prose_history_gate(const struct prose *prose, const struct history_gate *gate);
void prose_history_gate_reasons(const struct prose *prose, const struct history_gate *gate);

// Whether a quantity is worth a chart: it changed, it was blamed, or it is one of the first few.
bool quantity_is_shown(const struct history_series *series, const struct quantity *quantity);

// The change of this quantity in an event, or NULL.
const struct quantity_change *event_change_of(const struct history_event *event,
                                              const struct quantity *quantity);

// Adds it as in "2026-03-01".
void day_print(int64_t date_ns, struct buffer *out);
