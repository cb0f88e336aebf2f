#include "formats/v8/cpu_sink.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"

// Times this far from zero can be subtracted from one another.
static const int64_t farthest_time_ns = INT64_MAX / 2;

static void need_metrics(struct cpu_sink *sink, bool with_wall)
{
    struct run *run = sink->run;
    if (!sink->has_count) {
        sink->count_metric = run_add_metric(run, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
        run->samples.metrics.items[sink->count_metric].counter = sink->count_metric;
        run->samples.default_metric = sink->count_metric;
    }
    if (!sink->has_wall && with_wall) {
        sink->wall_metric = run_add_metric(run, STR("wall"), STR(UNIT_NANOSECONDS));
        run->samples.metrics.items[sink->wall_metric].counter = sink->count_metric;
        run->samples.default_metric = sink->wall_metric;
    }
    sink->has_count = true;
    sink->has_wall |= with_wall;
}

#define SWAP_WITH_PREVIOUS(vec, at)              \
    do {                                         \
        __auto_type later_ = (vec)->items[at];   \
        (vec)->items[at] = (vec)->items[(at)-1]; \
        (vec)->items[(at)-1] = later_;           \
    } while (0)

// V8 takes samples on two threads, so some come a little late. One that is later than that gets
// the time of its neighbour.
static void sort_by_time(struct cpu_samples *samples)
{
    enum { FARTHEST_MOVE = 32 };
    int64_t *times = samples->times_ns.items;
    for (size_t next = 0; next < samples->times_ns.len; next++) {
        times[next] = MAX(MIN(times[next], farthest_time_ns), -farthest_time_ns);
        for (size_t at = next; at && times[at] < times[at - 1]; at--) {
            if (next - at == FARTHEST_MOVE) {
                times[at] = times[at - 1];
                break;
            }
            SWAP_WITH_PREVIOUS(&samples->times_ns, at);
            SWAP_WITH_PREVIOUS(&samples->nodes, at);
            if (samples->lines.len)
                SWAP_WITH_PREVIOUS(&samples->lines, at);
        }
    }
}

// A node's progress through its hits by line.
struct line_dealer {
    uint64_t samples, hits; // in all
    uint64_t dealt, passed_hits;
    uint32_t entry;
};

// A .cpuprofile says how often a node was hit at each line, but not which sample hit which. So
// its samples are dealt to its lines in those proportions.
static void deal_lines(const struct call_tree *tree, struct cpu_samples *samples)
{
    AUTO_FREE struct line_dealer *dealers = NEW(struct line_dealer, tree->nodes.len);
    VEC_EACH (id, &samples->nodes) {
        uint32_t place = call_tree_find(tree, *id);
        if (place != NO_ID)
            dealers[place].samples++;
    }
    VEC_RESIZE(&samples->lines, samples->nodes.len, 0);
    for (size_t i = 0; i < samples->nodes.len; i++) {
        uint32_t place = call_tree_find(tree, samples->nodes.items[i]);
        if (place == NO_ID || !tree->nodes.items[place].line_hits_count)
            continue;
        const struct call_node *node = &tree->nodes.items[place];
        const struct line_hits *lines = &tree->line_hits.items[node->first_line_hits];
        struct line_dealer *dealer = &dealers[place];
        for (uint32_t entry = 0; !dealer->dealt && entry < node->line_hits_count; entry++)
            dealer->hits += lines[entry].hits;
        // The hit at the middle of this sample's share.
        __uint128_t hit = (__uint128_t)(2 * dealer->dealt++ + 1) * dealer->hits;
        hit /= (__uint128_t)2 * dealer->samples;
        while (hit >= dealer->passed_hits + lines[dealer->entry].hits)
            dealer->passed_hits += lines[dealer->entry++].hits;
        samples->lines.items[i] = lines[dealer->entry].line;
    }
}

// A sample lasts until the next, as in Chrome's DevTools, and the last as long as the mean.
static int64_t sample_length_ns(const int_list *times_ns, size_t at)
{
    const int64_t *times = times_ns->items;
    if (at + 1 < times_ns->len)
        return times[at + 1] - times[at];
    return at ? (times[at] - times[0]) / (int64_t)at : 0;
}

void cpu_sink_add_samples(struct cpu_sink *sink, const struct call_tree *tree,
                          struct cpu_samples *samples, uint32_t labels)
{
    struct run *run = sink->run;
    size_t count = samples->nodes.len;
    bool is_timed = samples->times_ns.len;
    if (is_timed)
        VEC_RESIZE(&samples->times_ns, count, 0);
    if (samples->lines.len)
        VEC_RESIZE(&samples->lines, count, 0);
    sort_by_time(samples);
    if (!samples->lines.len && tree->line_hits.len)
        deal_lines(tree, samples);
    need_metrics(sink, is_timed);

    for (size_t i = 0; i < count; i++) {
        uint32_t place = call_tree_find(tree, samples->nodes.items[i]);
        if (place == NO_ID) {
            sink->without_node++;
            continue;
        }
        const struct call_node *node = &tree->nodes.items[place];
        uint32_t stack = samples->lines.len ? call_node_stack_at(node, run, samples->lines.items[i])
                                            : node->stack;
        uint32_t row =
            run_add_sample(run, stack, labels, is_timed ? samples->times_ns.items[i] : NO_TIME);
        run_add_whole(run, row, sink->count_metric, 1);
        if (is_timed)
            run_add_whole(run, row, sink->wall_metric, sample_length_ns(&samples->times_ns, i));
        sink->added++;
    }
}

// The hits share the profile's length equally.
static void add_hit_counts(struct cpu_sink *sink, const struct cpu_profile *profile,
                           uint32_t labels)
{
    __int128_t hits = 0;
    VEC_EACH (node, &profile->tree.nodes)
        hits += node->own;
    if (!hits)
        return;
    int64_t length_ns = cpu_profile_length_ns(profile);
    need_metrics(sink, length_ns);
    VEC_EACH (node, &profile->tree.nodes) {
        if (!node->own)
            continue;
        uint32_t row = run_add_sample(sink->run, node->stack, labels, NO_TIME);
        run_add_whole(sink->run, row, sink->count_metric, node->own);
        if (length_ns)
            run_add_whole(sink->run, row, sink->wall_metric,
                          (int64_t)((__int128_t)length_ns * node->own / hits));
        sink->added++;
    }
}

static struct error *add_up_deltas(struct cpu_profile *profile)
{
    int64_t now_ns = profile->start;
    VEC_EACH (time_ns, &profile->samples.times_ns) {
        if (__builtin_add_overflow(now_ns, *time_ns, &now_ns))
            return error_new(ERROR_BAD_INPUT, "timeDeltas: they add up to more than 64 bits hold");
        *time_ns = now_ns;
    }
    return NULL;
}

struct error *cpu_sink_add_profile(struct cpu_sink *sink, struct cpu_profile *profile,
                                   uint32_t labels, struct warnings *warnings)
{
    struct cpu_samples *samples = &profile->samples;
    if (samples->times_ns.len && samples->times_ns.len < samples->nodes.len)
        return error_new(ERROR_BAD_INPUT, "%s: there are %zu for %zu samples",
                         profile->has_deltas ? "timeDeltas" : "timestamps", samples->times_ns.len,
                         samples->nodes.len);
    TRY(call_tree_link(&profile->tree, sink->run, warnings));
    if (profile->has_deltas)
        TRY(add_up_deltas(profile));
    if (samples->nodes.len)
        cpu_sink_add_samples(sink, &profile->tree, samples, labels);
    else
        add_hit_counts(sink, profile, labels);
    return NULL;
}

struct error *cpu_sink_finish(const struct cpu_sink *sink, struct warnings *warnings)
{
    uint64_t count = sink->without_node;
    if (count && !sink->added && !sink->run->samples.stacks.len)
        return error_new(ERROR_BAD_INPUT, "samples: none names a node that the file defines");
    if (count)
        warnings_add(warnings, WARNING_LOSS,
                     "skipped %" PRIu64 " sample%s of nodes that the file doesn't define", count,
                     number_plural(count));
    return NULL;
}
