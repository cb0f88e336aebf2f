// Reads V8's CPU profiles, both as .cpuprofile files and for the reader of Chrome's traces.
//
// A sink adds single samples to a profile. A feed stands before it, and joins each sample with its
// time, puts late samples back in order and works out how long each lasted. The feed takes times in
// batches, so that those of a long profile need not be held in memory.

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "formats/common/json_end.h"
#include "formats/format.h"
#include "formats/v8/v8.h"

enum { MICROSECOND_DECIMALS = 3, US_PER_SECOND = 1000000 };

static void cpu_samples_deinit(struct cpu_samples *samples)
{
    VEC_FREE(&samples->nodes);
    VEC_FREE(&samples->times_ns);
    VEC_FREE(&samples->lines);
}

void cpu_profile_deinit(struct cpu_profile *v8)
{
    call_tree_deinit(&v8->tree);
    cpu_samples_deinit(&v8->samples);
    *v8 = (struct cpu_profile){0};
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

// Reads the next batch from an array of times, and returns how many there were.
static size_t cpu_profile_next_times(struct json_reader *json, int64_t times_ns[CPU_BATCH_SIZE])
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

void cpu_profile_read_member(struct cpu_profile *v8, struct json_reader *json, struct str key,
                             struct profile *profile)
{
    bool is_deltas = str_is(key, "timeDeltas");
    if (str_is(key, "nodes")) {
        call_tree_read_list(&v8->tree, json, profile);
        v8->has_whole_tree = !json->failed;
    } else if (str_is(key, "head")) {
        call_tree_read_nested(&v8->tree, json, profile);
        v8->has_whole_tree = !json->failed;
        v8->is_nested = true;
    } else if (str_is(key, "samples")) {
        if (!json_take_null(json))
            read_node_ids(json, &v8->samples.nodes);
    } else if (is_deltas || str_is(key, "timestamps")) {
        v8->has_deltas = is_deltas;
        if (!json_take_null(json))
            read_times(json, &v8->samples.times_ns);
    } else if (str_is(key, "startTime")) {
        v8->has_start = true;
        v8->start = json_read_scaled(json, MICROSECOND_DECIMALS);
    } else if (str_is(key, "endTime")) {
        v8->end = json_read_scaled(json, MICROSECOND_DECIMALS);
    }
}

void cpu_profile_append(struct cpu_profile *v8, const struct cpu_profile *chunk)
{
    call_tree_append(&v8->tree, &chunk->tree);
    struct cpu_samples *samples = &v8->samples;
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
    v8->has_deltas = true;
}

int64_t cpu_profile_start_ns(const struct cpu_profile *v8)
{
    if (!v8->samples.times_ns.len)
        return NO_TIME;
    // Beside timestamps, the start is in seconds and often rounded to whole ones.
    return v8->has_deltas ? v8->start : v8->samples.times_ns.items[0];
}

// From the start to the end that it states, or 0.
static int64_t cpu_profile_length_ns(const struct cpu_profile *v8)
{
    bool is_in_seconds = v8->is_nested && !v8->has_deltas;
    int64_t length;
    if (__builtin_sub_overflow(v8->end, v8->start, &length) ||
        __builtin_mul_overflow(length, is_in_seconds ? US_PER_SECOND : 1, &length))
        return 0;
    return MAX(length, 0);
}

// Joins the samples of one CPU profile with their times, and adds them to a sink.
struct cpu_feed {
    struct cpu_sink *sink;
    const struct call_tree *tree; // linked
    struct cpu_samples *samples;  // which are changed; their own times are not looked at
    uint32_t labels;
    bool has_deltas;
    int64_t now_ns; // which the next delta counts from

    size_t done;
    int_list waiting_ns; // the times of the next samples, in order
    int64_t first_ns;
    bool has_overflowed;
    struct node_sum *sums; // by node, if the profile needs no more than that
};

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

// V8 takes samples on two threads, so some come late. One that is later than this many others
// gets the time of its neighbour.
enum { FARTHEST_MOVE = 32 };

// Times this far from zero can be subtracted from one another.
static const int64_t farthest_time_ns = INT64_MAX / 2;

struct node_sum {
    int64_t count, wall_ns;
};

// A node's progress through its hits by line.
struct line_progress {
    uint64_t samples, hits; // in all
    uint64_t assigned, passed_hits;
    uint32_t entry;
};

// A .cpuprofile says how often a node was hit at each line, but not which sample hit which. So
// its samples are assigned to its lines in those proportions.
static void assign_lines(const struct call_tree *tree, struct cpu_samples *samples)
{
    AUTO_FREE struct line_progress *by_node = NEW(struct line_progress, tree->nodes.len);
    VEC_EACH (id, &samples->nodes) {
        uint32_t place = call_tree_find(tree, *id);
        if (place != NO_ID)
            by_node[place].samples++;
    }
    VEC_RESIZE(&samples->lines, samples->nodes.len, 0);
    for (size_t i = 0; i < samples->nodes.len; i++) {
        uint32_t place = call_tree_find(tree, samples->nodes.items[i]);
        if (place == NO_ID || !tree->nodes.items[place].line_hits_count)
            continue;
        const struct call_node *node = &tree->nodes.items[place];
        const struct line_hits *lines = &tree->line_hits.items[node->first_line_hits];
        struct line_progress *progress = &by_node[place];
        for (uint32_t entry = 0; !progress->assigned && entry < node->line_hits_count; entry++)
            progress->hits += lines[entry].hits;
        // The hit at the middle of this sample's share.
        __uint128_t hit = (__uint128_t)(2 * progress->assigned++ + 1) * progress->hits;
        hit /= (__uint128_t)2 * progress->samples;
        while (hit >= progress->passed_hits + lines[progress->entry].hits)
            progress->passed_hits += lines[progress->entry++].hits;
        samples->lines.items[i] = lines[progress->entry].line;
    }
}

// The profile's tree must be linked.
static void cpu_feed_init(struct cpu_feed *feed, struct cpu_sink *sink, struct cpu_profile *v8,
                          uint32_t labels)
{
    struct cpu_samples *samples = &v8->samples;
    *feed = (struct cpu_feed){.sink = sink,
                              .tree = &v8->tree,
                              .samples = samples,
                              .labels = labels,
                              .has_deltas = v8->has_deltas,
                              .now_ns = v8->start};
    if (samples->lines.len)
        VEC_RESIZE(&samples->lines, samples->nodes.len, 0);
    else if (feed->tree->line_hits.len)
        assign_lines(feed->tree, samples);
    else if (profile_ignores_times(feed->sink->profile) &&
             samples->nodes.len > feed->tree->nodes.len)
        feed->sums = NEW(struct node_sum, feed->tree->nodes.len + 1);
}

static void cpu_feed_deinit(struct cpu_feed *feed)
{
    VEC_FREE(&feed->waiting_ns);
    free(feed->sums);
}

static void add_sample(struct cpu_feed *feed, int64_t time_ns, int64_t length_ns)
{
    const struct cpu_samples *samples = feed->samples;
    size_t at = feed->done++;
    struct cpu_sample sample = {samples->nodes.items[at],
                                samples->lines.len ? samples->lines.items[at] : 0, time_ns,
                                length_ns};
    cpu_sink_add_sample(feed->sink, feed->tree, sample, feed->labels);
}

// A sample lasts until the next, as in Chrome's DevTools, so the latest must wait for its end.
static void add_all_but(struct cpu_feed *feed, size_t left)
{
    int64_t *times = feed->waiting_ns.items;
    if (feed->waiting_ns.len <= left)
        return;
    size_t count = feed->waiting_ns.len - left;
    if (!feed->done)
        feed->first_ns = times[0];
    if (feed->sums) {
        const uint32_t *ids = feed->samples->nodes.items + feed->done;
        for (size_t i = 0; i < count; i++) {
            size_t place = call_tree_find(feed->tree, ids[i]);
            struct node_sum *sum = &feed->sums[MIN(place, feed->tree->nodes.len)];
            sum->count++;
            sum->wall_ns += times[i + 1] - times[i];
        }
        feed->done += count;
    } else {
        for (size_t i = 0; i < count; i++)
            add_sample(feed, times[i], times[i + 1] - times[i]);
    }
    memmove(times, times + count, left * sizeof *times);
    feed->waiting_ns.len = left;
}

static void move_back(id_list *column, size_t from, size_t to)
{
    uint32_t moved = column->items[from];
    memmove(&column->items[to + 1], &column->items[to], (from - to) * sizeof moved);
    column->items[to] = moved;
}

static void put_late_sample(struct cpu_feed *feed, size_t from, int64_t time_ns)
{
    int64_t *times = feed->waiting_ns.items;
    size_t to = from;
    for (; to && time_ns < times[to - 1] && from - to < FARTHEST_MOVE; to--)
        times[to] = times[to - 1];
    times[to] = to ? MAX(time_ns, times[to - 1]) : time_ns;
    move_back(&feed->samples->nodes, feed->done + from, feed->done + to);
    if (feed->samples->lines.len)
        move_back(&feed->samples->lines, feed->done + from, feed->done + to);
}

static void add_batch(struct cpu_feed *feed, const int64_t *times_ns, size_t count)
{
    VEC_RESERVE(&feed->waiting_ns, count);
    int64_t *waiting = feed->waiting_ns.items + feed->waiting_ns.len;
    int64_t latest_ns = feed->waiting_ns.len ? waiting[-1] : INT64_MIN;
    int64_t now_ns = feed->now_ns;
    for (size_t i = 0; i < count; i++) {
        if (__builtin_add_overflow(feed->has_deltas ? now_ns : 0, times_ns[i], &now_ns) ||
            now_ns < -farthest_time_ns || now_ns > farthest_time_ns) {
            feed->has_overflowed = true;
            now_ns = 0;
        }
        if (UNLIKELY(now_ns < latest_ns))
            put_late_sample(feed, feed->waiting_ns.len + i, now_ns);
        else
            waiting[i] = latest_ns = now_ns;
    }
    feed->now_ns = now_ns;
    feed->waiting_ns.len += count;
    add_all_but(feed, FARTHEST_MOVE + 1);
}

// Times beyond the last sample are ignored.
static void cpu_feed_add_times(struct cpu_feed *feed, const int64_t *times_ns, size_t count)
{
    count = MIN(count, feed->samples->nodes.len - feed->done - feed->waiting_ns.len);
    cpu_sink_need_metrics(feed->sink, count);
    for (size_t at = 0; at < count; at += CPU_BATCH_SIZE)
        add_batch(feed, times_ns + at, MIN(count - at, CPU_BATCH_SIZE));
}

// Adds each node's sum. One more sum, after the last node's, counts the samples with unknown ids.
static void add_sums(struct cpu_feed *feed, int64_t last_ns)
{
    struct cpu_sink *sink = feed->sink;
    size_t node_count = feed->tree->nodes.len;
    for (size_t place = 0; place < node_count; place++) {
        if (!feed->sums[place].count)
            continue;
        uint32_t row = profile_add_summed_sample(
            sink->profile, feed->tree->nodes.items[place].stack, feed->labels);
        profile_add_integer(sink->profile, row, sink->count_metric, feed->sums[place].count);
        profile_add_integer(sink->profile, row, sink->wall_metric, feed->sums[place].wall_ns);
    }
    uint64_t unknown = (uint64_t)feed->sums[node_count].count;
    sink->without_node += unknown;
    sink->added += feed->done - unknown;
    profile_count_events(sink->profile, feed->done - unknown, feed->first_ns, last_ns);
}

// Adds the samples that wait, or if no times came, all without any.
static void cpu_feed_finish(struct cpu_feed *feed)
{
    if (!feed->waiting_ns.len) {
        cpu_sink_need_metrics(feed->sink, false);
        while (feed->done < feed->samples->nodes.len)
            add_sample(feed, NO_TIME, 0);
        return;
    }
    add_all_but(feed, 1);
    int64_t last_ns = feed->waiting_ns.items[0];
    if (feed->sums)
        add_sums(feed, last_ns);
    // No sample follows the last, so it gets the mean length of the others.
    add_sample(feed, last_ns, feed->done ? (last_ns - feed->first_ns) / (int64_t)feed->done : 0);
}

// Once it is finished, fails if the times were too few or too large.
static struct error *cpu_feed_check(const struct cpu_feed *feed)
{
    const char *key = feed->has_deltas ? "timeDeltas" : "timestamps";
    if (feed->has_overflowed)
        return error_new("%s: the times are too large to be in microseconds", key);
    if (feed->done < feed->samples->nodes.len)
        return error_new("%s: there are %zu for %zu samples", key, feed->done,
                         feed->samples->nodes.len);
    return NULL;
}

// A profile without samples still has each node's hit count. The hits share its length equally.
static void add_hit_counts(struct cpu_sink *sink, const struct cpu_profile *v8, uint32_t labels)
{
    __int128_t hits = 0;
    VEC_EACH (node, &v8->tree.nodes)
        hits += node->own;
    if (!hits)
        return;
    int64_t length_ns = cpu_profile_length_ns(v8);
    cpu_sink_need_metrics(sink, length_ns);
    VEC_EACH (node, &v8->tree.nodes) {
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

struct error *cpu_sink_add_profile(struct cpu_sink *sink, struct cpu_profile *v8, uint32_t labels,
                                   struct warnings *warnings)
{
    struct cpu_samples *samples = &v8->samples;
    TRY(call_tree_link(&v8->tree, sink->profile, warnings));
    if (!samples->nodes.len) {
        add_hit_counts(sink, v8, labels);
        return NULL;
    }
    CLEANUP(cpu_feed_deinit)
    struct cpu_feed feed = {0};
    cpu_feed_init(&feed, sink, v8, labels);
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

struct reader {
    struct json_reader json;
    struct cpu_profile v8;
    struct cpu_sink sink;
    struct warnings *warnings;
    bool has_added_samples;
};

static void reader_deinit(struct reader *reader)
{
    json_reader_deinit(&reader->json);
    cpu_profile_deinit(&reader->v8);
}

// V8 writes the deltas last, and then they can be used as they are read.
static struct error *stream_deltas(struct reader *reader)
{
    struct cpu_profile *v8 = &reader->v8;
    struct profile *profile = reader->sink.profile;
    reader->has_added_samples = v8->has_deltas = true;
    profile->samples.start_ns = v8->start;
    TRY(call_tree_link(&v8->tree, profile, reader->warnings));
    CLEANUP(cpu_feed_deinit)
    struct cpu_feed feed = {0};
    cpu_feed_init(&feed, &reader->sink, v8, NO_LABELS);
    int64_t deltas_ns[CPU_BATCH_SIZE];
    json_enter_array(&reader->json);
    for (size_t count = CPU_BATCH_SIZE; count == CPU_BATCH_SIZE;) {
        count = cpu_profile_next_times(&reader->json, deltas_ns);
        cpu_feed_add_times(&feed, deltas_ns, count);
    }
    cpu_feed_finish(&feed);
    if (reader->json.failed)
        v8->samples.nodes.len = feed.done;
    return cpu_feed_check(&feed);
}

static struct error *read_member(struct reader *reader, struct str key)
{
    struct cpu_profile *v8 = &reader->v8;
    if (reader->has_added_samples && !str_is(key, "endTime"))
        return NULL;
    bool has_the_rest = v8->has_whole_tree && v8->has_start && v8->samples.nodes.len;
    if (has_the_rest && str_is(key, "timeDeltas"))
        return json_take_null(&reader->json) ? NULL : stream_deltas(reader);
    cpu_profile_read_member(v8, &reader->json, key, reader->sink.profile);
    return NULL;
}

static struct error *cpuprofile_read(struct input *input, const struct read_options *options,
                                     struct profile *profile, struct context *context)
{
    CLEANUP(reader_deinit)
    struct reader reader = {.sink = cpu_sink_of(profile), .warnings = &context->warnings};
    struct json_reader *json = &reader.json;
    json_reader_init(json, input);
    JSON_EACH_KEY (json, key) {
        if (!str_is(key, "profile")) {
            TRY(read_member(&reader, key));
            continue;
        }
        JSON_EACH_KEY (json, inner_key) // the inspector's whole answer was saved
            TRY(read_member(&reader, inner_key));
    }

    struct cpu_profile *v8 = &reader.v8;
    struct cpu_samples *samples = &v8->samples;
    if (json_is_cut(json) && samples->times_ns.len)
        samples->nodes.len = MIN(samples->nodes.len, samples->times_ns.len);
    TRY(json_finish_profile(json, v8->has_whole_tree && samples->nodes.len, profile,
                            &context->warnings));
    if (!json_is_cut(json) && v8->has_deltas && cpu_profile_length_ns(v8))
        profile_set_number_metadata(profile, STR(META_DURATION), cpu_profile_length_ns(v8),
                                    STR(UNIT_NANOSECONDS));
    if (!reader.has_added_samples) {
        profile->samples.start_ns = cpu_profile_start_ns(v8);
        TRY(cpu_sink_add_profile(&reader.sink, v8, NO_LABELS, &context->warnings));
    }
    return cpu_sink_finish(&reader.sink, &context->warnings);
}

const struct format format_cpuprofile = {
    .name = "cpuprofile",
    .summary = "V8's CPU profiles, from Node, Deno and Chrome",
    .json_paths = (const char *const[]){"nodes[].callFrame", "timeDeltas", "head.hitCount",
                                        "head.functionName", "head.children[].hitCount",
                                        "profile.nodes[].callFrame", NULL},
    .read = cpuprofile_read,
    .if_empty = "let the program run for longer, or lower node's --cpu-prof-interval",
};
