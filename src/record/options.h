// The user's choices for a recording. The options say how to record, and the target says what: the
// command that the recorder starts, processes that are already running, or the whole machine.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "record/sampling/event_name.h"

enum { DEFAULT_FREQUENCY = 999, MAX_STACK_COPY = 65528 };

enum stack_method { STACKS_AUTO, STACKS_FRAME_POINTERS, STACKS_DWARF };

// A bit for each row of the table of collectors.
typedef uint32_t collector_set;

enum { COLLECT_STACKS = 1 };

// All zeros is the default.
struct record_options {
    unsigned frequency; // samples a second on each CPU
    event_list events;  // CPU time if there are none
    enum stack_method stack_method;
    unsigned stack_copy_size; // a multiple of 8; 0 for the default
    bool records_waiting;
    bool records_allocations;
    bool records_locks;
    bool omits_runtimes;              // native frames only; see runtimes/runtime.h
    bool omits_source;                // only its digests are kept
    int64_t duration_ns;              // 0 for no limit
    collector_set collected, skipped; // as the user named them; none collected means all
    int64_t interval_ns;              // between ticks of the collectors
};

static inline collector_set record_options_choice(const struct record_options *options)
{
    return (options->collected ? options->collected : ~(collector_set)0) & ~options->skipped;
}

// All zeros is the command that the recorder starts. With any other target, a command only says
// how long to record.
struct record_target {
    id_list pids;
    bool is_machine;
};

static inline bool target_is_command(const struct record_target *target)
{
    return !target->pids.len && !target->is_machine;
}
