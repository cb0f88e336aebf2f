// One depth-first walk opens and closes a span for each node of the tree. A span's total is known
// when it closes, and only then, if it is large enough, does it cost a box and a sort.
#include "analysis/tree.h"

#include "base/memory.h"

// A box that is still being summed.
struct span {
    uint32_t stack, name;
    uint32_t first_entry, last_entry;
    uint32_t orphans_from, pending_from; // the lengths of those lists when it opened
    union value total, self, undrawn;
    int64_t count;
};

// A box whose place is so far known only from its parent's, as is its `start` outside a chart.
struct draft {
    struct box box; // `parent` is a later draft
    uint32_t place; // in the tree's boxes
    uint32_t size;  // the number of boxes in its subtree
};

struct builder {
    struct tree *tree;
    const struct space *space;
    const struct vector *vector;
    const struct tree_options *options;

    VEC(struct span) path; // the open spans, by depth
    id_list recursions;    // by name: how many open spans have it
    double elapsed;        // the sum of the entries so far
    VEC(struct draft) drafts;
    id_list orphans;                 // drafts whose parent is still open
    VEC(struct undrawn_box) pending; // undrawn boxes under no draft yet, each after its callees
};

static void builder_deinit(struct builder *builder)
{
    VEC_FREE(&builder->path);
    VEC_FREE(&builder->recursions);
    VEC_FREE(&builder->drafts);
    VEC_FREE(&builder->orphans);
    VEC_FREE(&builder->pending);
}

static inline void span_open(struct builder *builder, uint32_t stack)
{
    uint32_t name = stack == EMPTY_STACK ? 0 : builder->space->stacks.nodes.items[stack].item;
    builder->recursions.items[name] += stack != EMPTY_STACK;
    VEC_RESERVE(&builder->path, 1);
    builder->path.items[builder->path.len++] = (struct span){
        .stack = stack,
        .name = name,
        .first_entry = NO_ID,
        .orphans_from = (uint32_t)builder->orphans.len,
        .pending_from = (uint32_t)builder->pending.len,
    };
}

static void span_add_entry(struct builder *builder, uint32_t id)
{
    const struct vector_entry *entry = &builder->vector->entries.items[id];
    bool is_real = builder->tree->is_real;
    struct span *span = &VEC_LAST(&builder->path);
    value_add(&span->total, entry->value, is_real);
    value_add(&span->self, entry->value, is_real);
    span->count = (int64_t)((uint64_t)span->count + (uint64_t)entry->count);
    span->first_entry = MIN(span->first_entry, id);
    span->last_entry = MAX(span->last_entry, id);
    builder->elapsed += value_as_real(entry->value, is_real);
}

static int compare_siblings(const void *first, const void *second, void *context)
{
    const struct builder *builder = context;
    const struct box *a = &builder->drafts.items[*(const uint32_t *)first].box;
    const struct box *b = &builder->drafts.items[*(const uint32_t *)second].box;
    enum sort_order sort = builder->options->sort;
    if (sort == SORT_TIME)
        return COMPARE(a->first_entry, b->first_entry);
    if (sort == SORT_LINE)
        return space_compare_places(builder->space, a->name, b->name);
    int order = sort == SORT_VALUE ? value_compare(b->total, a->total, builder->tree->is_real) : 0;
    return order ? order : space_compare_names(builder->space, a->name, b->name);
}

// Makes the orphans from `from` on the children of the last draft.
static void draft_adopt(struct builder *builder, size_t from)
{
    id_list *orphans = &builder->orphans;
    bool is_chart = builder->tree->is_chart;
    if (!is_chart && orphans->len - from > 1)
        qsort_r(orphans->items + from, orphans->len - from, sizeof *orphans->items,
                compare_siblings, builder);

    uint32_t id = (uint32_t)builder->drafts.len - 1;
    struct draft *parent = &builder->drafts.items[id];
    double start = 0;
    for (size_t i = from; i < orphans->len; i++) {
        struct draft *child = &builder->drafts.items[orphans->items[i]];
        child->box.parent = id;
        child->place = parent->size;
        parent->size += child->size;
        if (!is_chart)
            child->box.start = start;
        start += value_as_real(child->box.total, builder->tree->is_real);
    }
    orphans->len = from;
    VEC_PUSH(orphans, id);
}

