// The folder in which one variant's runs are kept.
//
// A series is recorded into the subfolder "unfinished", so the runs of an earlier series stay as
// they are until it has succeeded. Those then move to the subfolder "old", and any that were there
// move on to "old/1", "old/2" and so on. No run of a finished round is ever deleted.
#pragma once

#include "load/sources.h"

// A zeroed struct is safe to close.
struct run_folder {
    char *path;
    char *unfinished; // the subfolder for the new runs; NULL once they are in their place
    int lock_fd;
    bool has_earlier_runs;
};

// Makes the folder if need be. Fails if another series is being recorded into it.
MUST_CHECK struct error *run_folder_open(struct run_folder *folder, const char *path);
void run_folder_close(struct run_folder *folder);

// Where the run of this round is now, for the caller to free.
char *run_folder_path_of(const struct run_folder *folder, unsigned round);

// Sets the earlier runs aside, with a note, and puts the new ones in their place.
MUST_CHECK struct error *run_folder_commit(struct run_folder *folder, struct warnings *warnings);
