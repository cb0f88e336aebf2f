// Reads .heapprofile files, from V8's sampling heap profiler (node --heap-prof).
//
// Each node of the call tree has a "selfSize", which estimates the bytes that it allocated and that
// were still alive at the end. Newer files also list the sampled objects.

#include "formats/common/json_end.h"
#include "formats/format.h"
#include "formats/v8/v8.h"

struct heap_profile {
    struct call_tree tree;
    bool has_whole_tree;
    id_list sampled_nodes; // by the file's ids; older files list none
};

static void heap_profile_deinit(struct heap_profile *heap)
{
    call_tree_deinit(&heap->tree);
    VEC_FREE(&heap->sampled_nodes);
}

static void read_member(struct heap_profile *heap, struct json_reader *json, struct str key,
                        struct profile *profile)
{
    if (str_is(key, "head")) {
        call_tree_read_nested(&heap->tree, json, profile);
        heap->has_whole_tree = !json->failed;
    } else if (str_is(key, "samples")) {
        JSON_EACH_ITEM (json)
            JSON_EACH_KEY (json, sample_key)
                if (str_is(sample_key, "nodeId"))
                    VEC_PUSH(&heap->sampled_nodes, call_node_id(json_read_int(json)));
    }
}

// The sizes of the samples don't add up to those of the nodes, which every viewer shows. So the
// samples are only counted. V8 lists some that it took while it wrote the tree; they have no size.
static void add_samples(const struct heap_profile *heap, struct profile *profile)
{
    const struct call_tree *tree = &heap->tree;
    uint32_t size = profile_add_metric(profile, STR("size"), STR(UNIT_BYTES));
    VEC_EACH (node, &tree->nodes)
        if (node->own)
            profile_add_integer(profile,
                                profile_add_untimed_sample(profile, node->stack, NO_LABELS), size,
                                node->own);
    if (!heap->sampled_nodes.len)
        return;

    uint32_t count = profile_add_metric(profile, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
    profile->samples.metrics.items[size].counter = profile->samples.metrics.items[count].counter =
        count;
    VEC_EACH (id, &heap->sampled_nodes) {
        uint32_t place = call_tree_find(tree, *id);
        if (place != NO_ID && tree->nodes.items[place].own)
            profile_add_integer(
                profile,
                profile_add_untimed_sample(profile, tree->nodes.items[place].stack, NO_LABELS),
                count, 1);
    }
}

static struct error *heapprofile_read(struct input *input, const struct read_options *options,
                                      struct profile *profile, struct context *context)
{
    CLEANUP(json_reader_deinit) struct json_reader json;
    json_reader_init(&json, input);
    CLEANUP(heap_profile_deinit) struct heap_profile heap = {0};
    JSON_EACH_KEY (&json, key) {
        if (!str_is(key, "profile")) {
            read_member(&heap, &json, key, profile);
            continue;
        }
        JSON_EACH_KEY (&json, inner_key) // the inspector's whole answer was saved
            read_member(&heap, &json, inner_key, profile);
    }
    TRY(json_finish_profile(&json, heap.has_whole_tree, profile, &context->warnings));
    if (json_is_cut(&json)) // a partial list of samples would give false counts
        heap.sampled_nodes.len = 0;
    TRY(call_tree_link(&heap.tree, profile, &context->warnings));
    add_samples(&heap, profile);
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
