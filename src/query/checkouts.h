// Lines up the source files of runs that were made in different checkouts.
//
// If scorch made the checkout, the run states its *root*, as a line of META_ALIASES that starts
// with a slash. Without that root, each path is the one in the user's working tree.
//
// Otherwise no recording says where its checkout begins, so that is learned from the runs. If a
// function is in /ci/1/src/cart.py in one run and in /ci/2/src/cart.py in the next, and neither run
// has any file in the other's folder, then /ci/1 and /ci/2 are *twins*. Both are shown as /ci/1→2.
#pragma once

#include "profile/profile.h"

// Takes the roots out of every path. The profile can't be added to afterwards.
void checkouts_drop_roots(struct profile *profile);

struct twin_folder {
    uint32_t folder, original; // in `folders`; the latter was seen first
};

// All zeros knows nothing.
struct checkouts {
    struct intern_table files;     // of the runs so far, except those in a later twin
    struct intern_table functions; // each with the last part of its file's path
    id_list file_of_function;
    struct intern_table folders;
    VEC(struct twin_folder) twins;
};

// Compares a run with those before it.
void checkouts_learn(struct checkouts *checkouts, const struct profile *profile);

// Gives twins their common name in the paths of source files.
void checkouts_apply(const struct checkouts *checkouts, struct profile *profile);

void checkouts_deinit(struct checkouts *checkouts);
