// A V8 CPU profile, as a .cpuprofile file holds it whole and a trace holds it in chunks.
#pragma once

#include "formats/v8/call_tree.h"

enum { CPU_BATCH_SIZE = 256 };

// Columns, with an entry for each sample. All zeros is empty.
struct cpu_samples {
    id_list nodes;     // by the file's ids
    int_list times_ns; // empty if the samples have none
    id_list lines;     // likewise
};

// All zeros is empty.
struct cpu_profile {
    struct call_tree tree;
    struct cpu_samples samples;
    bool has_whole_tree, has_start;
    bool has_deltas;    // each time counts from the one before, and the first from the start
    bool is_nested;     // the old layout, with a "head"
    int64_t start, end; // in thousandths of the file's unit: microseconds, or seconds of old
};

void cpu_samples_deinit(struct cpu_samples *samples);
void cpu_profile_deinit(struct cpu_profile *cpu);

// Reads the value of `key` if it is one of a profile's.
void cpu_profile_read_member(struct cpu_profile *cpu, struct json_reader *json, struct str key,
                             struct profile *profile);

// As json_next_scaled, in an array of times.
size_t cpu_profile_next_times(struct json_reader *json, int64_t times_ns[CPU_BATCH_SIZE]);

// Adds a chunk, whose times are deltas.
void cpu_profile_append(struct cpu_profile *cpu, const struct cpu_profile *chunk);

// NO_TIME if the samples have no times.
int64_t cpu_profile_start_ns(const struct cpu_profile *cpu);

// From the start to the end that it states, or 0.
int64_t cpu_profile_length_ns(const struct cpu_profile *cpu);
