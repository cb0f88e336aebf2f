// Reads the HTML pages that Julia's ProfileCanvas.jl saves, and the JSON that is embedded in them.
//
// The JSON holds trees of nodes with inclusive counts. A CPU profile has a tree for each thread and
// one called "all" for their sum. An allocation profile has the trees "count" and "size". A node's
// own value is its count less those of its children.

#include "base/number.h"
#include "formats/format.h"
#include "json/reader.h"

enum { CANVAS_DISPATCH = 1 << 0, CANVAS_GC = 1 << 1 };

struct node {
    struct frame frame;
    uint32_t parent; // NO_ID for a root
    uint32_t stack;
    bool is_first_child;
    int64_t count;
    __int128_t of_children, of_suspects; // sums of counts
};

struct tree {
    uint32_t name;
    uint32_t root, end; // its nodes
};

struct canvas {
    struct profile *profile;
    struct json_reader json;
    VEC(struct node) nodes;
    VEC(struct tree) trees;
    size_t repaired, unsound; // nodes whose children count more than they do
};

static void canvas_deinit(struct canvas *canvas)
{
    json_reader_deinit(&canvas->json);
    VEC_FREE(&canvas->nodes);
    VEC_FREE(&canvas->trees);
}

static void read_member(struct canvas *canvas, struct node *node, struct str key)
{
    struct json_reader *json = &canvas->json;
    struct frame *frame = &node->frame;
    if (str_is(key, "func")) {
        frame->function = profile_intern(canvas->profile, json_read_string(json));
    } else if (str_is(key, "path") || (str_is(key, "file") && !frame->file)) {
        frame->file = profile_intern(canvas->profile, json_read_string(json)) ?: frame->file;
    } else if (str_is(key, "line")) {
        frame->line = json_read_position(json);
    } else if (str_is(key, "count")) {
        if ((node->count = json_read_int(json)) < 0)
            json_fail(json, "a count is negative");
    } else if (str_is(key, "flags")) {
        int64_t flags = json_read_int(json);
        frame->flags =
            (flags & CANVAS_DISPATCH ? FRAME_DISPATCH : 0U) | (flags & CANVAS_GC ? FRAME_GC : 0U);
    }
}

static void read_tree(struct canvas *canvas, struct str name)
{
    struct tree tree = {profile_intern(canvas->profile, name), (uint32_t)canvas->nodes.len};
    CLEANUP(json_tree_deinit) struct json_tree walk = json_tree_of(&canvas->json);
    for (struct str key; json_tree_next_key(&walk, &key);) {
        VEC_RESIZE(&canvas->nodes, tree.root + walk.parents.len, 0);
        read_member(canvas, &canvas->nodes.items[tree.root + walk.node], key);
    }
    VEC_RESIZE(&canvas->nodes, tree.root + walk.parents.len, 0);
    for (uint32_t i = 0; i < walk.parents.len; i++) {
        struct node *node = &canvas->nodes.items[tree.root + i];
        node->parent = i ? tree.root + walk.parents.items[i] : NO_ID;
        node->is_first_child = i && walk.parents.items[i] == i - 1;
    }
    tree.end = (uint32_t)canvas->nodes.len;
    VEC_PUSH(&canvas->trees, tree);
}

static void read_kind(struct json_reader *json)
{
    struct str kind = json_read_string(json);
    if (!str_is(kind, "Thread") && !str_is(kind, "Allocation"))
        json_fail(json, "ProfileCanvas's kind '%.*s' is not Thread or Allocation", STR_ARGS(kind));
}

// The trees, or else a ProfileData, which holds them and their kind.
static void read_data(struct canvas *canvas)
{
    struct json_reader *json = &canvas->json;
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "data"))
            JSON_EACH_KEY (json, name)
                read_tree(canvas, name);
        else if (str_is(key, "typ"))
            read_kind(json);
        else
            read_tree(canvas, key);
    }
}

// A page has: new ProfileCanvas.ProfileViewer("#id", DATA, "KIND")
static struct error *read_page(struct canvas *canvas)
{
    static const char call[] = ".ProfileViewer(";
    struct json_reader *json = &canvas->json;
    if (!json_seek(json, call) || !json_seek(json, ","))
        json_fail(json, "the page ends without a ProfileViewer and its data");
    read_data(canvas);
    if (!json_seek(json, ","))
        json_fail(json, "the page is cut short");
    read_kind(json);
    if (json_seek(json, call))
        json_fail(json, "the page has several profiles; save each with ProfileCanvas.html_file");
    return json_check(json);
}

// ProfileCanvas starts the size of an allocated type from all that its caller has allocated so
// far. That inflates each type but a first child, and nothing else.
static bool may_be_inflated(const struct node *node)
{
    return !node->is_first_child && !node->frame.file && node->frame.flags == FRAME_GC &&
           !node->of_children;
}

// Takes what children have too much from those that may be inflated, in proportion.
static void repair_sizes(struct canvas *canvas, struct tree tree)
{
    struct node *nodes = canvas->nodes.items;
    for (uint32_t at = tree.root + 1; at < tree.end; at++)
        if (may_be_inflated(&nodes[at]))
            nodes[nodes[at].parent].of_suspects += nodes[at].count;
    for (uint32_t at = tree.root + 1; at < tree.end; at++) {
        struct node *node = &nodes[at];
        struct node *parent = &nodes[node->parent];
        __int128_t excess = parent->of_children - parent->count;
        if (!may_be_inflated(node) || excess <= 0 || excess > MIN(parent->of_suspects, INT64_MAX))
            continue;
        int64_t share = (int64_t)(excess * node->count / parent->of_suspects);
        parent->of_suspects -= node->count;
        parent->of_children -= share;
        node->count -= share;
        canvas->repaired += share == excess;
    }
}

