// Tells whether a program would load the library.
//
// Where the dynamic loader can't, it complains on the program's standard error, and a static
// program would hand LD_PRELOAD on unchecked. So scorch asks this of the command, and the library
// of each program that the command runs. It is safe after vfork.
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "preload/protocol.h"

enum program_kind {
    PROGRAM_LOADS,
    PROGRAM_STATIC,
    PROGRAM_PRIVILEGED, // set-uid, set-gid, or with capabilities
    PROGRAM_FOREIGN,    // for another processor or C library
    PROGRAM_UNREADABLE,
};

// `path` counts from the descriptor `folder`, and is that file itself if it is empty.
bool file_is(long folder, const char *path, struct file_identity identity);

// For a script, that is the kind of its interpreter.
enum program_kind program_kind_of(const char *path, const struct preload_settings *settings);

// Finds a program as execvp does. `folders` is the value of PATH, or NULL.
bool program_find(const char *name, const char *folders, char path[PATH_MAX]);
