// What readers of line-based text share: taking a line at a time, and accounting for lines that
// they don't understand.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/context.h"
#include "base/error.h"
#include "io/input.h"
#include "profile/profile.h"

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
