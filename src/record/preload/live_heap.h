// Replays sampled allocations and frees, to find what was live at the peak and at the end.
//
// A sampled block stands for all the bytes that its thread allocated around it, but those were not
// all live at once: a loop that allocates and frees 64 bytes holds 64 bytes, whatever the weight of
// its samples. So a block counts for no more than its thread allocated, of such sizes, while it was
// live. That is known only at its free, and the replay therefore runs a little behind the events.
//
// The highest of many estimates is mostly the one with the largest error. So a total that is less
// certain than the peak so far must exceed it by more than chance would, in as many tries as there
// have been.
#pragma once

#include "base/hash.h"
#include "base/intern.h"

// An estimate from some samples.
struct heap_sum {
    int64_t amount, samples;
    double variance;
};

// Of one sample. It had a chance of `size` in `weight`, and so is exact if those are the same.
static inline struct heap_sum heap_sum_of(int64_t weight, int64_t size)
{
    return (struct heap_sum){weight, 1, (double)weight * (double)MAX(weight - size, 0)};
}

// A stack in one thread.
struct heap_site {
    uint32_t stack, labels;
    struct heap_sum live, at_peak;
    // `at_peak` is of peak number `peak_seen`. It is brought up to date only before `live` changes,
    // so that a new peak costs nothing.
    uint64_t peak_seen;
};

struct heap_block {
    uint64_t address;
    uint32_t pid, tid;
    int64_t time_ns;
    uint64_t clock; // the bytes that the thread had allocated, of blocks of about this size
    int64_t size, weight;
    uint32_t site;
    uint64_t change; // the number of the one that added it
    bool is_live;
};

struct heap_change {
    int64_t time_ns, weight, size;
    uint32_t site;
    int32_t sign;
};

// All zeros is empty.
struct live_heap {
    struct intern_table site_keys;
    VEC(struct heap_site) sites;
    VEC(struct heap_block) blocks; // freed ones stay until there are many
    struct index index;
    size_t live_count;

    VEC(struct heap_change) changes; // that have yet to be replayed
    uint64_t replayed_count;
    struct heap_sum live, peak;
    double freed_variance;
    int64_t peak_ns;
    uint64_t peak_count;

    // A second replay, of the total alone, which is less far behind.
    uint64_t shown_count;
    int64_t shown_bytes;
};

void live_heap_deinit(struct live_heap *heap);

uint32_t live_heap_site(struct live_heap *heap, uint32_t stack, uint32_t labels);

// These take the members of `block` as far as `site`, and as far as `clock`. A free of a block that
// the process inherited is ignored, as that block is its parent's.
void live_heap_add(struct live_heap *heap, struct heap_block block);
void live_heap_remove(struct live_heap *heap, struct heap_block release);

// Removes the blocks of a process, or with NO_ID of all, and shows each to `see` unless that is
// NULL.
void live_heap_end_process(struct live_heap *heap, uint32_t pid, int64_t time_ns,
                           void (*see)(void *arg, const struct heap_block *block, int64_t time_ns),
                           void *arg);

// Says that all before `time_ns` has been added; INT64_MAX ends the replay, and completes each
// site's `at_peak`. Returns the most that was live since the last call.
int64_t live_heap_advance(struct live_heap *heap, int64_t time_ns);