static void add_tree(struct canvas *canvas, struct tree tree, uint32_t metric, uint32_t labels)
{
    struct profile *profile = canvas->profile;
    struct node *nodes = canvas->nodes.items;
    for (uint32_t at = tree.root + 1; at < tree.end; at++)
        nodes[nodes[at].parent].of_children += nodes[at].count;
    if (str_is(profile_string(profile, tree.name), "size"))
        repair_sizes(canvas, tree);
    for (struct node *node = &nodes[tree.root]; node < &nodes[tree.end]; node++) {
        if (node->parent != NO_ID)
            node->stack = stacks_push(&profile->stacks, nodes[node->parent].stack,
                                      profile_add_frame_location(profile, node->frame));
        canvas->unsound += node->of_children > node->count;
        if (node->of_children < node->count)
            profile_add_integer(profile, profile_add_untimed_sample(profile, node->stack, labels),
                                metric, (int64_t)(node->count - node->of_children));
    }
}

static const struct tree *find_tree(const struct canvas *canvas, const char *name)
{
    VEC_EACH (tree, &canvas->trees)
        if (str_is(profile_string(canvas->profile, tree->name), name))
            return tree;
    return NULL;
}

static void add_allocations(struct canvas *canvas, const struct tree *sizes,
                            const struct tree *counts)
{
    struct profile *profile = canvas->profile;
    if (sizes)
        add_tree(canvas, *sizes, profile_add_metric(profile, STR("size"), STR(UNIT_BYTES)),
                 NO_LABELS);
    if (!counts)
        return;
    uint32_t count = profile_add_metric(profile, STR("count"), STR(UNIT_COUNT));
    VEC_EACH (metric, &profile->samples.metrics)
        metric->counter = count;
    add_tree(canvas, *counts, count, NO_LABELS);
}

// A thread is called "2", or "2 (interactive)".
static uint32_t thread_labels(struct profile *profile, uint32_t name)
{
    struct str rest = profile_string(profile, name);
    struct label labels[2];
    size_t count = 0;
    int64_t tid;
    if (number_parse_int(str_take_word(&rest), &tid))
        labels[count++] = label_of_number(profile_intern(profile, STR(LABEL_TID)), tid);
    if (!count || rest.len)
        labels[count++] = label_of_text(profile_intern(profile, STR(LABEL_COMM)), name);
    return profile_add_labels(profile, labels, count);
}

static void add_threads(struct canvas *canvas)
{
    uint32_t metric = profile_add_metric(canvas->profile, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
    const struct tree *all = find_tree(canvas, "all");
    __int128_t of_threads = 0;
    VEC_EACH (tree, &canvas->trees)
        of_threads += tree == all ? 0 : canvas->nodes.items[tree->root].count;
    if (all && canvas->nodes.items[all->root].count != of_threads) {
        add_tree(canvas, *all, metric, NO_LABELS);
        return;
    }
    VEC_EACH (tree, &canvas->trees)
        if (tree != all)
            add_tree(canvas, *tree, metric, thread_labels(canvas->profile, tree->name));
}

static struct error *profilecanvas_read(struct input *input, const struct read_options *options,
                                        struct profile *profile, struct context *context)
{
    struct str head;
    TRY(input_head(input, &head));
    bool is_page = str_starts_with(str_trim_start(head), "<");
    CLEANUP(canvas_deinit) struct canvas canvas = {.profile = profile};
    json_reader_init(&canvas.json, input);
    if (is_page) {
        TRY(read_page(&canvas));
    } else {
        read_data(&canvas);
        TRY(json_finish(&canvas.json));
    }

    const struct tree *sizes = find_tree(&canvas, "size");
    const struct tree *counts = find_tree(&canvas, "count");
    if (sizes || counts)
        add_allocations(&canvas, sizes, counts);
    else
        add_threads(&canvas);
    if (canvas.repaired)
        warnings_add(&context->warnings, WARNING_DOUBT,
                     "ProfileCanvas overstates the size of types at %zu place%s; they were scaled "
                     "to fit the functions that allocate them",
                     canvas.repaired, number_plural(canvas.repaired));
    if (canvas.unsound)
        warnings_add(
            &context->warnings, WARNING_DOUBT,
            "at %zu place%s, callees count more than their caller, which was raised to fit",
            canvas.unsound, number_plural(canvas.unsound));
    return NULL;
}

// The viewer's script comes before the data, and may fill the head.
static enum match profilecanvas_sniff(struct str head)
{
    bool is_page = str_starts_with(str_trim_start(head), "<") &&
                   str_find(head, "<div id=\"profiler-container");
    return is_page ? MATCH_CERTAIN : MATCH_NONE;
}

const struct format format_profilecanvas = {
    .name = "profilecanvas",
    .summary = "the HTML and JSON of Julia's ProfileCanvas, CPU and allocations",
    .sniff = profilecanvas_sniff,
    .json_paths = (const char *const[]){"*.countLabel", "all.func", "1.func", "count.func",
                                        "size.func", "data.*.countLabel", NULL},
    .read = profilecanvas_read,
    .if_empty = "profile more work, or raise the sample_rate of @profview_allocs",
};
