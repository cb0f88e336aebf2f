// Puts records from several CPUs in the order of their times.
//
// A round is one pass over all the CPUs' buffers. A record may be older than those of the round
// before it, but not than those of the round before that; so each waits for one round at most.
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct queued_record {
    uint64_t time_ns;
    const char *bytes;
};

// All zeros is empty.
struct record_queue {
    VEC(struct queued_record) waiting;
    uint64_t latest_ns, due_ns; // the latest time so far, and as of the last round's end
};

typedef void record_user(void *arg, const char *bytes);

static inline void queue_add(struct record_queue *queue, uint64_t time_ns, const char *bytes)
{
    VEC_PUSH(&queue->waiting, {time_ns, bytes});
    queue->latest_ns = MAX(queue->latest_ns, time_ns);
}

// Hands on the records that are due, which include all that came before the last round's end.
void queue_end_round(struct record_queue *queue, record_user *use, void *arg);

void queue_deinit(struct record_queue *queue);
