// scorch annotate: shows functions' source with the cost of each line.

#include "cli/options/load.h"
#include "render/text/annotation.h"

enum { DEFAULT_LIMIT = 20 };

struct annotate_settings {
    struct load_options load;
    struct pattern *pattern;
    unsigned limit;
    bool wants_json;
};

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
    return error_new("there are no line numbers for '%s'; they need a format that keeps them, and "
                     "debug information in the program or under --debug-dir",
                     pattern_source(pattern));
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
    CLEANUP(source_list_deinit) struct source_list sources = {0};
    TRY(find_sources(invocation, load, &sources));
    CLEANUP(shelf_deinit) struct source_shelf shelf = {&load->read.symbols, FOR_THE_USER};
    load->shelf = &shelf;
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {0};
    TRY(load_aggregate(&sources, load, &aggregate, &invocation->context));
    CLEANUP(annotation_deinit) struct annotation annotation = {0};
    TRY(annotate_functions(&aggregate.dict, &aggregate.vector, annotate->pattern, &annotation));
    TRY(check_annotation(&annotation, annotate->pattern));

    size_t count = annotation.functions.len;
    if (annotate->limit)
        count = MIN(count, (size_t)annotate->limit);
    if (load->has_sort)
        annotation_sort(&annotation, count, &aggregate.dict, load->view.sort);
    struct annotated_code code = {&aggregate, &annotation, count, &shelf};
    annotated_code_read_files(&code, &invocation->context);

    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    if (annotate->wants_json)
        annotated_code_write_json(&code, &output);
    else
        annotated_code_write_text(&code, output_use_colour(&output), &output);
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
    .usual_options = "limit,json,metric,time,focus,source-map,output",
    .settings_size = sizeof(struct annotate_settings),
    .options =
        (const struct option_use[]){{&annotate_group, 0}, STACKLESS_OPTION_USES(FIELD(load)), {0}},
    .run = annotate_run,
};
