// Reads the command line of each program that starts, so that samples can be labelled with it. In a
// build, that tells one run of the compiler from another.
//
// The kernel's record of an exec has only the program's name. The arguments are in /proc, from a
// moment after that record until the process ends. The recorder's own thread may be busy for all of
// that time, and the drainer must never wait for a process, so a third thread reads them.
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "perf/records.h"

struct command_line {
    uint32_t pid;
    uint64_t exec_ns;
    bool is_read;
    struct buffer words; // each ends with a NUL
};

// A zeroed one is safe to deinit.
struct command_lines {
    bool is_open, has_thread, is_stopping;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t news;
    VEC(struct command_line) lines; // those that have yet to be taken
};

void command_lines_init(struct command_lines *lines);
void command_lines_deinit(struct command_lines *lines);

// Looks for execs among fresh records. Any thread may call it.
void command_lines_notice(struct command_lines *lines, const struct event_table *events,
                          struct str records);

// Adds the command line of that exec, with its secrets masked, or nothing if the process was gone
// too soon. An `exec_ns` of 0 asks what a process runs now.
void command_lines_take(struct command_lines *lines, uint32_t pid, uint64_t exec_ns,
                        struct buffer *text);
