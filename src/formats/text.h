// What readers of line-based text share: reading in chunks on several threads, and accounting for
// lines that they don't understand.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/input.h"
#include "base/warnings.h"

// A chunk is whole lines, each ending in a line feed; a carriage return before it is left there.
// Where chunks end depends on the input's bytes alone.
struct text_parser {
    void *context;
    size_t worker_size; // of the zeroed state that each thread gets; may be 0

    // Optional. Runs in parallel, so it may touch only its worker.
    void (*scan)(void *worker, struct str chunk);
    // Gets the chunks one at a time and in order, with the worker that scanned each.
    struct error *(*parse)(void *context, void *worker, struct str chunk);
    void (*worker_deinit)(void *worker); // optional
};

// `ends_mid_line`, which may be NULL, is set if the last line had no line feed of its own. Such a
// line is dropped if the input is known to be cut short.
MUST_CHECK struct error *text_parse(struct input *input, unsigned threads,
                                    const struct text_parser *parser, bool *ends_mid_line);

// The start of a line, for a message. Free it.
char *text_excerpt(struct str line);

// All zeros is none.
struct skipped_lines {
    uint64_t count;
    char *first; // its place, cause and text
};

void skipped_lines_add(struct skipped_lines *skipped, uint64_t line_number, struct str line,
                       const char *cause);

// Counts them in a warning. If nothing else was read, the first of them is an error instead.
MUST_CHECK struct error *skipped_lines_report(const struct skipped_lines *skipped,
                                              bool read_any_sample, struct warnings *warnings);

void skipped_lines_deinit(struct skipped_lines *skipped);
