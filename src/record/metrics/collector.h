// A source of system metrics or of settings. Each is a file here, and a row in collector.c.
#pragma once

#include "record/metrics/host.h"
#include "record/metrics/readings.h"
#include "record/options.h"

enum { KIB = 1024 };

enum collector_pace {
    EACH_TICK,
    EACH_RUN,
    FIRST_RUN, // of several: it is bulky, and all but never changes
};

struct collector {
    const char *name;
    // An error goes to the run's log. If the first call fails, there are no more.
    struct error *(*collect)(void *state, struct host *host, struct readings *readings);
    size_t state_size; // the state starts as zeros
    // Either may be NULL. `init` comes before the command starts, and `deinit` even if it failed.
    struct error *(*init)(void *state, struct host *host, struct readings *readings);
    void (*deinit)(void *state);
    enum collector_pace pace;
};

// Ends with NULL. The first, "stacks", only holds the place of the sampler.
extern const struct collector *const collectors[];

// Adds each of a list such as "cpu,disk".
MUST_CHECK struct error *collectors_parse(struct str names, collector_set *set);
