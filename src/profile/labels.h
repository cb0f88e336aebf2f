// What a sample says besides its stack: thread name, ids, CPU, or a profiler's own labels.
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/intern.h"
#include "base/vec.h"

struct profile;

// The keys that all formats share. The three ids are numbers.
#define LABEL_COMM "comm"
#define LABEL_PID "pid"
#define LABEL_TID "tid"
#define LABEL_CPU "cpu"
#define LABEL_STATE "state"

struct label {
    uint32_t key;
    uint32_t text; // of a text label
    int64_t number;
    uint32_t unit;      // of a number, if it has one
    uint32_t is_number; // not a bool, because padding would be interned with the rest
};

// In the order of their keys' ids. A key may repeat.
struct label_set {
    const struct label *items;
    size_t len;
};

enum { NO_LABELS = 0 };

struct label_key {
    uint32_t key;
    bool is_needed;
};

struct label_tables {
    struct intern_table sets;
    VEC(struct label_key) keys; // all that the input has, in the order met
    struct index key_index;
    VEC(struct label) scratch;
};

void label_tables_deinit(struct label_tables *tables);

static inline struct label label_of_text(uint32_t key, uint32_t text)
{
    return (struct label){.key = key, .text = text};
}

static inline struct label label_of_number(uint32_t key, int64_t number)
{
    return (struct label){.key = key, .number = number, .is_number = true};
}

// Returns the id of the set of those `labels` that the profile needs. Set the default root first.
uint32_t profile_add_labels(struct profile *profile, const struct label *labels, size_t count);

// The labels live as long as the profile.
struct label_set profile_labels(const struct profile *profile, uint32_t set);

// The part of a set that has this key.
struct label_set labels_with_key(struct label_set labels, uint32_t key);

// Returns the set's first label with this key, or NULL.
const struct label *profile_find_label(const struct profile *profile, uint32_t set, struct str key);

// Whether any sample of the input had this key, needed or not.
bool profile_has_label_key(const struct profile *profile, struct str key);

// Adds the label's value as text.
void label_print(const struct profile *profile, const struct label *label, struct buffer *buffer);