static void span_draw(struct builder *builder, const struct span *span, uint32_t depth)
{
    struct tree *tree = builder->tree;
    struct box box = {
        .name = span->name,
        .stack = span->stack,
        .parent = NO_ID,
        .depth = depth,
        .total = span->total,
        .self = span->self,
        .undrawn = span->undrawn,
        .count = span->count,
        .first_entry = span->first_entry,
        .last_entry = span->last_entry,
        .first_undrawn = (uint32_t)tree->undrawn.len,
    };
    if (tree->is_chart && depth)
        box.start = fmax(0, builder->elapsed - value_as_real(span->total, tree->is_real));
    for (; builder->pending.len > span->pending_from; box.undrawn_count++)
        VEC_PUSH(&tree->undrawn, builder->pending.items[--builder->pending.len]);

    tree->depth = MAX(tree->depth, depth);
    tree->narrow.value += value_as_real(span->undrawn, tree->is_real);
    VEC_PUSH(&builder->drafts, {.box = box, .size = 1});
    draft_adopt(builder, span->orphans_from);
}

static inline void span_omit(struct builder *builder, struct undrawn_box box)
{
    struct tree *tree = builder->tree;
    if (LIKELY(box.total < builder->options->min_value)) {
        tree->narrow.count++;
    } else {
        tree->deep.count++;
        tree->full_depth = MAX(tree->full_depth, box.depth);
        if (box.depth - 1 == builder->options->max_depth)
            tree->deep.value += box.total;
    }
    if (!tree->lists_undrawn)
        return;
    VEC_PUSH(&builder->pending, box);
    tree->lists_undrawn = tree->narrow.count + tree->deep.count <= builder->options->max_undrawn;
}

// Closes the innermost span, which must not be the root.
static inline void span_close(struct builder *builder)
{
    struct tree *tree = builder->tree;
    uint32_t depth = (uint32_t)--builder->path.len;
    struct span *span = &builder->path.items[depth];
    struct span *parent = span - 1;
    bool is_outermost = --builder->recursions.items[span->name] == 0;

    value_add(&parent->total, span->total, tree->is_real);
    parent->count = (int64_t)((uint64_t)parent->count + (uint64_t)span->count);
    parent->first_entry = MIN(parent->first_entry, span->first_entry);
    parent->last_entry = MAX(parent->last_entry, span->last_entry);

    double total = value_as_real(span->total, tree->is_real);
    if (total == 0)
        return;
    bool is_drawn = total >= builder->options->min_value && depth <= builder->options->max_depth;
    if (is_outermost) {
        tree->shares.items[span->name].total += total;
        tree->shares.items[span->name].undrawn += is_drawn ? 0 : total;
    }
    if (is_drawn) {
        span_draw(builder, span, depth);
    } else {
        value_add(&parent->undrawn, span->total, tree->is_real);
        span_omit(builder, (struct undrawn_box){span->name, depth, total});
    }
}

// Whether the entry can be drawn. Counts it if not.
static bool entry_accept(struct tree *tree, const struct vector_entry *entry)
{
    double value = value_as_real(entry->value, tree->is_real);
    if (value >= 0)
        return true;
    tree->negative.count++;
    tree->negative.value += value;
    return false;
}

// Most nodes of a stack table are followed by their only child. Whatever else hangs from a node is
// in a list of these.
struct link {
    uint32_t next;  // 0 ends the list
    uint32_t child; // EMPTY_STACK if this is the node's entry
    uint32_t entry;
};

struct links {
    uint32_t *first; // by stack
    VEC(struct link) list;
};

static void links_deinit(struct links *links)
{
    free(links->first);
    VEC_FREE(&links->list);
}

static void links_add(struct links *links, uint32_t stack, struct link link)
{
    link.next = links->first[stack];
    links->first[stack] = (uint32_t)links->list.len;
    VEC_PUSH(&links->list, link);
}

static void links_init(struct links *links, struct builder *builder)
{
    const struct stack_table *stacks = &builder->space->stacks;
    links->first = NEW(uint32_t, stacks->nodes.len);
    VEC_PUSH(&links->list, {0});
    for (uint32_t id = 1; id < stacks->nodes.len; id++)
        if (stacks->nodes.items[id].parent != id - 1)
            links_add(links, stacks->nodes.items[id].parent, (struct link){.child = id});
    for (uint32_t id = 0; id < builder->vector->entries.len; id++) {
        const struct vector_entry *entry = &builder->vector->entries.items[id];
        if (entry_accept(builder->tree, entry))
            links_add(links, entry->stack, (struct link){.entry = id});
    }
}

static void span_open_chain(struct builder *builder, uint32_t stack)
{
    const struct stack_table *stacks = &builder->space->stacks;
    do
        span_open(builder, stack++);
    while (stack < stacks->nodes.len && stacks->nodes.items[stack].parent == stack - 1);
}

// Both walks leave only the root open.
static void walk_merged(struct builder *builder)
{
    CLEANUP(links_deinit) struct links links = {0};
    links_init(&links, builder);
    span_open_chain(builder, EMPTY_STACK);
    for (;;) {
        uint32_t *first = &links.first[VEC_LAST(&builder->path).stack];
        if (*first) {
            struct link link = links.list.items[*first];
            *first = link.next;
            if (link.child)
                span_open_chain(builder, link.child);
            else
                span_add_entry(builder, link.entry);
        } else if (builder->path.len > 1) {
            span_close(builder);
        } else {
            return;
        }
    }
}

