// Turns the inputs that a user names into the files to read.
#pragma once

#include "base/context.h"
#include "base/error.h"
#include "cli/options/parser.h"
#include "formats/format.h"

// All zeros is empty.
struct path_list {
    VEC(char *) list;     // "-" is standard input
    const char *shown_as; // in messages, for a lone file whose path means nothing; or NULL
};

// Adds each file, and for a folder the profiles in it, by name. With no words at all: standard
// input if it is a pipe or a file, else profile.scorch, else perf.data. A `format` that isn't
// NULL makes every file of a folder a profile.
MUST_CHECK struct error *paths_expand(struct path_list *paths, const word_list *words,
                                      const struct format *format, struct warnings *warnings);

// What to call one of them in a message.
const char *paths_name(const struct path_list *paths, size_t number);

void paths_deinit(struct path_list *paths);
