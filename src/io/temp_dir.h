// Temporary directories, which are removed with everything in them.
//
// The directories that exist are kept in a list, so that a process that must end at once can still
// remove them. Only the main thread may make and free them.
//
// A process that is killed removes nothing. So each directory has a hidden file that its owner
// keeps locked, and whoever next makes a directory removes the user's others whose lock is free.
#pragma once

#include "base/error.h"

// Makes a directory under $TMPDIR, or else /tmp, and gives its absolute path.
MUST_CHECK struct error *temp_dir_new(char **path);

// Removes the directory and frees the path, which may be NULL. It suits CLEANUP.
void temp_dir_free(char **path);

// Removes all that are left, for a process that ends without returning to their owners.
void temp_dirs_remove_all(void);
