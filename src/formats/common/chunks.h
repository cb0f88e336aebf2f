// Reads line-based text in chunks, on several threads.
#pragma once

#include "io/input.h"

// A chunk is whole lines, each ending in a line feed; a carriage return before it is left there.
// Where chunks end depends on the input's bytes alone.
struct text_parser {
    void *arg;
    size_t worker_size; // of the zeroed state that each thread gets; may be 0

    // Optional. Runs in parallel, so it may touch only its worker.
    void (*scan)(void *worker, struct str chunk);
    // Gets the chunks one at a time and in order, with the worker that scanned each.
    struct error *(*parse)(void *arg, void *worker, struct str chunk);
    void (*worker_deinit)(void *worker); // optional
};

// `ends_mid_line`, which may be NULL, is set if the last line had no line feed of its own. Such a
// line is dropped if the input is known to be cut short.
MUST_CHECK struct error *text_parse(struct input *input, unsigned threads,
                                    const struct text_parser *parser, bool *ends_mid_line);
