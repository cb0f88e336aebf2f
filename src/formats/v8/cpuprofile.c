// .cpuprofile files, from Node, Deno and Chrome.

#include "formats/format.h"
#include "formats/json/ending.h"
#include "formats/v8/cpu_feed.h"

struct reader {
    struct json_reader json;
    struct cpu_profile profile;
    struct cpu_sink sink;
    struct warnings *warnings;
    bool has_added_samples;
};

static void reader_deinit(struct reader *reader)
{
    json_reader_deinit(&reader->json);
    cpu_profile_deinit(&reader->profile);
}

// V8 writes the deltas last, and then they can be used as they are read.
static struct error *stream_deltas(struct reader *reader)
{
    struct cpu_profile *profile = &reader->profile;
    struct run *run = reader->sink.run;
    reader->has_added_samples = profile->has_deltas = true;
    run->samples.start_ns = profile->start;
    TRY(call_tree_link(&profile->tree, run, reader->warnings));
    CLEANUP(cpu_feed_deinit)
    struct cpu_feed feed = {&reader->sink, &profile->tree, &profile->samples,
                            NO_LABELS,     true,           profile->start};
    cpu_feed_start(&feed);
    int64_t deltas_ns[CPU_BATCH_SIZE];
    json_enter_array(&reader->json);
    for (size_t count = CPU_BATCH_SIZE; count == CPU_BATCH_SIZE;) {
        count = cpu_profile_next_times(&reader->json, deltas_ns);
        cpu_feed_add_times(&feed, deltas_ns, count);
    }
    cpu_feed_finish(&feed);
    if (reader->json.failed)
        profile->samples.nodes.len = feed.done;
    return cpu_feed_check(&feed);
}

static struct error *read_member(struct reader *reader, struct str key)
{
    struct cpu_profile *profile = &reader->profile;
    if (reader->has_added_samples && !str_is(key, "endTime"))
        return NULL;
    bool has_the_rest = profile->has_whole_tree && profile->has_start && profile->samples.nodes.len;
    if (has_the_rest && str_is(key, "timeDeltas"))
        return json_take_null(&reader->json) ? NULL : stream_deltas(reader);
    cpu_profile_read_member(profile, &reader->json, key, reader->sink.run);
    return NULL;
}

static struct error *cpuprofile_read(struct input *input, const struct read_options *options,
                                     struct run *run, struct warnings *warnings)
{
    CLEANUP(reader_deinit) struct reader reader = {.sink = {run}, .warnings = warnings};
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

    struct cpu_profile *profile = &reader.profile;
    struct cpu_samples *samples = &profile->samples;
    if (json->is_cut && samples->times_ns.len)
        samples->nodes.len = MIN(samples->nodes.len, samples->times_ns.len);
    TRY(json_finish_profile(json, profile->has_whole_tree && samples->nodes.len, run, warnings));
    if (!json->is_cut && profile->has_deltas && cpu_profile_length_ns(profile))
        run_set_number_fact(run, STR(FACT_DURATION), cpu_profile_length_ns(profile),
                            STR(UNIT_NANOSECONDS));
    if (!reader.has_added_samples) {
        run->samples.start_ns = cpu_profile_start_ns(profile);
        TRY(cpu_sink_add_profile(&reader.sink, profile, NO_LABELS, warnings));
    }
    return cpu_sink_finish(&reader.sink, warnings);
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
