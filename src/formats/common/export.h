// What the writers for other tools share. The runs of most are spelled: see `names_frames` in
// format.h.
#pragma once

#include "base/context.h"
#include "profile/profile.h"

#define THREAD_LABELS LABEL_COMM "," LABEL_PID "," LABEL_TID

struct export_thread {
    const struct label *comm, *pid, *tid; // each may be NULL
    id_list rows;                         // by time, after those that have none
};

typedef VEC(struct export_thread) export_thread_list;

// Sorts the rows in which `metric` or `other`, which may be NO_ID, isn't zero into threads. The one
// with the most rows comes first.
void export_threads(const struct profile *profile, uint32_t metric, uint32_t other,
                    export_thread_list *threads);
void export_threads_deinit(export_thread_list *threads);

// The one frame of a location; all zeros if it has none.
struct frame export_frame(const struct profile *profile, uint32_t location);

// The profile's stacks with other items than locations, so that those that then look alike are one.
struct export_stacks {
    struct stack_table table;
    id_list by_stack; // of the profile
};

void export_stacks_init(struct export_stacks *stacks, const struct profile *profile,
                        const id_list *item_by_location);
void export_stacks_deinit(struct export_stacks *stacks);

// What a format writes for each row, beside its labels and a number for each frame.
struct row_shape {
    uint64_t fixed_size; // in bytes
    bool has_names;      // of its frames, and its leaf's file and module; for a spelled run
};

// A profile holds a stack or a label once, however many rows have it. Fails if writing it again for
// each of `rows` would take far more than the samples of any real profile do.
MUST_CHECK struct error *export_check_size(const struct profile *profile, const id_list *rows,
                                           struct row_shape shape, const struct limits *limits);

// Nanoseconds since the start of the profile, or NO_TIME.
int64_t export_time(const struct profile *profile, size_t row);
