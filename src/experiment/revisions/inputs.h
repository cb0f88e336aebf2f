// The files of the working tree that a checkout needs, although no commit holds them.
//
// Those are the untracked files that the commands name, and the paths that the user adds. They are
// copied, never linked, because a command may write to them. What a build made is not taken, or
// every revision would run the working tree's program.
#pragma once

#include "base/context.h"
#include "base/memory.h"
#include "experiment/revisions/git.h"

enum input_kind {
    INPUT_CHOSEN,   // by the user; it replaces the revision's own
    INPUT_OF_BUILD, // the build command names it
    INPUT_OF_RUN,   // another command does, so it is taken only if the build did not make it
};

struct input_file {
    enum input_kind kind;
    const char *path;  // from the top of the working tree
    const char *named; // that path, or a folder above it
};

// A zeroed struct is empty.
struct input_files {
    VEC(struct input_file) list;
    uint64_t digest; // of their names, sizes and dates
    struct arena arena;
};

// `text` is a path for INPUT_CHOSEN, and otherwise a shell command or NULL.
MUST_CHECK struct error *inputs_add(struct input_files *inputs, const struct repository *repository,
                                    enum input_kind kind, const char *text);

// Copies those of one kind into the checkout whose top is `folder`, with a note.
MUST_CHECK struct error *inputs_copy(const struct input_files *inputs,
                                     const struct repository *repository, enum input_kind kind,
                                     const char *folder, struct warnings *warnings);
void inputs_deinit(struct input_files *inputs);
