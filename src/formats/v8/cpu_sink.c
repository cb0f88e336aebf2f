#include "formats/v8/cpu_sink.h"

#include <inttypes.h>

#include "base/number.h"
#include "formats/v8/cpu_feed.h"

void cpu_sink_need_metrics(struct cpu_sink *sink, bool with_wall)
{
    struct profile *profile = sink->profile;
    if (!sink->has_count) {
        sink->count_metric = profile_add_metric(profile, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
        profile->samples.metrics.items[sink->count_metric].counter = sink->count_metric;
        profile->samples.default_metric = sink->count_metric;
    }
    if (!sink->has_wall && with_wall) {
        sink->wall_metric = profile_add_metric(profile, STR("wall"), STR(UNIT_NANOSECONDS));
        profile->samples.metrics.items[sink->wall_metric].counter = sink->count_metric;
        profile->samples.default_metric = sink->wall_metric;
    }
    sink->has_count = true;
    sink->has_wall |= with_wall;
}

uint32_t cpu_sink_add_sample(struct cpu_sink *sink, const struct call_tree *tree,
                             struct cpu_sample sample, uint32_t labels)
{
    uint32_t place = call_tree_find(tree, sample.node);
    if (place == NO_ID) {
        sink->without_node++;
        return NO_ID;
    }
    uint32_t stack = call_node_stack_at(&tree->nodes.items[place], sink->profile, sample.line);
    uint32_t row = profile_add_sample(sink->profile, stack, labels, sample.time_ns);
    profile_add_integer(sink->profile, row, sink->count_metric, 1);
    if (sample.time_ns != NO_TIME)
        profile_add_integer(sink->profile, row, sink->wall_metric, sample.length_ns);
    sink->added++;
    return row;
}

// The hits share the profile's length equally.
static void add_hit_counts(struct cpu_sink *sink, const struct cpu_profile *cpu, uint32_t labels)
{
    __int128_t hits = 0;
    VEC_EACH (node, &cpu->tree.nodes)
        hits += node->own;
    if (!hits)
        return;
    int64_t length_ns = cpu_profile_length_ns(cpu);
    cpu_sink_need_metrics(sink, length_ns);
    VEC_EACH (node, &cpu->tree.nodes) {
        if (!node->own)
            continue;
        uint32_t row = profile_add_sample(sink->profile, node->stack, labels, NO_TIME);
        profile_add_integer(sink->profile, row, sink->count_metric, node->own);
        if (length_ns)
            profile_add_integer(sink->profile, row, sink->wall_metric,
                                (int64_t)((__int128_t)length_ns * node->own / hits));
        sink->added++;
    }
}

struct error *cpu_sink_add_profile(struct cpu_sink *sink, struct cpu_profile *cpu, uint32_t labels,
                                   struct warnings *warnings)
{
    struct cpu_samples *samples = &cpu->samples;
    TRY(call_tree_link(&cpu->tree, sink->profile, warnings));
    if (!samples->nodes.len) {
        add_hit_counts(sink, cpu, labels);
        return NULL;
    }
    CLEANUP(cpu_feed_deinit)
    struct cpu_feed feed = {sink, &cpu->tree, samples, labels, cpu->has_deltas, cpu->start};
    cpu_feed_start(&feed);
    cpu_feed_add_times(&feed, samples->times_ns.items, samples->times_ns.len);
    cpu_feed_finish(&feed);
    return cpu_feed_check(&feed);
}

struct error *cpu_sink_finish(const struct cpu_sink *sink, struct warnings *warnings)
{
    uint64_t count = sink->without_node;
    if (count && !sink->added && !sink->profile->samples.stacks.len)
        return error_new("samples: none names a node that the file defines");
    if (count)
        warnings_add(warnings, WARNING_LOSS,
                     "skipped %" PRIu64 " sample%s of nodes that the file doesn't define", count,
                     number_plural(count));
    return NULL;
}
