// What to record, and how.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "record/event_name.h"

enum { DEFAULT_FREQUENCY = 999, LARGEST_STACK_COPY = 65528 };

enum stack_method { STACKS_AUTO, STACKS_FRAME_POINTERS, STACKS_DWARF };

// All zeros is the default.
struct record_options {
    unsigned frequency; // samples a second on each CPU
    event_list events;  // CPU time if there are none
    enum stack_method stack_method;
    unsigned stack_copy_size; // a multiple of 8; 0 for as much as the buffers can afford
    bool records_waiting;
    int64_t duration_ns; // 0 for no limit
};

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
