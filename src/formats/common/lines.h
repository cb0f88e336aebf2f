// What the readers of line-based text share.
//
// text_parse cuts an input into chunks of whole lines, which several threads scan, and which are
// then parsed in order. It serves the formats whose files are huge. text_parse_lines is built on
// it, and hands a simpler reader one line at a time.
//
// Text is often pasted, mailed or captured with other output, so a reader must account for every
// line. One that it doesn't understand is of one of three kinds:
//
//   - It can hold no part of a sample, like a warning that another program printed. It is skipped,
//     and the user hears of all such lines once.
//   - It may be part of a sample, so that going on would give a wrong result. The input is refused.
//   - It is the last, and lacks its end. The input was cut, and what came before it is still right.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/context.h"
#include "base/error.h"
#include "io/input.h"
#include "profile/profile.h"

// Where a reader is in its text, and what it could not read. All zeros is the start.
struct text_lines {
    uint64_t number;    // of the line at hand; a text_parser counts it
    bool ends_mid_line; // the line at hand is the last, and has no line feed
    bool is_cut;        // and it was left out for that reason
    uint64_t skipped;
    char *first_skipped;   // its place, cause and text
    struct error *refusal; // the first, until text_parse returns it
};

void text_lines_deinit(struct text_lines *lines);

// These three take the line at hand.
void text_skip_line(struct text_lines *lines, struct str line, const char *cause);
void text_refuse_line(struct text_lines *lines, struct str line, const char *cause);
// For a fault that a cut would explain.
void text_refuse_unless_cut(struct text_lines *lines, struct str line, const char *cause);

// Fails if a line was refused, or if lines were skipped and nothing else was read. Otherwise it
// warns of skipped lines and of a cut.
MUST_CHECK struct error *text_lines_finish(struct text_lines *lines, struct profile *profile,
                                           bool read_any_sample, struct warnings *warnings);

// Causes that several readers give.
#define CAUSE_SEPARATOR "the value has a comma or another separator; write it as 1234 or 1234.5"
#define CAUSE_PREFIX "the line has a prefix, as in a log; remove that, as with cut or sed"
#define CAUSE_BROKEN_LINE "; if long lines were wrapped, save the text again without that"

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

// A last line without a line feed comes as a chunk of its own, or not at all if the input is known
// to be cut short. Stops after a chunk in which a line is refused.
MUST_CHECK struct error *text_parse(struct input *input, unsigned threads,
                                    const struct text_parser *parser, struct text_lines *lines);

#define NO_BREAK_SPACE "\xc2\xa0"

// Returns `text` without a terminal's colour codes, and with plain spaces for a web page's no-break
// ones. If that changes anything, the result lies in `scratch`.
struct str text_plain(struct str text, struct buffer *scratch);

// The same for colour codes alone.
struct str text_without_colours(struct str text, struct buffer *scratch);

// Whether it is a number as locales and spreadsheets write them: "12,000", "0,5" or "1'200".
bool text_is_separated_number(struct str word);

// The start of a line, for a message. Free it.
char *text_excerpt(struct str line);

// Gets each line as text_plain gives it, without white space at its end or a byte order mark.
typedef struct error *line_parser(void *arg, struct str line);

// Adds the line's number to an error.
MUST_CHECK struct error *text_parse_lines(struct input *input, struct text_lines *lines,
                                          line_parser *parse, void *arg);

// For sniffing: removes and returns the first line of `head`, trimmed as for a line_parser.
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
