#include "views/tree.h"

#include "base/id_set.h"
#include "base/memory.h"

// For a walk from the root up, the stack table is first reduced to a much smaller tree. Most nodes
// are followed by their only child. A segment is a row of such nodes, up to one that has an entry
// of the vector, no child, or a child elsewhere. All the nodes of a segment therefore have the same
// total.

struct segment {
    uint32_t first, last;    // stacks
    uint32_t child, sibling; // segments; 0 for none
    uint32_t entry;          // of `last`; NO_ID for none
};

static void mark_ends(struct id_set *ends, const struct stack_table *stacks,
                      const struct vector *vector)
{
    const struct stack_node *nodes = stacks->nodes.items;
    uint32_t count = (uint32_t)stacks->nodes.len;
    id_set_add(ends, EMPTY_STACK);
    id_set_add(ends, count - 1);
    for (uint32_t stack = 1; stack < count; stack++) {
        if (nodes[stack].parent != stack - 1) {
            id_set_add(ends, nodes[stack].parent);
            id_set_add(ends, stack - 1);
        }
    }
    VEC_EACH (entry, &vector->entries)
        id_set_add(ends, entry->stack);
}

// The first segment is the empty stack alone. The vector must not be a chart. The caller frees the
// array.
static struct segment *segments_new(const struct stack_table *stacks, const struct vector *vector)
{
    CLEANUP(id_set_deinit) struct id_set ends = {0};
    id_set_init(&ends, stacks->nodes.len);
    mark_ends(&ends, stacks, vector);

    struct segment *segments = NEW(struct segment, id_set_number(&ends));
    uint32_t id = 0, first = EMPTY_STACK;
    for (size_t i = 0; i < ends.block_count; i++) {
        for (uint64_t rest = ends.blocks[i].members; rest; rest &= rest - 1) {
            uint32_t last = (uint32_t)(i * ID_BLOCK_SIZE) + (uint32_t)__builtin_ctzll(rest);
            segments[id++] = (struct segment){.first = first, .last = last, .entry = NO_ID};
            first = last + 1;
        }
    }
    // This goes backwards, so that a walk visits children in the order in which they lie in memory.
    while (--id) {
        uint32_t parent = id_set_rank(&ends, stacks->nodes.items[segments[id].first].parent);
        segments[id].sibling = segments[parent].child;
        segments[parent].child = id;
    }
    for (uint32_t entry = 0; entry < vector->entries.len; entry++)
        segments[id_set_rank(&ends, vector->entries.items[entry].stack)].entry = entry;
    return segments;
}

// One depth-first walk opens and closes spans of the tree. A span's total is known when it closes,
// and only then, if it is large enough, does it cost boxes and a sort.

// A segment, or in a chart a single node, that is still being summed.
struct span {
    uint32_t first, last;
    uint32_t depth; // of `last`, to which the sums belong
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
    const struct stack_dict *dict;
    const struct vector *vector;
    const struct tree_options *options;

    VEC(struct span) path; // the open spans, from the root's on
    id_list recursions;    // by name: how many nodes of the open spans have it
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

static void span_open(struct builder *builder, uint32_t first, uint32_t last)
{
    const struct stack_node *nodes = builder->dict->stacks.nodes.items;
    uint32_t *recursions = builder->recursions.items;
    for (size_t stack = first; stack <= last; stack++)
        recursions[nodes[stack].item]++;
    VEC_PUSH(&builder->path, {
                                 .first = first,
                                 .last = last,
                                 .depth = VEC_LAST(&builder->path).depth + (last - first + 1),
                                 .first_entry = NO_ID,
                                 .orphans_from = (uint32_t)builder->orphans.len,
                                 .pending_from = (uint32_t)builder->pending.len,
                             });
}

static void span_add_entry(struct builder *builder, uint32_t id)
{
    const struct vector_entry *entry = &builder->vector->entries.items[id];
    bool is_float = builder->tree->is_float;
    double value = value_as_float(entry->value, is_float);
    if (value < 0) {
        builder->tree->negative.count++;
        builder->tree->negative.value += value;
        return;
    }
    struct span *span = &VEC_LAST(&builder->path);
    value_add(&span->total, entry->value, is_float);
    value_add(&span->self, entry->value, is_float);
    span->count = (int64_t)((uint64_t)span->count + (uint64_t)entry->count);
    span->first_entry = MIN(span->first_entry, id);
    span->last_entry = MAX(span->last_entry, id);
    builder->elapsed += value;
}

static int compare_siblings(const void *first, const void *second, void *arg)
{
    const struct builder *builder = arg;
    const struct box *a = &builder->drafts.items[*(const uint32_t *)first].box;
    const struct box *b = &builder->drafts.items[*(const uint32_t *)second].box;
    enum sort_order sort = builder->options->sort;
    if (sort == SORT_TIME)
        return COMPARE(a->first_entry, b->first_entry);
    if (sort == SORT_LINE)
        return stack_dict_compare_places(builder->dict, a->name, b->name);
    int order = sort == SORT_VALUE ? value_compare(b->total, a->total, builder->tree->is_float) : 0;
    return order ? order : stack_dict_compare_names(builder->dict, a->name, b->name);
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
        start += value_as_float(child->box.total, builder->tree->is_float);
    }
    orphans->len = from;
    VEC_PUSH(orphans, id);
}

