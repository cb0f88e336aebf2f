// What is known of a run as a whole: typed numbers, and text about the command and the machine.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/str.h"
#include "base/vec.h"

struct run;

#define FACT_COMMAND "command"
#define FACT_DURATION "duration"       // nanoseconds, where the input states how long it covers
#define FACT_WALL_TIME "wall-time"     // nanoseconds that a recorded command took
#define FACT_CPU_TIME "cpu-time"       // nanoseconds that it ran, in user space and the kernel
#define FACT_PEAK_MEMORY "peak-memory" // bytes that it held at most
#define FACT_EXIT_STATUS "exit-status" // as a shell gives it
#define FACT_INTERLEAVED "interleaved" // 1 if it was recorded in turns with another command
#define FACT_ALIASES "aliases"         // what the two are called; see analysis/aliases.h
#define FACT_SAMPLES_LOST "samples-lost"
#define FACT_THROTTLED "times-throttled" // by the kernel, for sampling too often
#define FACT_CALL_GRAPH "call-graph"     // how stacks were found: one of the next four
#define CALL_GRAPH_DWARF "dwarf"
#define CALL_GRAPH_FRAME_POINTERS "fp"
#define CALL_GRAPH_JVM "jvm"
#define CALL_GRAPH_ESTIMATED "estimated" // from the costs of calls; only own costs were measured
#define FACT_PERIOD "period"             // between samples, in the unit of what is sampled
#define FACT_PERIOD_TYPE "period-type"   // what is sampled, such as "cpu"
#define FACT_COMMENTS "comments"         // one a line
// pprof's patterns for frames that are left out. Its reader has applied them.
#define FACT_DROP_FRAMES "drop-frames"
#define FACT_KEEP_FRAMES "keep-frames"

struct fact {
    uint32_t key;
    uint32_t text; // of a text fact
    int64_t number;
    uint32_t unit; // of a number
    bool is_number;
};

typedef VEC(struct fact) fact_list;

// These replace a fact with the same key.
void run_set_text_fact(struct run *run, struct str key, struct str text);
void run_set_number_fact(struct run *run, struct str key, int64_t number, struct str unit);

// Whether its stacks were put together from the costs of calls.
bool run_has_estimated_stacks(const struct run *run);

// Returns NULL if there is none. The pointer lasts until a fact is next set.
const struct fact *run_find_fact(const struct run *run, struct str key);
