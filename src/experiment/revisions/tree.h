// Writes the files of a commit into a folder, which becomes a repository of its own.
//
// `git worktree add` would leave a record in the user's repository, and run its hooks and filters.
// This one only borrows the objects, as an alternate, and has a copy of the tags for a build that
// calls `git describe`. Submodules and the files of Git LFS come from what is on this machine.
#pragma once

#include "base/context.h"
#include "experiment/revisions/git.h"

// Makes the folder if need be. Warns of submodules and large files that the user never fetched.
MUST_CHECK struct error *tree_write(const struct repository *repository,
                                    const struct commit_id *commit, const char *folder,
                                    struct warnings *warnings);
