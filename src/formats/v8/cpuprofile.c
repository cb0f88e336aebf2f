// .cpuprofile files, from Node, Deno and Chrome.

#include "formats/common/json_end.h"
#include "formats/format.h"
#include "formats/v8/cpu_feed.h"

struct reader {
    struct json_reader json;
    struct cpu_profile cpu;
    struct cpu_sink sink;
    struct warnings *warnings;
    bool has_added_samples;
};

static void reader_deinit(struct reader *reader)
{
    json_reader_deinit(&reader->json);
    cpu_profile_deinit(&reader->cpu);
}

// V8 writes the deltas last, and then they can be used as they are read.
static struct error *stream_deltas(struct reader *reader)
{
    struct cpu_profile *cpu = &reader->cpu;
    struct profile *profile = reader->sink.profile;
    reader->has_added_samples = cpu->has_deltas = true;
    profile->samples.start_ns = cpu->start;
    TRY(call_tree_link(&cpu->tree, profile, reader->warnings));
    CLEANUP(cpu_feed_deinit)
    struct cpu_feed feed = {&reader->sink, &cpu->tree, &cpu->samples, NO_LABELS, true, cpu->start};
    cpu_feed_start(&feed);
    int64_t deltas_ns[CPU_BATCH_SIZE];
    json_enter_array(&reader->json);
    for (size_t count = CPU_BATCH_SIZE; count == CPU_BATCH_SIZE;) {
        count = cpu_profile_next_times(&reader->json, deltas_ns);
        cpu_feed_add_times(&feed, deltas_ns, count);
    }
    cpu_feed_finish(&feed);
    if (reader->json.failed)
        cpu->samples.nodes.len = feed.done;
    return cpu_feed_check(&feed);
}

static struct error *read_member(struct reader *reader, struct str key)
{
    struct cpu_profile *cpu = &reader->cpu;
    if (reader->has_added_samples && !str_is(key, "endTime"))
        return NULL;
    bool has_the_rest = cpu->has_whole_tree && cpu->has_start && cpu->samples.nodes.len;
    if (has_the_rest && str_is(key, "timeDeltas"))
        return json_take_null(&reader->json) ? NULL : stream_deltas(reader);
    cpu_profile_read_member(cpu, &reader->json, key, reader->sink.profile);
    return NULL;
}

static struct error *cpuprofile_read(struct input *input, const struct read_options *options,
                                     struct profile *profile, struct context *context)
{
    CLEANUP(reader_deinit)
    struct reader reader = {.sink = {profile}, .warnings = &context->warnings};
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

    struct cpu_profile *cpu = &reader.cpu;
    struct cpu_samples *samples = &cpu->samples;
    if (json_is_cut(json) && samples->times_ns.len)
        samples->nodes.len = MIN(samples->nodes.len, samples->times_ns.len);
    TRY(json_finish_profile(json, cpu->has_whole_tree && samples->nodes.len, profile,
                            &context->warnings));
    if (!json_is_cut(json) && cpu->has_deltas && cpu_profile_length_ns(cpu))
        profile_set_number_metadata(profile, STR(META_DURATION), cpu_profile_length_ns(cpu),
                                    STR(UNIT_NANOSECONDS));
    if (!reader.has_added_samples) {
        profile->samples.start_ns = cpu_profile_start_ns(cpu);
        TRY(cpu_sink_add_profile(&reader.sink, cpu, NO_LABELS, &context->warnings));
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
