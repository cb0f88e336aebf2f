// Writes a whole verdict: as text for a terminal, as Markdown for a pull request, or as JSON.
//
// The first two arrange the sentences of prose.h. Scripts rely on the JSON's keys, which
// docs/reference/json.md lists.
#pragma once

#include "base/buffer.h"
#include "compare/verdict.h"
#include "json/writer.h"

void verdict_print_text(const struct verdict *verdict, bool has_colour, struct buffer *out);
void verdict_print_markdown(const struct verdict *verdict, struct buffer *out);

// Puts the verdict's keys into an object that the caller has begun.
void verdict_put_json(const struct verdict *verdict, struct json_writer *json);

// One of a verdict's lists of changes alone. The first two end with an empty line.
void changes_print_text(const struct verdict *verdict, const change_list *list, bool has_colour,
                        struct buffer *out);
void changes_print_markdown(const struct verdict *verdict, const change_list *list,
                            struct buffer *out);
void changes_put_json(struct json_writer *json, const char *key, const struct stack_dict *dict,
                      const change_list *changes);
