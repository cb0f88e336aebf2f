// The folder in which the user keeps repeated recordings.
#pragma once

#include "base/context.h"
#include "base/error.h"

// Makes the folder and its parents. Runs that are there already move to its subfolder "old", so
// that they aren't taken for new ones.
MUST_CHECK struct error *run_folder_open(const char *folder, struct warnings *warnings);

// Returns the path of a run, as a new string. They count from 1.
char *run_folder_path(const char *folder, unsigned number);
