// .heapprofile files, from V8's sampling heap profiler.

#include "formats/format.h"
#include "formats/json/ending.h"
#include "formats/v8/call_tree.h"

struct heap_profile {
    struct call_tree tree;
    bool has_whole_tree;
    id_list sampled_nodes; // by the file's ids; older files list none
};

static void heap_profile_deinit(struct heap_profile *profile)
{
    call_tree_deinit(&profile->tree);
    VEC_FREE(&profile->sampled_nodes);
}

static void read_member(struct heap_profile *profile, struct json_reader *json, struct str key,
                        struct run *run)
{
    if (str_is(key, "head")) {
        call_tree_read_nested(&profile->tree, json, run);
        profile->has_whole_tree = !json->failed;
    } else if (str_is(key, "samples")) {
        JSON_EACH_ITEM (json)
            JSON_EACH_KEY (json, sample_key)
                if (str_is(sample_key, "nodeId"))
                    VEC_PUSH(&profile->sampled_nodes, call_node_id(json_read_int(json)));
    }
}

// The sizes of the samples don't add up to those of the nodes, which every viewer shows. So the
// samples are only counted. V8 lists some that it took while it wrote the tree; they have no size.
static void add_samples(const struct heap_profile *profile, struct run *run)
{
    const struct call_tree *tree = &profile->tree;
    uint32_t size = run_add_metric(run, STR("size"), STR(UNIT_BYTES));
    VEC_EACH (node, &tree->nodes)
        if (node->own)
            run_add_whole(run, run_add_untimed_sample(run, node->stack, NO_LABELS), size,
                          node->own);
    if (!profile->sampled_nodes.len)
        return;

    uint32_t count = run_add_metric(run, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
    run->samples.metrics.items[size].counter = run->samples.metrics.items[count].counter = count;
    VEC_EACH (id, &profile->sampled_nodes) {
        uint32_t place = call_tree_find(tree, *id);
        if (place != NO_ID && tree->nodes.items[place].own)
            run_add_whole(run,
                          run_add_untimed_sample(run, tree->nodes.items[place].stack, NO_LABELS),
                          count, 1);
    }
}

static struct error *heapprofile_read(struct input *input, const struct read_options *options,
                                      struct run *run, struct warnings *warnings)
{
    CLEANUP(json_reader_deinit) struct json_reader json;
    json_reader_init(&json, input);
    CLEANUP(heap_profile_deinit) struct heap_profile profile = {0};
    JSON_EACH_KEY (&json, key) {
        if (!str_is(key, "profile")) {
            read_member(&profile, &json, key, run);
            continue;
        }
        JSON_EACH_KEY (&json, inner_key) // the inspector's whole answer was saved
            read_member(&profile, &json, inner_key, run);
    }
    TRY(json_finish_profile(&json, profile.has_whole_tree, run, warnings));
    if (json.is_cut) // some would count for all
        profile.sampled_nodes.len = 0;
    TRY(call_tree_link(&profile.tree, run, warnings));
    add_samples(&profile, run);
    return NULL;
}

const struct format format_heapprofile = {
    .name = "heapprofile",
    .summary = "V8's sampling heap profiles, from Node and Chrome",
    .json_paths = (const char *const[]){"head.selfSize", "head.children[].selfSize",
                                        "samples[].nodeId", "profile.head.selfSize", NULL},
    .read = heapprofile_read,
    .if_empty = "no sampled object was alive at the end; lower node's --heap-prof-interval",
};