static void walk_chart(struct builder *builder)
{
    CLEANUP(id_list_deinit) id_list opening = {0};
    span_open(builder, EMPTY_STACK);
    for (uint32_t id = 0; id < builder->vector->entries.len; id++) {
        const struct vector_entry *entry = &builder->vector->entries.items[id];
        if (!entry_accept(builder->tree, entry))
            continue;
        // Of two different stacks, the one with the higher id is not the other's ancestor.
        for (uint32_t stack = entry->stack; stack != VEC_LAST(&builder->path).stack;) {
            if (stack < VEC_LAST(&builder->path).stack) {
                span_close(builder);
            } else {
                VEC_PUSH(&opening, stack);
                stack = builder->space->stacks.nodes.items[stack].parent;
            }
        }
        while (opening.len)
            span_open(builder, opening.items[--opening.len]);
        span_add_entry(builder, id);
    }
    while (builder->path.len > 1)
        span_close(builder);
}

static void drafts_place(struct builder *builder)
{
    struct tree *tree = builder->tree;
    VEC_RESIZE(&tree->boxes, builder->drafts.len, 0);
    for (size_t id = builder->drafts.len; id--;) {
        struct draft *draft = &builder->drafts.items[id];
        if (draft->box.parent != NO_ID) {
            const struct draft *parent = &builder->drafts.items[draft->box.parent];
            draft->place += parent->place;
            draft->box.parent = parent->place;
            if (!tree->is_chart)
                draft->box.start += parent->box.start;
        }
        tree->boxes.items[draft->place] = draft->box;
    }
}

void tree_build(struct tree *tree, const struct space *space, const struct vector *vector,
                const struct tree_options *options)
{
    *tree = (struct tree){
        .is_real = vector->is_real, .is_chart = vector->is_chart, .lists_undrawn = true};
    VEC_RESIZE(&tree->shares, space_name_count(space), 0);
    CLEANUP(builder_deinit) struct builder builder = {tree, space, vector, options};
    VEC_RESIZE(&builder.recursions, space_name_count(space), 0);

    if (tree->is_chart)
        walk_chart(&builder);
    else
        walk_merged(&builder);
    span_draw(&builder, &builder.path.items[0], 0);
    drafts_place(&builder);

    tree->narrow.value = fmax(0, tree->narrow.value - tree->deep.value);
    tree->full_depth = MAX(tree->full_depth, tree->depth);
}

void tree_deinit(struct tree *tree)
{
    VEC_FREE(&tree->boxes);
    VEC_FREE(&tree->undrawn);
    VEC_FREE(&tree->shares);
}

static void sum_add(struct box_sum *sum, const struct box *box, const struct vector *vector,
                    const struct vector_entry *entry)
{
    double value = value_as_real(entry->value, vector->is_real);
    sum->total += value;
    if (entry->stack == box->stack)
        sum->self += value;
}

static void sum_chart(const struct tree *tree, const struct vector *vector, struct box_sum *sums)
{
    for (size_t id = 0; id < tree->boxes.len; id++) {
        const struct box *box = &tree->boxes.items[id];
        for (uint32_t entry = box->first_entry; entry <= box->last_entry; entry++)
            sum_add(&sums[id], box, vector, &vector->entries.items[entry]);
    }
}

static void sum_merged(const struct tree *tree, const struct stack_table *stacks,
                       const struct vector *vector, struct box_sum *sums)
{
    AUTO_FREE uint32_t *nearest_box = NEW(uint32_t, stacks->nodes.len);
    for (uint32_t id = 1; id < tree->boxes.len; id++)
        nearest_box[tree->boxes.items[id].stack] = id;
    for (size_t stack = 1; stack < stacks->nodes.len; stack++)
        if (!nearest_box[stack])
            nearest_box[stack] = nearest_box[stacks->nodes.items[stack].parent];

    VEC_EACH (entry, &vector->entries) {
        uint32_t id = nearest_box[entry->stack];
        sum_add(&sums[id], &tree->boxes.items[id], vector, entry);
    }
    for (size_t id = tree->boxes.len - 1; id > 0; id--)
        sums[tree->boxes.items[id].parent].total += sums[id].total;
}

struct box_sum *tree_sum(const struct tree *tree, const struct space *space,
                         const struct vector *vector)
{
    struct box_sum *sums = NEW(struct box_sum, tree->boxes.len);
    if (tree->is_chart)
        sum_chart(tree, vector, sums);
    else
        sum_merged(tree, &space->stacks, vector, sums);
    return sums;
}
