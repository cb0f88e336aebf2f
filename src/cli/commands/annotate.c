// scorch annotate: shows functions' source with the cost of each line.

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "cli/load_vectors.h"
#include "render/text/listing.h"

enum { DEFAULT_LIMIT = 20 };

struct annotate_settings {
    struct load_options load;
    struct pattern *pattern;
    unsigned limit;
    bool wants_json;
};

typedef VEC(struct source_file) source_list;

static void sources_deinit(source_list *sources)
{
    VEC_EACH (source, sources)
        source_file_deinit(source);
    VEC_FREE(sources);
}

static struct error *take_pattern(struct annotate_settings *annotate, word_list *words)
{
    if (!words->len)
        return error_new("say which functions to annotate, such as "
                         "'scorch annotate ^main$ perf.data'");
    TRY(pattern_new(str_of(words->items[0]), &annotate->pattern));
    memmove(words->items, words->items + 1, --words->len * sizeof *words->items);
    return NULL;
}

static struct error *check_annotation(const struct annotation *annotation, struct pattern *pattern)
{
    if (!annotation->functions.len)
        return error_new("no function matches '%s'; 'scorch top' lists the names",
                         pattern_source(pattern));
    VEC_EACH (function, &annotation->functions)
        if (VEC_LAST(&function->lines).line)
            return NULL;
    return error_new("there are no line numbers for '%s'; build with -g, say where the debug files "
                     "are with --debug-dir, or use 'perf script -F +srcline'",
                     pattern_source(pattern));
}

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

// When the oldest input was last written; if none is a file, a time that never comes.
static time_t time_of_inputs(const struct path_list *paths)
{
    time_t oldest = LONG_MAX;
    VEC_EACH (path, &paths->list) {
        struct stat status;
        int failure = strcmp(*path, "-") ? stat(*path, &status) : fstat(STDIN_FILENO, &status);
        if (!failure && S_ISREG(status.st_mode))
            oldest = MIN(oldest, status.st_mtime);
    }
    return oldest;
}

// Reads each file once. `sources` is by file.
static void read_sources(const struct stack_dict *dict, const struct annotation *annotation,
                         size_t count, const struct symbol_options *options, time_t profiled_by,
                         source_list *sources, struct warnings *warnings)
{
    VEC_RESIZE(sources, intern_count(&dict->files), 0);
    CLEANUP(id_list_deinit) id_list last_lines = {0};
    VEC_RESIZE(&last_lines, sources->len, 0);
    for (size_t i = 0; i < count; i++) {
        const struct annotated_function *function = &annotation->functions.items[i];
        uint32_t *last_line = &last_lines.items[function->file];
        *last_line = MAX(*last_line, VEC_LAST(&function->lines).line);
    }
    for (uint32_t file = 1; file < sources->len; file++) {
        if (!last_lines.items[file])
            continue;
        struct str path = intern_get(&dict->files, file);
        struct source_file *source = &sources->items[file];
        if (!source_file_read(source, path, options))
            warnings_add(warnings, WARNING_NOTE,
                         "can't find %s; say where it is with --source-map OLD=NEW", path.ptr);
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

static void write_listings(const struct aggregate *aggregate, const struct annotation *annotation,
                           size_t count, const source_list *sources, bool wants_json,
                           struct output *output)
{
    const struct vector *vector = &aggregate->vector;
    union value whole = vector_total(vector).value;
    struct json_writer json = {&output->buffer};
    if (wants_json) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "metric", vector->metric);
        json_put_text(&json, "unit", vector->unit);
        json_put_value(&json, "total", whole, vector->is_float);
        json_begin_array(&json, "functions");
    }
    for (size_t i = 0; i < count; i++) {
        const struct annotated_function *function = &annotation->functions.items[i];
        struct source_listing listing = {&aggregate->dict, vector, function,
                                         &sources->items[function->file], whole};
        if (wants_json) {
            listing_put_json(&listing, &json);
        } else {
            buffer_add_text(&output->buffer, i ? "\n" : "");
            listing_write(&listing, output_use_colour(output), output);
        }
        output_drain(output);
    }
    size_t left = annotation->functions.len - count;
    if (wants_json) {
        json_end_array(&json);
        json_end_object(&json);
    } else if (left) {
        buffer_printf(&output->buffer, "\n... and %zu more function%s; --limit 0 shows all\n", left,
                      number_plural(left));
    }
}

static struct error *annotate_run(void *settings, struct invocation *invocation)
{
    struct annotate_settings *annotate = settings;
    TRY(take_pattern(annotate, &invocation->arguments.inputs));
    struct load_options *load = &annotate->load;
    if (load->view.by != BY_FUNCTION && load->view.by != BY_LINE)
        return error_new("annotate goes by function and line; 'scorch top --by %s' lists those",
                         merge_by_words[load->view.by]);
    load->view.by = BY_LINE;
    load->lists_stacks = true;
    CLEANUP(paths_deinit) struct path_list paths = {0};
    TRY(paths_expand(&paths, &invocation->arguments.inputs, load->format,
                     &invocation->context.warnings));
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {0};
    TRY(load_aggregate_from(invocation, load, &paths, &aggregate));
    CLEANUP(annotation_deinit) struct annotation annotation = {0};
    TRY(annotate_functions(&aggregate.dict, &aggregate.vector, annotate->pattern, &annotation));
    TRY(check_annotation(&annotation, annotate->pattern));

    size_t count = annotation.functions.len;
    if (annotate->limit)
        count = MIN(count, (size_t)annotate->limit);
    if (load->has_sort && load->view.sort != SORT_VALUE)
        qsort_r(annotation.functions.items, count, sizeof *annotation.functions.items,
                compare_functions, &(struct sorting){&aggregate.dict, load->view.sort});
    CLEANUP(sources_deinit) source_list sources = {0};
    read_sources(&aggregate.dict, &annotation, count, &load->read.symbols, time_of_inputs(&paths),
                 &sources, &invocation->context.warnings);
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    write_listings(&aggregate, &annotation, count, &sources, annotate->wants_json, &output);
    return output_commit(&output);
}

static void annotate_init(void *settings)
{
    ((struct annotate_settings *)settings)->limit = DEFAULT_LIMIT;
}

static void annotate_deinit(void *settings)
{
    pattern_free(((struct annotate_settings *)settings)->pattern);
}

#define FIELD(name) offsetof(struct annotate_settings, name)

static const struct option_spec annotate_options[] = {
    {"limit", "N", option_set_count, FIELD(limit),
     "show the N heaviest functions (default 20), or all for 0", .letter = 'n'},
    {"json", NULL, option_set_flag, FIELD(wants_json), "print one JSON object"},
    {0},
};

static const struct option_group annotate_group = {"Options", annotate_options, annotate_init,
                                                   annotate_deinit};

const struct command command_annotate = {
    .name = "annotate",
    .summary = "show functions' source with the cost of each line",
    .usage = "[OPTION...] RE [FILE...]",
    .description = "Prints the source of each function whose name matches RE, heaviest first. "
                   "Beside a line stands what it costs itself (self), and together with all that "
                   "it calls, inlined or not (total).",
    .examples = "scorch annotate '^parse$' perf.data\n"
                "scorch annotate --source-map /build/app=. Parser:: cpu.pprof\n",
    .settings_size = sizeof(struct annotate_settings),
    .options =
        (const struct option_use[]){{&annotate_group, 0}, STACKLESS_OPTION_USES(FIELD(load)), {0}},
    .run = annotate_run,
};