static int compare_pending(const void *first, const void *second, void *arg)
{
    const struct builder *builder = arg;
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    int order = stack_dict_compare_names(builder->dict, builder->pending.items[a].name,
                                         builder->pending.items[b].name);
    return order ? order : COMPARE(a, b);
}

// Adds the roots of the subtrees that fill the pending boxes from `from` up to `to`.
static void pending_add_roots(struct builder *builder, size_t from, size_t to, id_list *roots)
{
    size_t start = roots->len;
    for (; to > from; to -= builder->pending.items[to - 1].size)
        VEC_PUSH(roots, (uint32_t)to - 1);
    if (roots->len - start > 1)
        qsort_r(roots->items + start, roots->len - start, sizeof *roots->items, compare_pending,
                builder);
}

// Moves the pending boxes from `from` on to the tree, in an order that doesn't show the input's.
static void pending_move(struct builder *builder, size_t from)
{
    CLEANUP(id_list_deinit) id_list roots = {0};
    pending_add_roots(builder, from, builder->pending.len, &roots);
    while (roots.len) {
        uint32_t id = roots.items[--roots.len];
        VEC_PUSH(&builder->tree->undrawn, builder->pending.items[id]);
        pending_add_roots(builder, id + 1 - builder->pending.items[id].size, id, &roots);
    }
    builder->pending.len = from;
}

// Makes a draft of the span's last node.
static void span_draw(struct builder *builder, const struct span *span, uint32_t name)
{
    struct tree *tree = builder->tree;
    uint32_t depth = span->depth;
    struct box box = {
        .name = name,
        .stack = span->last,
        .parent = NO_ID,
        .depth = depth,
        .total = span->total,
        .self = span->self,
        .undrawn = span->undrawn,
        .count = span->count,
        .first_entry = span->first_entry,
        .last_entry = span->last_entry,
        .first_undrawn = (uint32_t)tree->undrawn.len,
        .undrawn_count = (uint32_t)builder->pending.len - span->pending_from,
    };
    if (tree->is_chart && depth)
        box.start = fmax(0, builder->elapsed - value_as_float(span->total, tree->is_float));
    pending_move(builder, span->pending_from);

    tree->depth = MAX(tree->depth, depth);
    tree->narrow.value += value_as_float(span->undrawn, tree->is_float);
    VEC_PUSH(&builder->drafts, {.box = box, .size = 1});
    draft_adopt(builder, span->orphans_from);
}

