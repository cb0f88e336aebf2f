#include "formats/v8/cpu_feed.h"

#include "base/memory.h"

// V8 takes samples on two threads, so some come late. One that is later than this many others
// gets the time of its neighbour.
enum { FARTHEST_MOVE = 32 };

// Times this far from zero can be subtracted from one another.
static const int64_t farthest_time_ns = INT64_MAX / 2;

struct node_sum {
    int64_t count, wall_ns;
};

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

void cpu_feed_start(struct cpu_feed *feed)
{
    struct cpu_samples *samples = feed->samples;
    if (samples->lines.len)
        VEC_RESIZE(&samples->lines, samples->nodes.len, 0);
    else if (feed->tree->line_hits.len)
        deal_lines(feed->tree, samples);
    else if (profile_ignores_times(feed->sink->profile) &&
             samples->nodes.len > feed->tree->nodes.len)
        feed->sums = NEW(struct node_sum, feed->tree->nodes.len + 1);
}

void cpu_feed_deinit(struct cpu_feed *feed)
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

// A sample lasts until the next, as in Chrome's DevTools. So at least one must be left waiting.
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

void cpu_feed_add_times(struct cpu_feed *feed, const int64_t *times_ns, size_t count)
{
    count = MIN(count, feed->samples->nodes.len - feed->done - feed->waiting_ns.len);
    cpu_sink_need_metrics(feed->sink, count);
    for (size_t at = 0; at < count; at += CPU_BATCH_SIZE)
        add_batch(feed, times_ns + at, MIN(count - at, CPU_BATCH_SIZE));
}

// The sum after the last node's is that of unknown ids.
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

void cpu_feed_finish(struct cpu_feed *feed)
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
    // The last lasts as long as the mean.
    add_sample(feed, last_ns, feed->done ? (last_ns - feed->first_ns) / (int64_t)feed->done : 0);
}

struct error *cpu_feed_check(const struct cpu_feed *feed)
{
    const char *key = feed->has_deltas ? "timeDeltas" : "timestamps";
    if (feed->has_overflowed)
        return error_new("%s: the times are too large to be in microseconds", key);
    if (feed->done < feed->samples->nodes.len)
        return error_new("%s: there are %zu for %zu samples", key, feed->done,
                         feed->samples->nodes.len);
    return NULL;
}
