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

// Like temp_dir_new, but takes over the directory that an earlier process left under this name, if
// there is one. Others remove such a directory only after a week without use.
MUST_CHECK struct error *temp_dir_resume(const char *name, char **path, bool *was_there);

// Returns the path, as a new string, of the user's newest directory for temp_dir_resume whose name
// begins with `start`, other than `own`. Returns NULL if there is none.
char *temp_dir_find_other(const char *start, const char *own);

// Frees the path, and leaves the directory for a later temp_dir_resume.
void temp_dir_keep(char **path);

// Removes all that are left, for a process that ends without returning to their owners.
void temp_dirs_remove_all(void);