static void span_omit(struct builder *builder, const struct span *span, uint32_t name)
{
    struct tree *tree = builder->tree;
    struct undrawn_box box = {
        .name = name,
        .depth = span->depth,
        .size = (uint32_t)builder->pending.len - span->pending_from + 1,
        .total = value_as_float(span->total, tree->is_float),
    };
    if (box.total < builder->options->min_value) {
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

// Takes the span's last node off it, as a drawn or an undrawn box.
static void span_shorten(struct builder *builder, struct span *span, double total)
{
    uint32_t name = builder->dict->stacks.nodes.items[span->last].item;
    bool is_drawn =
        total >= builder->options->min_value && span->depth <= builder->options->max_depth;
    struct name_share *share = &builder->tree->shares.items[name];
    if (--builder->recursions.items[name] == 0)
        *(is_drawn ? &share->drawn : &share->undrawn) += total;

    if (is_drawn)
        span_draw(builder, span, name);
    else
        span_omit(builder, span, name);
    span->self = (union value){0};
    span->undrawn = is_drawn ? (union value){0} : span->total;
    span->last--;
    span->depth--;
}

// Counts a whole span as too narrow. Nearly every node of a large profile ends here.
static void span_discard(struct builder *builder, struct span *span, double total)
{
    const struct stack_node *nodes = builder->dict->stacks.nodes.items;
    uint32_t *recursions = builder->recursions.items;
    struct name_share *shares = builder->tree->shares.items;
    const double gains[] = {0, total}; // a branch here would often be mispredicted
    for (size_t stack = span->first; stack <= span->last; stack++) {
        uint32_t name = nodes[stack].item;
        shares[name].undrawn += gains[--recursions[name] == 0];
    }
    if (total > 0)
        builder->tree->narrow.count += span->last - span->first + 1;
    span->undrawn = span->total;
}

// Closes the innermost span, which must not be the root's.
static void span_close(struct builder *builder)
{
    struct tree *tree = builder->tree;
    struct span *span = &builder->path.items[--builder->path.len];
    double total = value_as_float(span->total, tree->is_float);
    if (total == 0 || (total < builder->options->min_value && !tree->lists_undrawn))
        span_discard(builder, span, total);
    else
        while (span->last >= span->first)
            span_shorten(builder, span, total);

    struct span *parent = span - 1;
    value_add(&parent->total, span->total, tree->is_float);
    value_add(&parent->undrawn, span->undrawn, tree->is_float);
    parent->count = (int64_t)((uint64_t)parent->count + (uint64_t)span->count);
    parent->first_entry = MIN(parent->first_entry, span->first_entry);
    parent->last_entry = MAX(parent->last_entry, span->last_entry);
}

// Both walks start and end with only the root open.
static void walk_merged(struct builder *builder)
{
    const struct stack_table *stacks = &builder->dict->stacks;
    AUTO_FREE struct segment *segments = segments_new(stacks, builder->vector);
    CLEANUP(id_list_deinit) id_list siblings = {0}; // of the open segments
    for (uint32_t id = segments[0].child; id || siblings.len;) {
        if (!id) {
            span_close(builder);
            id = siblings.items[--siblings.len];
            continue;
        }
        const struct segment *segment = &segments[id];
        // Unless the input was sorted, the walk jumps about in memory.
        __builtin_prefetch(&segments[segment->child]);
        __builtin_prefetch(&segments[segment->sibling]);
        if (segment->entry != NO_ID)
            __builtin_prefetch(&builder->vector->entries.items[segment->entry]);

        span_open(builder, segment->first, segment->last);
        if (segment->entry != NO_ID)
            span_add_entry(builder, segment->entry);
        const struct segment *sibling = &segments[segment->sibling];
        __builtin_prefetch(&stacks->nodes.items[sibling->first]);
        __builtin_prefetch(
            &stacks->nodes.items[sibling->first + (sibling->last - sibling->first) / 2]);
        __builtin_prefetch(&stacks->nodes.items[sibling->last]);
        __builtin_prefetch(&segments[sibling->child]);
        __builtin_prefetch(&segments[sibling->sibling]);
        if (sibling->entry != NO_ID)
            __builtin_prefetch(&builder->vector->entries.items[sibling->entry]);
        VEC_PUSH(&siblings, segment->sibling);
        id = segment->child;
    }
}

static void walk_chart(struct builder *builder)
{
    CLEANUP(id_list_deinit) id_list opening = {0};
    for (uint32_t id = 0; id < builder->vector->entries.len; id++) {
        const struct vector_entry *entry = &builder->vector->entries.items[id];
        // Of two different stacks, the one with the higher id is not the other's ancestor.
        for (uint32_t stack = entry->stack; stack != VEC_LAST(&builder->path).last;) {
            if (stack < VEC_LAST(&builder->path).last) {
                span_close(builder);
            } else {
                VEC_PUSH(&opening, stack);
                stack = builder->dict->stacks.nodes.items[stack].parent;
            }
        }
        for (; opening.len; opening.len--)
            span_open(builder, VEC_LAST(&opening), VEC_LAST(&opening));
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

void tree_build(struct tree *tree, const struct stack_dict *dict, const struct vector *vector,
                const struct tree_options *options)
{
    *tree = (struct tree){
        .is_float = vector->is_float, .is_chart = vector->is_chart, .lists_undrawn = true};
    VEC_RESIZE(&tree->shares, stack_dict_name_count(dict), 0);
    CLEANUP(builder_deinit) struct builder builder = {tree, dict, vector, options};
    VEC_RESIZE(&builder.recursions, stack_dict_name_count(dict), 0);
    VEC_PUSH(&builder.path, {.first_entry = NO_ID});

    if (tree->is_chart)
        walk_chart(&builder);
    else
        walk_merged(&builder);
    span_draw(&builder, &builder.path.items[0], 0);
    drafts_place(&builder);

    if (!tree->lists_undrawn) {
        VEC_FREE(&tree->undrawn);
        VEC_EACH (box, &tree->boxes)
            box->undrawn_count = 0;
    }
    tree->narrow.value = fmax(0, tree->narrow.value - tree->deep.value);
    tree->full_depth = MAX(tree->full_depth, tree->depth);
}

void tree_deinit(struct tree *tree)
{
    VEC_FREE(&tree->boxes);
    VEC_FREE(&tree->undrawn);
    VEC_FREE(&tree->shares);
}

// Another vector's values in the boxes of a tree.

static void sum_add(struct box_sum *sum, const struct box *box, const struct vector *vector,
                    const struct vector_entry *entry)
{
    double value = value_as_float(entry->value, vector->is_float);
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

struct box_sum *tree_sum(const struct tree *tree, const struct stack_dict *dict,
                         const struct vector *vector)
{
    struct box_sum *sums = NEW(struct box_sum, tree->boxes.len);
    if (tree->is_chart)
        sum_chart(tree, vector, sums);
    else
        sum_merged(tree, &dict->stacks, vector, sums);
    return sums;
}
