// .cpuprofile files, from Node, Deno and Chrome.

#include "formats/format.h"
#include "formats/json/ending.h"
#include "formats/v8/cpu_sink.h"

static struct error *cpuprofile_read(struct input *input, const struct read_options *options,
                                     struct run *run, struct warnings *warnings)
{
    CLEANUP(json_reader_deinit) struct json_reader json;
    json_reader_init(&json, input);
    CLEANUP(cpu_profile_deinit) struct cpu_profile profile = {0};
    JSON_EACH_KEY (&json, key) {
        if (!str_is(key, "profile")) {
            cpu_profile_read_member(&profile, &json, key, run);
            continue;
        }
        JSON_EACH_KEY (&json, inner_key) // the inspector's whole answer was saved
            cpu_profile_read_member(&profile, &json, inner_key, run);
    }

    struct cpu_samples *samples = &profile.samples;
    if (json.is_cut && samples->times_ns.len)
        samples->nodes.len = MIN(samples->nodes.len, samples->times_ns.len);
    TRY(json_finish_profile(&json, profile.has_whole_tree && samples->nodes.len, run, warnings));

    run->samples.start_ns = cpu_profile_start_ns(&profile);
    if (!json.is_cut && profile.has_deltas && cpu_profile_length_ns(&profile))
        run_set_number_fact(run, STR(FACT_DURATION), cpu_profile_length_ns(&profile),
                            STR(UNIT_NANOSECONDS));
    struct cpu_sink sink = {run};
    TRY(cpu_sink_add_profile(&sink, &profile, NO_LABELS, warnings));
    return cpu_sink_finish(&sink, warnings);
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
