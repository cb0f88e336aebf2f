// Reads a CPU profile, and joins its chunks.

#include "formats/v8/cpu_profile.h"

enum { MICROSECOND_DECIMALS = 3, US_PER_SECOND = 1000000 };

void cpu_samples_deinit(struct cpu_samples *samples)
{
    VEC_FREE(&samples->nodes);
    VEC_FREE(&samples->times_ns);
    VEC_FREE(&samples->lines);
}

void cpu_profile_deinit(struct cpu_profile *cpu)
{
    call_tree_deinit(&cpu->tree);
    cpu_samples_deinit(&cpu->samples);
    *cpu = (struct cpu_profile){0};
}

static void read_node_ids(struct json_reader *json, id_list *ids)
{
    int64_t batch[CPU_BATCH_SIZE];
    json_enter_array(json);
    for (size_t count = COUNT_OF(batch); count == COUNT_OF(batch);) {
        count = json_next_ints(json, batch, COUNT_OF(batch), -1);
        VEC_RESERVE(ids, count);
        for (size_t i = 0; i < count; i++)
            ids->items[ids->len + i] = call_node_id(batch[i]);
        ids->len += count;
    }
}

size_t cpu_profile_next_times(struct json_reader *json, int64_t times_ns[CPU_BATCH_SIZE])
{
    return json_next_scaled(json, times_ns, CPU_BATCH_SIZE, MICROSECOND_DECIMALS);
}

static void read_times(struct json_reader *json, int_list *times_ns)
{
    times_ns->len = 0;
    json_enter_array(json);
    for (size_t count = CPU_BATCH_SIZE; count == CPU_BATCH_SIZE; times_ns->len += count) {
        VEC_RESERVE(times_ns, CPU_BATCH_SIZE);
        count = cpu_profile_next_times(json, times_ns->items + times_ns->len);
    }
}

void cpu_profile_read_member(struct cpu_profile *cpu, struct json_reader *json, struct str key,
                             struct profile *profile)
{
    bool is_deltas = str_is(key, "timeDeltas");
    if (str_is(key, "nodes")) {
        call_tree_read_list(&cpu->tree, json, profile);
        cpu->has_whole_tree = !json->failed;
    } else if (str_is(key, "head")) {
        call_tree_read_nested(&cpu->tree, json, profile);
        cpu->has_whole_tree = !json->failed;
        cpu->is_nested = true;
    } else if (str_is(key, "samples")) {
        if (!json_take_null(json))
            read_node_ids(json, &cpu->samples.nodes);
    } else if (is_deltas || str_is(key, "timestamps")) {
        cpu->has_deltas = is_deltas;
        if (!json_take_null(json))
            read_times(json, &cpu->samples.times_ns);
    } else if (str_is(key, "startTime")) {
        cpu->has_start = true;
        cpu->start = json_read_scaled(json, MICROSECOND_DECIMALS);
    } else if (str_is(key, "endTime")) {
        cpu->end = json_read_scaled(json, MICROSECOND_DECIMALS);
    }
}

void cpu_profile_append(struct cpu_profile *cpu, const struct cpu_profile *chunk)
{
    call_tree_append(&cpu->tree, &chunk->tree);
    struct cpu_samples *samples = &cpu->samples;
    const struct cpu_samples *more = &chunk->samples;
    // A chunk whose lines are all unknown lists none.
    if (more->lines.len)
        VEC_RESIZE(&samples->lines, samples->nodes.len, 0);
    for (size_t i = 0; i < more->nodes.len; i++) {
        VEC_PUSH(&samples->nodes, more->nodes.items[i]);
        VEC_PUSH(&samples->times_ns, i < more->times_ns.len ? more->times_ns.items[i] : 0);
        if (i < more->lines.len)
            VEC_PUSH(&samples->lines, more->lines.items[i]);
    }
    cpu->has_deltas = true;
}

int64_t cpu_profile_start_ns(const struct cpu_profile *cpu)
{
    if (!cpu->samples.times_ns.len)
        return NO_TIME;
    // Beside timestamps, the start is in seconds and often rounded to whole ones.
    return cpu->has_deltas ? cpu->start : cpu->samples.times_ns.items[0];
}

int64_t cpu_profile_length_ns(const struct cpu_profile *cpu)
{
    bool is_in_seconds = cpu->is_nested && !cpu->has_deltas;
    int64_t length;
    if (__builtin_sub_overflow(cpu->end, cpu->start, &length) ||
        __builtin_mul_overflow(length, is_in_seconds ? US_PER_SECOND : 1, &length))
        return 0;
    return MAX(length, 0);
}
