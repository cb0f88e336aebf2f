// The names of recordings that were set aside, and so are not runs of today's program.
//
// scorch and perf keep an earlier file as FILE.old. An experiment writes run-01.scorch and so on,
// and has subfolders for earlier runs and for those of a series that failed. A folder or a shell's
// pattern would bring these in with the current runs, and mix two builds.
#pragma once

#include "base/str.h"
#include "record/recording_file.h"

#define EARLIER_RUNS_FOLDER "old"
#define UNFINISHED_RUNS_FOLDER "unfinished" // and then "unfinished-2"

bool name_is_of_run(struct str name);

// For a file that was found in a folder.
bool path_is_backup(const char *path);

// For one of several names. A backup that is named for its own sake is wanted, so this is true only
// if the names seem to come from a pattern, which gave the backup's successor too.
bool path_is_backup_among(const char *const *paths, size_t count, size_t index);
