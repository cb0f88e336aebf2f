// A speedscope file as it is written. Keys come in any order, so all is read before any is used.
#pragma once

#include "profile/profile.h"
#include "json/reader.h"

struct speedscope_unit {
    const char *word;
    const char *metric, *unit; // scorch's
    int64_t scale;             // of the file's numbers
};

struct speedscope_event {
    double at;
    uint32_t frame;
    bool opens;
};

enum speedscope_type { TYPE_UNSTATED, TYPE_SAMPLED, TYPE_EVENTED };

struct speedscope_profile {
    enum speedscope_type type;
    const struct speedscope_unit *unit; // NULL if unstated
    uint32_t name;                      // a string of the profile
    bool is_cut;
    double start, end;
    id_list samples; // in the file's `stacks`
    VEC(double) weights;
    VEC(struct speedscope_event) events;
};

// A zeroed file is safe to deinit.
struct speedscope_file {
    bool has_frames;           // all of them
    id_list locations;         // of the profile, by frame
    struct stack_table stacks; // of frames, which may not exist
    VEC(struct speedscope_profile) profiles;
};

// Failure is left in `json`.
void speedscope_file_read(struct speedscope_file *file, struct json_reader *json,
                          struct profile *profile);
void speedscope_file_deinit(struct speedscope_file *file);
