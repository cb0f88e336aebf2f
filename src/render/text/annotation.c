#include "render/text/annotation.h"

#include <limits.h>

#include "base/number.h"
#include "base/setting.h"

struct sorting {
    const struct stack_dict *dict;
    enum sort_order order;
};

// Names are numbered in the order in which the samples first have them.
static int compare_functions(const void *first, const void *second, void *arg)
{
    const struct annotated_function *a = first, *b = second;
    const struct sorting *sorting = arg;
    const struct stack_dict *dict = sorting->dict;
    int by_name = sorting->order == SORT_TIME
                      ? COMPARE(a->name, b->name)
                      : str_compare(stack_dict_name(dict, a->name), stack_dict_name(dict, b->name));
    int by_place = str_compare(intern_get(&dict->files, a->file), intern_get(&dict->files, b->file))
                       ?: COMPARE(VEC_LAST(&a->lines).line, VEC_LAST(&b->lines).line);
    return sorting->order == SORT_LINE ? by_place ?: by_name : by_name ?: by_place;
}

void annotation_sort(struct annotation *annotation, size_t count, const struct stack_dict *dict,
                     enum sort_order order)
{
    if (order != SORT_VALUE)
        qsort_r(annotation->functions.items, count, sizeof *annotation->functions.items,
                compare_functions, &(struct sorting){dict, order});
}

// Returns when the oldest profile was last written. If none is a file, no time is later.
static time_t oldest_time(const struct source_list *profiles)
{
    time_t oldest = LONG_MAX;
    struct stat status;
    VEC_EACH (source, &profiles->list)
        if (source_stat(*source, &status))
            oldest = MIN(oldest, status.st_mtime);
    return oldest;
}

void annotated_code_init(struct annotated_code *code, const struct aggregate *aggregate,
                         const struct annotation *annotation, size_t count,
                         const struct source_list *profiles, const struct symbol_options *options,
                         struct warnings *warnings)
{
    *code = (struct annotated_code){aggregate, annotation, count};
    const struct stack_dict *dict = &aggregate->dict;
    time_t profiled_by = oldest_time(profiles);
    VEC_RESIZE(&code->files, intern_count(&dict->files), 0);
    CLEANUP(id_list_deinit) id_list last_lines = {0};
    VEC_RESIZE(&last_lines, code->files.len, 0);
    for (size_t i = 0; i < count; i++) {
        const struct annotated_function *function = &annotation->functions.items[i];
        uint32_t *last_line = &last_lines.items[function->file];
        *last_line = MAX(*last_line, VEC_LAST(&function->lines).line);
    }
    for (uint32_t file = 1; file < code->files.len; file++) {
        if (!last_lines.items[file])
            continue;
        struct str path = intern_get(&dict->files, file);
        struct source_file *source = &code->files.items[file];
        if (!source_file_read(source, path, options))
            warnings_add(warnings, WARNING_NOTE, "can't find %s; say where it is with %s OLD=NEW",
                         path.ptr, setting_name(SETTING_SOURCE_MAP));
        else if (last_lines.items[file] > source->lines.len)
            warnings_add(warnings, WARNING_DOUBT,
                         "%s has too few lines to be the file that was profiled", path.ptr);
        else if (source->changed_at > profiled_by)
            warnings_add(warnings, WARNING_DOUBT,
                         "%s is newer than the profile; if it was edited, costs may stand beside "
                         "the wrong lines",
                         path.ptr);
    }
}

void annotated_code_deinit(struct annotated_code *code)
{
    VEC_EACH (file, &code->files)
        source_file_deinit(file);
    VEC_FREE(&code->files);
}

static struct source_listing listing_of(const struct annotated_code *code, size_t place,
                                        union value total)
{
    const struct annotated_function *function = &code->annotation->functions.items[place];
    return (struct source_listing){&code->aggregate->dict, &code->aggregate->vector, function,
                                   &code->files.items[function->file], total};
}

void annotated_code_write_text(const struct annotated_code *code, bool has_colour,
                               struct output *output)
{
    union value total = vector_total(&code->aggregate->vector).value;
    for (size_t i = 0; i < code->count; i++) {
        struct source_listing listing = listing_of(code, i, total);
        buffer_add_text(&output->buffer, i ? "\n" : "");
        listing_write(&listing, has_colour, output);
        output_drain(output);
    }
    size_t left = code->annotation->functions.len - code->count;
    if (left)
        buffer_printf(&output->buffer, "\n... and %zu more function%s; %s 0 shows all\n", left,
                      number_plural(left), setting_name(SETTING_LIMIT));
}

void annotated_code_write_json(const struct annotated_code *code, struct output *output)
{
    const struct vector *vector = &code->aggregate->vector;
    union value total = vector_total(vector).value;
    struct json_writer json = {&output->buffer};
    json_begin_object(&json, NULL);
    json_put_text(&json, "metric", vector->metric);
    json_put_text(&json, "unit", vector->unit);
    json_put_value(&json, "total", total, vector->is_float);
    json_begin_array(&json, "functions");
    for (size_t i = 0; i < code->count; i++) {
        struct source_listing listing = listing_of(code, i, total);
        listing_put_json(&listing, &json);
        output_drain(output);
    }
    json_end_array(&json);
    json_end_object(&json);
}
