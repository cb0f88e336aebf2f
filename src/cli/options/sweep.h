// The options that make several commands out of one. They are spelled as hyperfine's are.
#pragma once

#include "cli/options/parser.h"
#include "experiment/lineup.h"
#include "experiment/runner.h"

// A -P, which waits for a -D that may follow it.
struct sweep_range {
    size_t parameter;
    const char *from, *to;
};

struct sweep_options {
    parameter_list parameters;
    VEC(struct sweep_range) ranges;
    const char *step;
    unsigned words_taken; // of the option that is being parsed
};

extern const struct option_group sweep_option_group;

// Makes the lineup of the commands, once the options are parsed. The lineup borrows from `sweep`.
MUST_CHECK struct error *sweep_spell_out(struct sweep_options *sweep, const word_list *commands,
                                         const struct runner_options *runner,
                                         struct lineup *lineup);
