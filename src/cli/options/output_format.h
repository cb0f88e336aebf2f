// The options that choose the format of an output, and the writing of a profile in that format.
// Without --to, the format follows from the extension of the output's name.
#pragma once

#include "cli/commands/command.h"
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

extern const struct option_group output_format_option_group; // fills a struct output_format

// Settles the format, by the output's name unless --to gave it. `path` may be NULL.
MUST_CHECK struct error *output_format_choose(struct output_format *output_format,
                                              const char *path);

// Whether the name has the extension of some format. `path` may be NULL.
bool output_format_is_named_by(const char *path);

// Folded text is made from a vector, not from a profile, and so isn't for output_format_write.
bool output_format_is_folded(const struct output_format *output_format);

// Writes the profile to the invocation's output, which stays as it was on any failure.
MUST_CHECK struct error *output_format_write(const struct output_format *output_format,
                                             const struct profile *profile,
                                             struct invocation *invocation);

// The same for folded text. `before` may be NULL, and is otherwise each line's first value.
MUST_CHECK struct error *output_format_write_folded(const struct stack_dict *dict,
                                                    const struct vector *vector,
                                                    const struct vector *before,
                                                    enum sort_order sort,
                                                    struct invocation *invocation);
