// Parses a command line from tables of options.
//
// An option is a row that names a setter and the offset of a field. Rows form groups, each of which
// fills one struct, and a command lists the groups that it takes. The same tables drive help,
// manual pages and completions.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/str.h"
#include "base/vec.h"

struct option_spec;

// Stores `text`, which is NULL for a flag and otherwise lasts as long as the process, in `field`.
// An error says what is wrong with the text; the parser adds the option's name.
typedef struct error *option_setter(const struct option_spec *spec, void *field, const char *text);

struct option_spec {
    const char *name;     // without dashes
    const char *argument; // as help shows it; NULL for a flag
    option_setter *set;
    size_t offset;    // of the field, in the group's struct
    const char *help; // if it ends in a colon, the choices follow it
    char letter;
    const char *alias;
    const char *const *words; // for option_set_word; ends with NULL
    // Or else, for a value that names a row of some table. It gives NULL after the last.
    const char *(*row_name)(size_t row);
    unsigned more_words; // that its value has after the first; the setter gets each in turn
};

// Adds the words that the option takes, if it has a fixed set of them.
void option_print_choices(const struct option_spec *spec, const char *separator,
                          struct buffer *text);

// Returns a new string.
char *option_help(const struct option_spec *spec);

// Options that fill one struct, which starts as zeros.
struct option_group {
    const char *title;                 // NULL to continue under that of the group before
    const struct option_spec *options; // ends with an empty row
    void (*init)(void *settings);      // sets the defaults; may be NULL
    void (*deinit)(void *settings);    // may be NULL
    bool fills_invocation;             // and not a part of the command's settings
};

// A group, and where its struct lies in a command's settings.
struct option_use {
    const struct option_group *group;
    size_t offset;
};

option_setter option_set_flag;     // bool
option_setter option_set_text;     // const char *
option_setter option_set_path;     // const char *, not empty
option_setter option_set_count;    // unsigned, 0 or more
option_setter option_set_positive; // unsigned, 1 or more
option_setter option_set_size;     // uint64_t, above 0, such as 64K
option_setter option_set_float;    // double, above 0
option_setter option_set_duration; // int64_t nanoseconds, above 0
option_setter option_set_word;     // an enum: the place of the text among the spec's choices
option_setter option_set_pattern;  // struct pattern *, which the group must free

// For a setter whose integer has other bounds.
struct error *option_parse_unsigned(const char *text, unsigned min, unsigned max, unsigned *value);

typedef VEC(const char *) word_list;

// What is left of a command line without its options. The words are borrowed.
struct arguments {
    word_list inputs;
    bool has_versus;
    word_list versus; // after --vs
    char **program;   // after --, for a command that runs one; ends with NULL; else NULL
};

// A group together with the struct that it fills.
struct option_target {
    const struct option_group *group;
    void *settings;
};

enum argument_form {
    TAKES_VERSUS = 1 << 0,
    TAKES_PROGRAM = 1 << 1,
    TAKES_EXPRESSION = 1 << 2,   // as its first word, which may start with a minus
    TAKES_ONLY_PROGRAM = 1 << 3, // which may then also start without "--"
};

// Parses `argv` from its second word on. Long options match whole, after one dash or two.
MUST_CHECK struct error *options_parse(const struct option_target *targets, size_t target_count,
                                       unsigned forms, int argc, char **argv,
                                       struct arguments *arguments);

void arguments_deinit(struct arguments *arguments);

// Finds what a mistyped word was meant to be, among the candidates that it is offered.
struct suggestion {
    struct str word;
    const char *nearest; // NULL while nothing is near enough
    size_t distance;
};

static inline struct suggestion suggestion_for(struct str word)
{
    return (struct suggestion){.word = word};
}

void suggestion_offer(struct suggestion *hint, const char *candidate);
