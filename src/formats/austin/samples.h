// Austin is a sampling profiler for CPython (github.com/P403n1x87/austin). It writes either text or
// a binary format called MOJO. This file declares what the two readers share: modes, threads and
// the clock.
//
// The mode, which a file states in its metadata, says what a sample's value is: wall time, CPU
// time, a change in memory, or all of these.
//
// Austin's samples have no timestamps. It samples all the threads of a process in rounds, and gives
// each sample the time since the round before. The clock here adds those up.
#pragma once

#include "base/context.h"
#include "profile/profile.h"

enum austin_mode { AUSTIN_WALL, AUSTIN_CPU, AUSTIN_MEMORY, AUSTIN_FULL };

enum austin_metric {
    AUSTIN_METRIC_SAMPLES,
    AUSTIN_METRIC_WALL,
    AUSTIN_METRIC_CPU,
    AUSTIN_METRIC_ALLOCATED,
    AUSTIN_METRIC_RELEASED,
    AUSTIN_METRIC_COUNT,
};

struct austin_process {
    uint64_t round;
    int64_t start_ns, length_ns; // of that round
};

struct austin_thread {
    uint32_t process, labels;
    uint32_t last_stack; // what MOJO's next repeat stands for, or NO_ID
    uint64_t round;      // in which it was last sampled
};

struct austin_sample {
    uint32_t thread, stack;
    int64_t time_us, memory_bytes;
    bool is_idle;
};

struct austin_reader {
    struct profile *profile;
    enum austin_mode mode;
    uint32_t metrics[AUSTIN_METRIC_COUNT]; // NO_ID until a mode that has it is met
    uint64_t sample_count;
    int64_t now_ns; // the start of the latest round of any process
    struct intern_table process_keys, thread_keys;
    VEC(struct austin_process) processes;
    VEC(struct austin_thread) threads;
    struct buffer comments, key;
};

void austin_reader_init(struct austin_reader *reader, struct profile *profile);
void austin_reader_deinit(struct austin_reader *reader);

MUST_CHECK struct error *austin_add_metadata(struct austin_reader *reader, struct str key,
                                             struct str value);

// `thread` is a number, in hexadecimal if `is_hex` or if it can't be decimal; or else a name.
uint32_t austin_add_thread(struct austin_reader *reader, int64_t pid, int64_t interpreter,
                           struct str thread, bool is_hex);

// The location of a frame that stands for a state.
uint32_t austin_add_gc_frame(struct profile *profile);
uint32_t austin_add_invalid_frame(struct profile *profile);

// Returns false, adding nothing, if a number is out of range.
bool austin_add_sample(struct austin_reader *reader, const struct austin_sample *sample);

void austin_finish(struct austin_reader *reader, struct warnings *warnings);

#define AUSTIN_IF_EMPTY "check that Austin could attach to Python, and that the program ran"
