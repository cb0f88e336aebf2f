#include "render/text/annotation.h"

#include "base/number.h"
#include "base/setting.h"
#include "io/access.h"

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

static void explain(const struct shelved_source *source, const char *path,
                    struct warnings *warnings)
{
    const char *map = setting_name(SETTING_SOURCE_MAP);
    if (source->state == SOURCE_MISSING && *path == '<') // as in Python's "<frozen os>"
        return;
    if (source->state == SOURCE_MISSING)
        warnings_add(warnings, WARNING_NOTE, "can't find %s; say where it is with %s OLD=NEW", path,
                     map);
    else if (source->state == SOURCE_EDITED || source->state == SOURCE_EDITED_BELOW)
        warnings_add(
            warnings, WARNING_NOTE,
            "%s has changed since the program was built, so its text is left out; build and record "
            "again, or say where the old one is with %s OLD=NEW",
            path, map);
    else if (source->state == SOURCE_MIXED)
        warnings_add(warnings, WARNING_NOTE,
                     "the inputs have different versions of %s, so its text is left out; annotate "
                     "each by itself",
                     path);
    else if (source->state == SOURCE_WITHHELD)
        warnings_add(warnings, WARNING_NOTE,
                     "%s has none of the profile's functions, so its text is left out", path);
}

void annotated_code_read_files(const struct annotated_code *code, struct context *context)
{
    CLEANUP(intern_deinit) struct intern_table seen = {0};
    for (size_t i = 0; i < code->count; i++) {
        const struct annotated_function *function = &code->annotation->functions.items[i];
        struct str path = intern_get(&code->aggregate->dict.files, function->file);
        uint32_t last_line = VEC_LAST(&function->lines).line;
        if (!last_line || intern_find(&seen, path) != NO_ID)
            continue;
        const struct shelved_source *source = shelf_get(code->shelf, path);
        context->denied_access |= access_denied_by(&source->file.status);
        if (last_line <= source->file.lines.len)
            continue;
        intern_add(&seen, path);
        explain(source, path.ptr, &context->warnings);
    }
}

static struct source_listing listing_of(const struct annotated_code *code, size_t place,
                                        union value total)
{
    const struct annotated_function *function = &code->annotation->functions.items[place];
    const struct stack_dict *dict = &code->aggregate->dict;
    return (struct source_listing){
        dict, &code->aggregate->vector, function,
        &shelf_get(code->shelf, intern_get(&dict->files, function->file))->file, total};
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
