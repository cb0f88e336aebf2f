// Writes a whole history: as text for a terminal, as Markdown, as JSON, or as a page with charts.
//
// The verdicts that name the causes don't last (history/explain.h). So each event's causes are
// rendered as it is explained, in the form that the history will be written in. `gate` may be NULL.
#pragma once

#include "history/gate.h"
#include "io/output.h"
#include "render/form.h"

void event_render_causes(struct history_event *event, const struct verdict *verdict, enum form form,
                         bool has_colour);

void history_write_text(const struct commit_history *history, const struct history_gate *gate,
                        bool has_colour, struct output *output);
void history_write_markdown(const struct commit_history *history, const struct history_gate *gate,
                            struct output *output);
void history_write_json(const struct commit_history *history, const struct history_gate *gate,
                        struct output *output);

// Keeps an event's causes and its differential flame graph, which is an SVG file, for the page.
void event_render_picture(struct history_event *event, const struct verdict *verdict,
                          struct str svg);
void history_write_page(const struct commit_history *history, const struct history_gate *gate,
                        struct output *output);
