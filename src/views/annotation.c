#include "views/annotation.h"

#include "base/memory.h"

struct annotator {
    const struct stack_dict *dict;
    struct annotation *annotation;
    struct intern_table keys; // of function and file
    id_list function_of_name; // NO_ID where it isn't annotated
};

static void annotator_deinit(struct annotator *annotator)
{
    intern_deinit(&annotator->keys);
    VEC_FREE(&annotator->function_of_name);
}

static void add_line(struct annotator *annotator, const struct ranking_row *row)
{
    const struct name_origin *origin = &annotator->dict->origins.items[row->name];
    uint32_t key[] = {origin->function, origin->file};
    uint32_t at = intern_add_array(&annotator->keys, key, COUNT_OF(key), sizeof *key) - 1;
    __auto_type functions = &annotator->annotation->functions;
    if (at == functions->len)
        VEC_PUSH(functions, {origin->function, origin->file, origin->start_line});
    VEC_PUSH(&functions->items[at].lines, {origin->line, row->self, row->total});
    annotator->function_of_name.items[row->name] = at;
}

static void sum_functions(struct annotator *annotator, const struct vector *vector)
{
    struct annotated_function *functions = annotator->annotation->functions.items;
    const struct stack_node *nodes = annotator->dict->stacks.nodes.items;
    AUTO_FREE size_t *last_entry = NEW(size_t, annotator->annotation->functions.len + 1);
    size_t number = 0;
    VEC_EACH (entry, &vector->entries) {
        number++;
        for (uint32_t stack = entry->stack; stack != EMPTY_STACK; stack = nodes[stack].parent) {
            uint32_t at = annotator->function_of_name.items[nodes[stack].item];
            if (at == NO_ID || last_entry[at] == number)
                continue;
            last_entry[at] = number;
            value_add(&functions[at].total, entry->value, vector->is_float);
            if (stack == entry->stack)
                value_add(&functions[at].self, entry->value, vector->is_float);
        }
    }
}

int line_costs_compare(const void *a, const void *b)
{
    return COMPARE(((const struct line_cost *)a)->line, ((const struct line_cost *)b)->line);
}

static int compare_functions(const void *first, const void *second, void *is_float)
{
    const struct annotated_function *a = first, *b = second;
    int order = value_compare(b->total, a->total, *(const bool *)is_float);
    return order                ? order
           : a->name != b->name ? COMPARE(a->name, b->name)
                                : COMPARE(a->file, b->file);
}

struct error *annotate_functions(const struct stack_dict *dict, const struct vector *vector,
                                 struct pattern *pattern, struct annotation *annotation)
{
    CLEANUP(ranking_deinit) struct ranking lines = {0};
    rank_functions(dict, vector, &lines);
    CLEANUP(annotator_deinit) struct annotator annotator = {dict, annotation};
    VEC_RESIZE(&annotator.function_of_name, stack_dict_name_count(dict), 0xff);
    VEC_EACH (row, &lines.rows) {
        bool matches;
        TRY(pattern_match(pattern, stack_dict_name(dict, dict->origins.items[row->name].function),
                          &matches));
        if (matches && !row->is_label)
            add_line(&annotator, row);
    }
    if (!annotation->functions.len)
        return NULL;

    sum_functions(&annotator, vector);
    VEC_EACH (function, &annotation->functions)
        qsort(function->lines.items, function->lines.len, sizeof(struct line_cost),
              line_costs_compare);
    bool is_float = vector->is_float;
    qsort_r(annotation->functions.items, annotation->functions.len,
            sizeof(struct annotated_function), compare_functions, &is_float);
    return NULL;
}

void annotation_deinit(struct annotation *annotation)
{
    VEC_EACH (function, &annotation->functions)
        VEC_FREE(&function->lines);
    VEC_FREE(&annotation->functions);
}
