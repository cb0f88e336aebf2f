// What is known of a profile as a whole: typed numbers, and text about the command and the machine.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/str.h"
#include "base/vec.h"

struct profile;

#define META_COMMAND "command"
#define META_DURATION "duration"       // nanoseconds, where the input states how long it covers
#define META_WALL_TIME "wall-time"     // nanoseconds that a recorded command took
#define META_CPU_TIME "cpu-time"       // nanoseconds that it ran, in user space and the kernel
#define META_PEAK_MEMORY "peak-memory" // bytes that it held at most
#define META_EXIT_STATUS "exit-status" // as a shell gives it
#define META_INTERLEAVED "interleaved" // 1 if it was recorded in turns with another command
#define META_ALIASES "aliases"         // what the two are called; see query/normalize.h
#define META_SAMPLES_LOST "samples-lost"
#define META_THROTTLED "times-throttled" // by the kernel, for sampling too often
#define META_CALL_GRAPH "call-graph"     // how stacks were found: one of the next four
#define CALL_GRAPH_DWARF "dwarf"
#define CALL_GRAPH_FRAME_POINTERS "fp"
#define CALL_GRAPH_JVM "jvm"
#define CALL_GRAPH_ESTIMATED "estimated" // from the costs of calls; only own costs were measured
#define META_PERIOD "period"             // between samples, in the unit of what is sampled
#define META_PERIOD_TYPE "period-type"   // what is sampled, such as "cpu"
#define META_COMMENTS "comments"         // one a line
// pprof's patterns for frames that are left out. Its reader has applied them.
#define META_DROP_FRAMES "drop-frames"
#define META_KEEP_FRAMES "keep-frames"

struct metadata_entry {
    uint32_t key;
    uint32_t text; // of a text fact
    int64_t number;
    uint32_t unit; // of a number
    bool is_number;
};

typedef VEC(struct metadata_entry) metadata_list;

// These replace a fact with the same key.
void profile_set_text_metadata(struct profile *profile, struct str key, struct str text);
void profile_set_number_metadata(struct profile *profile, struct str key, int64_t number,
                                 struct str unit);

// Whether its stacks were put together from the costs of calls.
bool profile_has_estimated_stacks(const struct profile *profile);

// Returns NULL if there is none. The pointer lasts until a fact is next set.
const struct metadata_entry *profile_find_metadata(const struct profile *profile, struct str key);
