// What the readers of line-based text share.
//
// text_parse cuts an input into chunks of whole lines, which several threads scan, and which are
// then parsed in order. It serves the formats whose files are huge. text_parse_lines is built on
// it, and hands a simpler reader one line at a time. Either kind of reader counts the lines that it
// doesn't understand in a `struct skipped_lines`, so that the user hears of them once.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/context.h"
#include "base/error.h"
#include "io/input.h"
#include "profile/profile.h"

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

#define NO_BREAK_SPACE "\xc2\xa0"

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

// For readers that take one line at a time. All zeros is the start.
struct text_lines {
    uint64_t number; // of the line at hand
    struct skipped_lines skipped;
    bool ends_mid_line; // known once all are read
};

// Gets each line without white space at its end or a byte order mark.
typedef struct error *line_parser(void *arg, struct str line);

// Adds the line's number to an error.
MUST_CHECK struct error *text_parse_lines(struct input *input, struct text_lines *lines,
                                          line_parser *parse, void *arg);

static inline void text_skip_line(struct text_lines *lines, struct str line, const char *cause)
{
    skipped_lines_add(&lines->skipped, lines->number, line, cause);
}

// For sniffing: removes and returns the first line of `head`, as text_parse_lines would give it.
struct str text_take_line(struct str *head);

// For text that names its own metrics. Each takes memory for every row, whether it has values or
// not.
enum { TEXT_MAX_METRICS = 32 };

// By its exact name; NO_ID if there is none.
uint32_t text_find_metric(const struct profile *profile, struct str name);

// Adds a count of that name, unless there is one.
MUST_CHECK struct error *text_add_metric(struct profile *profile, struct str name,
                                         uint32_t *metric);

// "0x" and up to 16 digits.
bool text_parse_address(struct str text, uint64_t *address);

// The last place of `wanted` in `text`, or NULL.
const char *text_find_last(struct str text, const char *wanted);
