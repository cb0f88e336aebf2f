// Folders for repeated recordings: one that the user keeps, and a temporary one.
#pragma once

#include "base/error.h"
#include "base/warnings.h"

// Makes the folder and its parents. Runs that are there already move to its subfolder "old", so
// that they aren't taken for new ones.
MUST_CHECK struct error *run_folder_open(const char *folder, struct warnings *warnings);

// Returns the path of a run, as a new string. They count from 1.
char *run_folder_path(const char *folder, unsigned number);

// Gives an absolute path.
MUST_CHECK struct error *scratch_folder_new(char **folder);

// Removes it with all that it holds. `*folder` is the newest that is left, or NULL.
void scratch_folder_free(char **folder);

// For a process that is about to end without returning to those who made them.
void scratch_folders_remove_all(void);
