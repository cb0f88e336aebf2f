// Asks the `git` program about the user's repository.
//
// Nothing here writes to that repository, runs its hooks or fetches. Git gets every name as a word
// of its own, after the end of its options, so that a name stays text.
#pragma once

#include "experiment/revisions/tool.h"

// A full hash in hexadecimal, of SHA-1 or SHA-256. It is empty for no commit.
struct commit_id {
    char hex[65];
};
typedef VEC(struct commit_id) commit_list;

// How many digits of a hash are shown.
enum { SHORT_HASH = 10 };

struct commit_id commit_of(struct str hash);

static inline bool commit_is(const struct commit_id *commit, const struct commit_id *other)
{
    return !strcmp(commit->hex, other->hex);
}

// All paths are absolute. A zeroed struct is safe to close.
struct repository {
    char *git_dir;
    char *common_dir; // differs from that in a linked worktree
    char *top;        // of the working tree; for a bare repository, the git_dir
    char *prefix;     // the way from there to the working folder: empty, or ending with a slash
    bool is_bare, is_shallow;
};

// Finds the repository of the working folder. Git tells a hook of its repository in variables such
// as GIT_DIR, which would make a build in a checkout act on that one, so these are then unset.
MUST_CHECK struct error *repository_open(struct repository *repository);

// Opens a submodule's. `git_dir` may also be a file that names the folder.
MUST_CHECK struct error *repository_open_at(struct repository *repository, const char *git_dir,
                                            const char *top);
void repository_close(struct repository *repository);

// Runs git at the top of the repository. Output and errors are those of tool_run.
MUST_CHECK struct error *git_ask(const struct repository *repository, const char *const *words,
                                 struct buffer *output);

// Runs git in a folder of scorch's own, without the user's configuration, and so without filters.
MUST_CHECK struct error *git_in_checkout(const char *folder, const char *const *words,
                                         struct buffer *output);

// Frees the error of a git that answered no. Any other is returned.
MUST_CHECK struct error *git_answer(struct error *err, bool *is_yes);

MUST_CHECK struct error *git_resolve(const struct repository *repository, const char *name,
                                     struct commit_id *commit);

// Fills an empty list with a line of descent from `first` to `last`, both included. It keeps to
// first parents where it can. It stays empty unless `first` is an ancestor of `last`.
MUST_CHECK struct error *git_descent(const struct repository *repository,
                                     const struct commit_id *first, const struct commit_id *last,
                                     commit_list *line);

// Adds the hashes that git prints, in their order.
MUST_CHECK struct error *git_list(const struct repository *repository, const char *const *words,
                                  commit_list *commits);
void commit_list_deinit(commit_list *commits);
