// Turns the constants of one chunk into a profile's stacks and labels, each once.
#pragma once

#include "formats/jfr/chunk.h"
#include "profile/profile.h"

// What a constant was made into. Each kind of constant uses its own few members.
struct jfr_meaning {
    enum jfr_role role; // of the field that referred to it
    bool lacks_parts;   // some constant that it needs is missing
    uint32_t id;        // a stack, a string, or a frame's flags
    uint32_t file, module;
    uint32_t native_name, native_module; // strings, for a frame that says it isn't Java's
    int64_t tid;
};

// Starts as zeros, but for the first three.
struct jfr_names {
    struct profile *profile;
    struct jfr_chunk *chunk;
    bool is_of_async_profiler;
    VEC(struct jfr_meaning) meanings;
    struct buffer text, part;
    id_list locations;
    // A thread's events come in batches, and often have the labels of the one before.
    int64_t last_label_values[5];
    uint32_t last_labels;
};

void jfr_names_deinit(struct jfr_names *names);

// Returns NO_ID if a chunk that was cut short lacks a part of the event's stack.
uint32_t jfr_stack_of(struct jfr_names *names, const struct jfr_record *event);

// The event's thread, state and class, and `pid` unless that is 0.
uint32_t jfr_labels_of(struct jfr_names *names, const struct jfr_record *event, int64_t pid);
