// One CPU's buffer, which the kernel fills with the records of the events that are sent to it.
#pragma once

#include "base/buffer.h"
#include "perf/events.h"

// A zeroed ring is safe to close.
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
