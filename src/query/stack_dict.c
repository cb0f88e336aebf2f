#include "query/stack_dict.h"

void stack_dict_init(struct stack_dict *dict)
{
    *dict = (struct stack_dict){0};
    VEC_PUSH(&dict->origins, {0});
    stacks_init(&dict->stacks);
}

void stack_dict_deinit(struct stack_dict *dict)
{
    intern_deinit(&dict->names);
    VEC_FREE(&dict->origins);
    intern_deinit(&dict->files);
    intern_deinit(&dict->lineless_names);
    VEC_FREE(&dict->name_of_lineless);
    stacks_deinit(&dict->stacks);
}

uint32_t stack_dict_add_name(struct stack_dict *dict, struct str text)
{
    uint32_t name = intern_add(&dict->names, text);
    if (name == dict->origins.len)
        VEC_PUSH(&dict->origins, {.function = name});
    return name;
}

void stack_dict_print_stack(const struct stack_dict *dict, uint32_t stack, struct buffer *buffer)
{
    CLEANUP(id_list_deinit) id_list names = {0};
    stacks_append_items(&dict->stacks, stack, &names);
    for (size_t i = 0; i < names.len; i++) {
        buffer_add_text(buffer, i ? ";" : "");
        buffer_add(buffer, stack_dict_name(dict, names.items[i]));
    }
}

static int compare_text(const struct intern_table *table, uint32_t a, uint32_t b)
{
    return a == b ? 0 : str_compare(intern_get(table, a), intern_get(table, b));
}

static int compare_file_and_line(const struct stack_dict *dict, uint32_t a, uint32_t b)
{
    const struct name_origin *first = &dict->origins.items[a];
    const struct name_origin *second = &dict->origins.items[b];
    int order = compare_text(&dict->files, first->file, second->file);
    return order ? order : COMPARE(first->line, second->line);
}

int stack_dict_compare_names(const struct stack_dict *dict, uint32_t a, uint32_t b)
{
    const struct name_origin *origins = dict->origins.items;
    int order = compare_text(&dict->names, origins[a].function, origins[b].function);
    if (!order)
        order = compare_file_and_line(dict, a, b);
    return order ? order : compare_text(&dict->names, a, b);
}

int stack_dict_compare_places(const struct stack_dict *dict, uint32_t a, uint32_t b)
{
    int order = COMPARE(!dict->origins.items[a].file, !dict->origins.items[b].file);
    if (!order)
        order = compare_file_and_line(dict, a, b);
    return order ? order : stack_dict_compare_names(dict, a, b);
}

enum { UNTESTED, MATCHES, DIFFERS };

struct error *name_matcher_test(struct name_matcher *matcher, uint32_t name, bool *matches)
{
    if (name >= matcher->matches_by_name.len)
        VEC_RESIZE(&matcher->matches_by_name, stack_dict_name_count(matcher->dict), UNTESTED);
    uint8_t *match = &matcher->matches_by_name.items[name];
    if (*match == UNTESTED) {
        TRY(pattern_match(matcher->pattern, stack_dict_name(matcher->dict, name), matches));
        *match = *matches ? MATCHES : DIFFERS;
    }
    *matches = *match == MATCHES;
    return NULL;
}

void name_matcher_deinit(struct name_matcher *matcher)
{
    VEC_FREE(&matcher->matches_by_name);
}
