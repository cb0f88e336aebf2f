// The events of a recording: how their records are laid out, and which ids stand for which.
#pragma once

#include <linux/perf_event.h>

#include "base/index.h"
#include "base/str.h"
#include "base/vec.h"

struct perf_event {
    struct perf_event_attr attr;
    char *name;
};

// Each event has an id for every CPU or thread that it was opened on.
struct event_id {
    uint64_t id;
    uint32_t event;
};

// All zeros is empty.
struct event_table {
    VEC(struct perf_event) list;
    VEC(struct event_id) ids;
    struct index id_index;
};

// `attr` is a struct perf_event_attr of any version. Returns the event's number. Until it is
// renamed it has the name that perf would give it.
uint32_t events_add(struct event_table *events, struct str attr);

void events_add_id(struct event_table *events, uint32_t event, uint64_t id);
void events_rename(struct event_table *events, uint32_t event, struct str name);

// Returns the event's number, or NO_ID.
uint32_t events_find(const struct event_table *events, uint64_t id);

void events_deinit(struct event_table *events);
