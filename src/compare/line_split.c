#include "compare/line_split.h"

#include "query/normalize.h"

struct part {
    uint32_t compared_stack, stack, root_depth;
};

void line_split_init(struct line_split *split, const struct symbol_options *symbols,
                     enum source_audience audience)
{
    *split = (struct line_split){.shelf = {symbols, audience}};
    stack_dict_init(&split->dict);
}

void line_split_deinit(struct line_split *split)
{
    stack_dict_deinit(&split->dict);
    intern_deinit(&split->parts);
    VEC_FREE(&split->sums);
    shelf_deinit(&split->shelf);
    VEC_FREE(&split->recorded_frames);
    intern_deinit(&split->aliased_paths);
    VEC_FREE(&split->recorded_paths);
}

void line_split_note_sources(struct line_split *split, const struct profile *profile)
{
    shelf_add_profile(&split->shelf, profile);
    split->recorded_frames.len = 0;
    VEC_EACH (location, &profile->code.locations)
        VEC_PUSH(&split->recorded_frames, location->frames);
}

// Returns whether any frame has a line.
static bool note_paths(struct line_split *split, const struct profile *profile)
{
    AUTO_FREE bool *is_noted = NEW(bool, intern_count(&profile->strings));
    bool has_lines = false;
    for (size_t location = 0; location < split->recorded_frames.len; location++) {
        struct frame_list recorded =
            profile_frames(profile, split->recorded_frames.items[location]);
        struct frame_list aliased =
            profile_frames(profile, profile->code.locations.items[location].frames);
        for (size_t i = 0; i < recorded.len; i++) {
            uint32_t file = recorded.items[i].file;
            if (!file || !recorded.items[i].line || is_noted[file])
                continue;
            has_lines = is_noted[file] = true;
            uint32_t id =
                intern_add(&split->aliased_paths, profile_string(profile, aliased.items[i].file));
            VEC_RESIZE(&split->recorded_paths, intern_count(&split->aliased_paths), 0);
            split->recorded_paths.items[id] =
                intern_find(&split->shelf.paths, profile_string(profile, file));
        }
    }
    return has_lines;
}

struct error *line_split_project(struct line_split *split, const struct profile *profile,
                                 const struct view *view, struct projection *by_line)
{
    if (!note_paths(split, profile))
        return NULL;
    struct view lines = *view; // borrows the patterns
    lines.by = BY_LINE;
    lines.names = NAMES_SHORT;
    lines.noise &= ~(unsigned)NOISE_OF_LINES;
    lines.reverse = false;
    CLEANUP(warnings_deinit) struct warnings repeated = {0};
    return project_profile(profile, &lines, &split->dict, &repeated, by_line);
}

void line_split_add(struct line_split *split, const struct profile *profile, uint32_t metric,
                    const struct projection *by_line, const struct projection *compared)
{
    if (!by_line->rows.len)
        return;
    const struct metric *column = &profile->samples.metrics.items[metric];
    AUTO_FREE uint32_t *compared_stacks = NEW(uint32_t, profile->samples.label_sets.len);
    VEC_EACH (row, &compared->rows)
        compared_stacks[row->row] = row->stack;
    VEC_EACH (row, &by_line->rows) {
        double value = value_as_float(metric_value(column, row->row), column->is_float);
        struct part part = {compared_stacks[row->row], row->stack, row->root_depth};
        if (value <= 0 || part.compared_stack == EMPTY_STACK)
            continue;
        uint32_t id = intern_add_array(&split->parts, &part, 1, sizeof part);
        VEC_RESIZE(&split->sums, intern_count(&split->parts), 0);
        split->sums.items[id] += value;
    }
}

static const struct part *part_of(const struct line_split *split, uint32_t id)
{
    return (const void *)intern_get(&split->parts, id).ptr;
}

struct error *line_split_annotate(const struct line_split *split, const id_list *column_of_stack,
                                  const double *means, struct annotation *annotation)
{
    AUTO_FREE uint32_t *columns = NEW(uint32_t, split->sums.len);
    AUTO_FREE double *column_sums = NEW(double, column_of_stack->len); // each has a stack
    for (uint32_t id = 1; id < split->sums.len; id++) {
        uint32_t stack = part_of(split, id)->compared_stack;
        columns[id] = stack < column_of_stack->len ? column_of_stack->items[stack] : NO_ID;
        if (columns[id] != NO_ID)
            column_sums[columns[id]] += split->sums.items[id];
    }
    CLEANUP(vector_deinit) struct vector vector = {.is_float = true};
    for (uint32_t id = 1; id < split->sums.len; id++) {
        if (columns[id] == NO_ID || means[columns[id]] == 0)
            continue;
        struct vector_entry entry = {part_of(split, id)->stack, part_of(split, id)->root_depth};
        entry.value.floating =
            means[columns[id]] * split->sums.items[id] / column_sums[columns[id]];
        TRY(vector_add(&vector, entry));
    }
    return annotate_functions(&split->dict, &vector, NULL, annotation);
}

struct str line_split_path(const struct line_split *split, uint32_t file)
{
    struct str path = intern_get(&split->dict.files, file);
    uint32_t id = intern_find(&split->aliased_paths, path);
    return id && id != NO_ID ? intern_get(&split->shelf.paths, split->recorded_paths.items[id])
                             : path;
}
