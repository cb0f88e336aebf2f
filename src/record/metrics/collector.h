// A collector reads one group of system metrics or settings, such as those of the CPUs or the
// disks.
//
// It only parses files and reports raw readings. The scheduler decides when it runs and deals with
// its failures, and the profile turns counters into rates. To add a collector, write it in the file
// of its subject under collectors/, and add a row to the table in collector.c.
#pragma once

#include "record/metrics/host.h"
#include "record/metrics/readings.h"
#include "record/options.h"

enum { KIB = 1024 };

enum collector_pace {
    EACH_TICK,
    EACH_RUN,
    FIRST_RUN, // only in the first of several runs, as it is bulky and hardly ever changes
};

struct collector {
    const char *name;
    // An error goes to the profile's log. If the first call fails, there are no more.
    struct error *(*collect)(void *state, struct host *host, struct readings *readings);
    size_t state_size; // the state starts as zeros
    // Either may be NULL. `init` comes before the command starts, and `deinit` even if it failed.
    struct error *(*init)(void *state, struct host *host, struct readings *readings);
    void (*deinit)(void *state);
    enum collector_pace pace;
};

// Ends with NULL. The first row, "stacks", has no functions. It lets users choose or skip stack
// sampling by name, as they do a collector.
extern const struct collector *const collectors[];

// Adds each of a list such as "cpu,disk".
MUST_CHECK struct error *collectors_parse(struct str names, collector_set *set);
