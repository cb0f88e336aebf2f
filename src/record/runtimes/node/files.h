// Removes what Node writes because scorch asked for a perf map: the map, and in some versions a log
// for each thread that runs JavaScript, isolate-0x...-PID-v8.log in the current folder.
//
// A log is removed as soon as it is seen, so that the program doesn't find it among its own files.
// A process that has asked for a map or a log by itself keeps it.
#pragma once

#include "perf/records.h"
#include "record/runtimes/leftovers.h"

struct node_files {
    struct leftovers leftovers;
    pthread_mutex_t lock;
    struct intern_table pids, folders; // of processes that run Node, and where they were
    bool may_be_wanted;                // a script has such flags of its own
    VEC(uint8_t) states;               // by id in `pids`
};

void node_files_init(struct node_files *files);

// Any thread may call these. The first is for a process that has just loaded Node, and the second
// for every mapping of code.
void node_files_add_process(struct node_files *files, uint32_t pid);
void node_files_notice(struct node_files *files, const struct mmap_record *mapping);

// For a process that may have been missed so far, and that may be gone.
void node_files_catch_up(struct node_files *files, uint32_t pid);

// Removes what is left, and frees the rest.
void node_files_close(struct node_files *files);
