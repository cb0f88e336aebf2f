#include "render/text/annotation.h"

#include "base/number.h"
#include "base/setting.h"
#include "io/access.h"
#include "render/source/write.h"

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

static void explain(enum source_state state, const char *path, struct warnings *warnings)
{
    const char *map = setting_name(SETTING_SOURCE_MAP);
    if (state == SOURCE_MISSING && *path == '<') // as in Python's "<frozen os>"
        return;
    if (state == SOURCE_MISSING)
        warnings_add(warnings, WARNING_NOTE, "can't find %s; say where it is with %s OLD=NEW", path,
                     map);
    else if (state == SOURCE_EDITED || state == SOURCE_EDITED_BELOW)
        warnings_add(
            warnings, WARNING_NOTE,
            "%s has changed since the program was built, so its text is left out; build and record "
            "again, or say where the old one is with %s OLD=NEW",
            path, map);
    else if (state == SOURCE_MIXED)
        warnings_add(warnings, WARNING_NOTE,
                     "the inputs have different versions of %s, so its text is left out; annotate "
                     "each by itself",
                     path);
    else if (state == SOURCE_WITHHELD)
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
        explain(source->state, path.ptr, &context->warnings);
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

static void print_left(size_t left, struct buffer *out)
{
    if (left)
        buffer_printf(out, "\n... and %zu more function%s; %s 0 shows all\n", left,
                      number_plural(left), setting_name(SETTING_LIMIT));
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
    print_left(code->annotation->functions.len - code->count, &output->buffer);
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

// Two sides.

void compared_code_init(struct compared_code *code, const struct function_pairs *pairs,
                        size_t count, struct context *context)
{
    *code = (struct compared_code){pairs};
    VEC_RESIZE(&code->diffs, count, 0);
    CLEANUP(intern_deinit) struct intern_table explained = {0};
    for (size_t i = 0; i < count; i++) {
        source_diff_make(&code->diffs.items[i], pairs, pairs->list.items[i], false);
        for (enum side side = SIDE_BASE; side < SIDE_COUNT && code->diffs.items[i].rows.len;
             side++) {
            const struct diff_side *own = &code->diffs.items[i].sides[side];
            if (!own->path.len)
                continue;
            const struct shelved_source *source =
                shelf_get(&pairs->verdict->set->lines[side].shelf, own->path);
            context->denied_access |= access_denied_by(&source->file.status);
            if (own->has_text || intern_find(&explained, own->path) != NO_ID)
                continue;
            intern_add(&explained, own->path);
            explain(source->state, own->path.ptr, &context->warnings);
        }
    }
}

void compared_code_deinit(struct compared_code *code)
{
    VEC_EACH (diff, &code->diffs)
        source_diff_deinit(diff);
    VEC_FREE(&code->diffs);
}

void compared_code_write_text(const struct compared_code *code, bool has_colour,
                              struct output *output)
{
    const struct verdict *verdict = code->pairs->verdict;
    struct design design = verdict->set->design;
    VEC_EACH (diff, &code->diffs) {
        source_diff_write(diff, verdict->set->unit, has_colour, output);
        buffer_add_char(&output->buffer, '\n');
        output_drain(output);
    }
    buffer_printf(&output->buffer,
                  "A line's cost includes what it calls, and is a mean per run (%zu base, %zu "
                  "new)%s.\n",
                  design.base_runs, design_side_runs(design, SIDE_NEW),
                  verdict->is_normalized      ? ", each scaled to one total"
                  : verdict->set->is_per_work ? ", for the same work"
                                              : "");
    print_left(code->pairs->list.len - code->diffs.len, &output->buffer);
}

void compared_code_write_json(const struct compared_code *code, struct output *output)
{
    const struct verdict *verdict = code->pairs->verdict;
    struct json_writer json = {&output->buffer};
    json_begin_object(&json, NULL);
    json_put_text(&json, "metric", verdict->set->metric);
    json_put_text(&json, "unit", verdict->set->unit);
    json_begin_object(&json, "total");
    json_put_float(&json, "base", verdict->total.before);
    json_put_float(&json, "new", verdict->total.after);
    json_end_object(&json);
    json_begin_array(&json, "functions");
    VEC_EACH (diff, &code->diffs) {
        source_diff_put_json(diff, &json);
        output_drain(output);
    }
    json_end_array(&json);
    json_end_object(&json);
}
