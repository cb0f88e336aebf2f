// Follows the CPU time of every process without opening a file for each: a process's CPU clock
// takes one system call, and new processes are looked for only among the ids given out lately.
#pragma once

#include "record/metrics/host.h"

enum { LONGEST_PROCESS_NAME = 63 };

// From /proc/PID/stat. Times are in the kernel's clock ticks.
struct process_status {
    char name[LONGEST_PROCESS_NAME + 1];
    bool has_ended; // and has yet to be waited for
    uint32_t parent;
    uint64_t user, system, threads, start, virtual_bytes, resident_pages;
};

bool process_read_status(struct host *host, uint32_t pid, struct process_status *status);

struct process {
    uint32_t pid;
    bool is_new; // it started since the last update
    uint64_t cpu_ns, rise_ns;
    struct process_detail *detail; // the caller's own, to set and to free
};

typedef VEC(struct process) process_list;

// All zeros is empty.
struct process_table {
    process_list living; // by pid
    process_list gone;   // since the last update
    uint64_t update_count;

    process_list spare;
    id_list candidates;
    bool has_clocks;
    uint32_t newest_pids[2]; // at the last update, and at the one before
};

MUST_CHECK struct error *process_table_update(struct process_table *table, struct host *host);

// Returns NULL if it isn't among the living.
struct process *process_table_find(const struct process_table *table, uint32_t pid);

void process_table_deinit(struct process_table *table);
