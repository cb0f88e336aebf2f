#include "analysis/space.h"

void space_init(struct space *space)
{
    *space = (struct space){0};
    VEC_PUSH(&space->origins, {0});
    stacks_init(&space->stacks);
}

void space_deinit(struct space *space)
{
    intern_deinit(&space->names);
    VEC_FREE(&space->origins);
    intern_deinit(&space->files);
    intern_deinit(&space->lineless_spellings);
    VEC_FREE(&space->name_of_lineless_spelling);
    stacks_deinit(&space->stacks);
}

uint32_t space_add_name(struct space *space, struct str text)
{
    uint32_t name = intern_add(&space->names, text);
    if (name == space->origins.len)
        VEC_PUSH(&space->origins, {.function = name});
    return name;
}

void space_print_stack(const struct space *space, uint32_t stack, struct buffer *buffer)
{
    CLEANUP(id_list_deinit) id_list names = {0};
    stacks_append_items(&space->stacks, stack, &names);
    for (size_t i = 0; i < names.len; i++) {
        buffer_add_text(buffer, i ? ";" : "");
        buffer_add(buffer, space_name(space, names.items[i]));
    }
}

static int compare_text(const struct intern_table *table, uint32_t a, uint32_t b)
{
    return a == b ? 0 : str_compare(intern_get(table, a), intern_get(table, b));
}

static int compare_file_and_line(const struct space *space, uint32_t a, uint32_t b)
{
    const struct name_origin *first = &space->origins.items[a];
    const struct name_origin *second = &space->origins.items[b];
    int order = compare_text(&space->files, first->file, second->file);
    return order ? order : COMPARE(first->line, second->line);
}

int space_compare_names(const struct space *space, uint32_t a, uint32_t b)
{
    const struct name_origin *origins = space->origins.items;
    int order = compare_text(&space->names, origins[a].function, origins[b].function);
    if (!order)
        order = compare_file_and_line(space, a, b);
    return order ? order : compare_text(&space->names, a, b);
}

int space_compare_places(const struct space *space, uint32_t a, uint32_t b)
{
    int order = COMPARE(!space->origins.items[a].file, !space->origins.items[b].file);
    if (!order)
        order = compare_file_and_line(space, a, b);
    return order ? order : space_compare_names(space, a, b);
}
