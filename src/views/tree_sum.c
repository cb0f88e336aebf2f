// Another vector's values in the boxes of a tree.
#include "base/memory.h"
#include "views/tree.h"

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
