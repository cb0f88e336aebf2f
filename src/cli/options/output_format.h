// Writes a profile in a format, and has the options that say in which.
#pragma once

#include "cli/command.h"
#include "formats/format.h"
#include "query/stack_dict.h"
#include "query/vector.h"
#include "query/view.h"

struct output_format {
    const struct format *format; // NULL until it is chosen
    struct write_options write;
    const char *pprof_option; // the name of one that was given and is only for pprof, or NULL
    bool has_variant;
};

extern const struct option_group output_format_option_group; // fills a struct target

// Settles the format, by the output's name unless --to gave it. `path` may be NULL.
MUST_CHECK struct error *output_format_choose(struct output_format *output_format,
                                              const char *path);

// Whether the name ends as a format's files do. `path` may be NULL.
bool output_format_is_named_by(const char *path);

// Folded text is made from a vector, not from a run, and so isn't for output_format_write.
bool output_format_is_folded(const struct output_format *output_format);

// Writes the run to the invocation's output, which stays as it was on any failure.
MUST_CHECK struct error *output_format_write(const struct output_format *output_format,
                                             const struct profile *profile,
                                             struct invocation *invocation);

// The same for folded text. `before` may be NULL, and is otherwise each line's first value.
MUST_CHECK struct error *output_format_write_folded(const struct stack_dict *dict,
                                                    const struct vector *vector,
                                                    const struct vector *before,
                                                    enum sort_order sort,
                                                    struct invocation *invocation);
