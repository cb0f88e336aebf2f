// Opens the events of a plan, and maps the ring buffers that they write to.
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
};

// `size` is a power of two, and at least a page. Returns false and sets errno on failure.
bool ring_open(struct ring *ring, uint32_t cpu, size_t size, size_t wake_at_bytes);
void ring_close(struct ring *ring);

// Moves the records to `out`, without the unused part of each sample's room for a stack.
void ring_drain(struct ring *ring, const struct event_table *events, struct buffer *out);

struct open_event {
    int fd;
    uint32_t event; // its index in the plan
};

// All zeros is closed.
struct sampler {
    id_list cpus;
    // By CPU. What happens to tasks has rings of its own, so that a flood of samples can't push
    // out the mappings that name them, and so that a new mapping wakes the reader at once.
    VEC(struct ring) task_rings, sample_rings;
    VEC(struct open_event) opened;
    size_t ended_count; // of the first of those, whose threads are gone
};

// Opens the events on every thread of `pids`, or on every CPU if there are none, and describes
// them in `events` under their indexes in the plan. The plan's stacks are fitted to the rings.
MUST_CHECK struct error *sampler_open(struct sampler *sampler, struct sampling_plan *plan,
                                      const id_list *pids, struct event_table *events);
void sampler_close(struct sampler *sampler);

void sampler_set_enabled(const struct sampler *sampler, bool is_enabled);

// Whether the threads have ended, and all that they started.
bool sampler_has_ended(struct sampler *sampler);

// The records that found no room, if the plan counts losses. Unlike the kernel's reports in the
// rings, this includes the very last.
uint64_t sampler_count_losses(const struct sampler *sampler);
