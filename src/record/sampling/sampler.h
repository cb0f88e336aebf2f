// Opens the events of a plan, and empties the ring buffers that they write to.
//
// The kernel needs a descriptor for each event on each thread and CPU, and threads that start later
// inherit the events. All of a CPU's descriptors send their records to that CPU's rings, so the
// amount of locked memory doesn't grow with the number of threads.
#pragma once

#include "base/buffer.h"
#include "perf/records.h"
#include "record/sampling/plan.h"

// One CPU's buffer, which the kernel fills with records. A zeroed ring is safe to close.
struct ring {
    int fd; // readable once enough has been written
    struct perf_event_mmap_page *control;
    const char *data;
    size_t size;
    uint32_t cpu;
    uint64_t start; // the position of this recording's first record
};

typedef VEC(struct ring) ring_list;

// The share of it that holds records, from 0 to 1. Any thread may ask.
double ring_fullness(const struct ring *ring);

// Moves the records to `out`, without the unused part of each sample's room for a stack.
void ring_drain(struct ring *ring, const struct event_table *events, struct buffer *out);

// Shows the records of one type from `*position` on, which starts at 0, without samples' stacks and
// without taking them. Any thread may call it, but one that falls far behind may miss some or see
// nonsense.
void ring_peek_records(const struct ring *ring, uint64_t *position, uint32_t type,
                       void (*see)(void *arg, struct record record), void *arg);

struct open_event {
    int fd;
    uint32_t event; // its index in the plan
};

// All zeros is closed.
struct sampler {
    id_list cpus;
    // By CPU. What happens to tasks has rings of its own, so that a flood of samples can't push
    // out the mappings that name them, and so that a new mapping wakes the reader at once.
    ring_list task_rings, sample_rings;
    bool is_short_of_memory; // the limit on locked memory has made the rings smaller
    bool is_short_of_files;  // that on open files has left only the CPUs that the threads may use
    VEC(struct open_event) opened;
    size_t ended_count; // of the first of those, whose threads are gone
};

// Opens the events on every thread of `pids`, or on every CPU if there are none, and describes
// them in `events` under their indexes in the plan. The plan is first fitted to the rings.
MUST_CHECK struct error *sampler_open(struct sampler *sampler, struct sampling_plan *plan,
                                      const id_list *pids, struct event_table *events);
void sampler_close(struct sampler *sampler);

// Closes `from`, and gives its rings to `to` if they can serve another recording. Opening `to` then
// uses them, if they suit its plan.
void sampler_pass_rings(struct sampler *from, struct sampler *to);

void sampler_set_enabled(const struct sampler *sampler, bool is_enabled);

// Whether the threads have ended, and all that they started.
bool sampler_has_ended(struct sampler *sampler);

// One event's totals, over all its threads and CPUs.
struct event_totals {
    uint64_t count;
    // The records that found no room, if the plan counts losses. Unlike the kernel's reports in the
    // rings, this includes the very last.
    uint64_t lost;
};

struct event_totals sampler_read_totals(const struct sampler *sampler, uint32_t event);
