// Writes a profile in a format, and has the options that say in which.
#pragma once

#include "analysis/space.h"
#include "analysis/vector.h"
#include "analysis/view.h"
#include "cli/command.h"
#include "formats/format.h"

struct target {
    const struct format *format; // NULL until it is chosen
    struct write_options write;
    const char *pprof_option; // the name of one that was given and is only for pprof, or NULL
    bool has_variant;
};

extern const struct option_group target_option_group; // fills a struct target

// Settles the format, by the output's name unless --to gave it. `path` may be NULL.
MUST_CHECK struct error *target_choose(struct target *target, const char *path);

// Whether the name ends as a format's files do. `path` may be NULL.
bool target_is_named_by(const char *path);

// Folded text is made from a vector, not from a run, and so isn't for target_write.
bool target_is_folded(const struct target *target);

// Writes the run to the invocation's output, which stays as it was on any failure.
MUST_CHECK struct error *target_write(const struct target *target, const struct run *run,
                                      struct invocation *invocation);

// The same for folded text. `before` may be NULL, and is otherwise each line's first value.
MUST_CHECK struct error *target_write_folded(const struct space *space, const struct vector *vector,
                                             const struct vector *before, enum sort_order sort,
                                             struct invocation *invocation);
