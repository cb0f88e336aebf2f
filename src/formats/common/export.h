// What the writers of other tools' formats share: splitting samples by thread, renumbering stacks,
// refusing output of absurd size, and telling the user what the format has no place for.
//
// Most of these writers get a profile in which each location has one frame, already named for
// display: see `names_frames` in formats/format.h.
#pragma once

#include "base/buffer.h"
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

// Whether a frame of this name may be shown otherwise if it has FRAME_SYMBOL, Java aside.
bool symbol_may_be_tidied(struct str name);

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
    bool has_names;      // of its frames, and its leaf's file and module; only with `names_frames`
};

// A profile holds a stack or a label once, however many rows have it. Fails if writing it again for
// each of `rows` would take far more than the samples of any real profile do.
MUST_CHECK struct error *export_check_size(const struct profile *profile, const id_list *rows,
                                           struct row_shape shape, const struct limits *limits);

// For a format that holds only the default metric, and so would be left without samples.
MUST_CHECK struct error *export_check_has_values(const struct profile *profile, const char *format);

// Whether rounding the metric's values, times `factor`, to whole numbers keeps their shares.
bool export_survives_rounding(const struct profile *profile, const struct metric *metric,
                              double factor);

// Readers keep times as 64-bit nanoseconds, and add two of them. This is 73 years.
#define LONGEST_EXPORT_NS 0x1p61

// Whether the metric is a time that a reader can hold as one. Otherwise it is written as plain
// numbers, which keeps its shares.
bool export_is_time(const struct profile *profile, const struct metric *metric);

// Nanoseconds since the start of the profile, or NO_TIME.
int64_t export_time(const struct profile *profile, size_t row);

// Collects what a format has no place for, to name it all in one note.
struct omissions {
    const struct profile *profile;
    struct buffer list;
    size_t named_count; // of metrics, labels and metadata
};

static inline struct omissions omissions_of(const struct profile *profile)
{
    return (struct omissions){.profile = profile};
}

void omissions_add(struct omissions *omissions, const char *what);

// Each adds what the profile has, apart from what the format holds. Keys are joined by commas.
void omissions_add_metrics(struct omissions *omissions, uint32_t held, uint32_t also_held);
void omissions_add_labels(struct omissions *omissions, struct str held_keys);
void omissions_add_metadata(struct omissions *omissions, struct str held_keys);

// If the metric is a time that can't be written as one.
void omissions_add_unit(struct omissions *omissions, const struct metric *metric);

enum code_detail { DETAIL_MODULES = 1 << 0, DETAIL_FRAME_KINDS = 1 << 1 };

// Of locations, for a format that holds no addresses. `held` is a set of details.
void omissions_add_code(struct omissions *omissions, unsigned held);

// Adds the note, unless nothing is left out, and frees the list.
void omissions_end(struct omissions *omissions, const char *format, struct warnings *warnings);

// Adds the recorded command as a viewer on the web may have it. Returns false if there is none.
bool export_print_command(const struct profile *profile, struct buffer *text);
