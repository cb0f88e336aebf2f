// scorch annotate: shows functions' source with the cost of each line.

#include "cli/commands/comparison.h"
#include "render/text/annotation.h"

enum { DEFAULT_LIMIT = 20 };

struct annotate_settings {
    struct load_options load;
    struct compare_options compare;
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

static struct error *no_match(struct pattern *pattern)
{
    return error_new("no function matches '%s'; 'scorch top' lists the names",
                     pattern_source(pattern));
}

static struct error *no_lines(struct pattern *pattern)
{
    return error_new("there are no line numbers for '%s'; they need a format that keeps them, and "
                     "debug information in the program or under --debug-dir",
                     pattern_source(pattern));
}

static struct error *check_annotation(const struct annotation *annotation, struct pattern *pattern)
{
    VEC_EACH (function, &annotation->functions)
        if (VEC_LAST(&function->lines).line)
            return NULL;
    return annotation->functions.len ? no_lines(pattern) : no_match(pattern);
}

static struct error *choose_pairs(struct function_pairs *pairs, struct pattern *pattern)
{
    bool has_any_line = pairs->list.len;
    TRY(function_pairs_filter(pairs, pattern));
    VEC_EACH (pair, &pairs->list)
        if (function_pair_has_lines(*pair))
            return NULL;
    return pairs->list.len || !has_any_line ? no_lines(pattern) : no_match(pattern);
}

static size_t count_shown(const struct annotate_settings *annotate, size_t count)
{
    return annotate->limit ? MIN(count, (size_t)annotate->limit) : count;
}

// The runs are compared as by `scorch compare`, so that the lines add up to its figures.
static struct error *annotate_sides(struct annotate_settings *annotate,
                                    struct invocation *invocation)
{
    struct load_options *load = &annotate->load;
    if (load->has_sort)
        return error_new("--sort is for one side; with --vs the largest change comes first");
    load->splits_lines = load->lists_stacks = true;
    CLEANUP(sides_deinit) struct sides sides = {0};
    TRY(find_sides(invocation, load, &sides));
    CLEANUP(loaded_runs_deinit) struct loaded_runs runs = {0};
    TRY(comparison_load(sides.sources, load, &runs, NULL, invocation));
    CLEANUP(verdict_deinit) struct verdict verdict = {0};
    TRY(compare_runs(&runs.set, &annotate->compare, &verdict));
    CLEANUP(function_pairs_deinit) struct function_pairs pairs = {0};
    TRY(function_pairs_init(&pairs, &verdict));
    TRY(choose_pairs(&pairs, annotate->pattern));
    CLEANUP(compared_code_deinit) struct compared_code code;
    compared_code_init(&code, &pairs, count_shown(annotate, pairs.list.len), &invocation->context);

    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    if (annotate->wants_json)
        compared_code_write_json(&code, &output);
    else
        compared_code_write_text(&code, output_use_colour(&output), &output);
    return output_commit(&output);
}

static struct error *annotate_run(void *settings, struct invocation *invocation)
{
    struct annotate_settings *annotate = settings;
    TRY(take_pattern(annotate, &invocation->arguments.inputs));
    struct load_options *load = &annotate->load;
    if (load->view.by != BY_FUNCTION && load->view.by != BY_LINE)
        return error_new("annotate goes by function and line; 'scorch top --by %s' lists those",
                         merge_by_words[load->view.by]);
    if (invocation->arguments.has_versus)
        return annotate_sides(annotate, invocation);
    if (annotate->compare.is_normalized || annotate->compare.is_interleaved)
        return error_new("--%s is for two sides; add --vs and the new runs",
                         annotate->compare.is_normalized ? "normalize" : "interleaved");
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

    size_t count = count_shown(annotate, annotation.functions.len);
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
    struct annotate_settings *annotate = settings;
    annotate->limit = DEFAULT_LIMIT;
    test_option_group.init(&annotate->compare);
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
    {"interleaved", NULL, option_set_flag, FIELD(compare.is_interleaved),
     "with --vs: the sides were recorded in turns, as for compare"},
    {"normalize", NULL, option_set_flag, FIELD(compare.is_normalized),
     "with --vs: compare shares of the total"},
    {0},
};

static const struct option_group annotate_group = {"Options", annotate_options, annotate_init,
                                                   annotate_deinit};

const struct command command_annotate = {
    .name = "annotate",
    .summary = "show functions' source with the cost of each line",
    .usage = "[OPTION...] RE [FILE... [--vs FILE...]]",
    .description =
        "Prints the source of each function whose name matches RE, heaviest first. "
        "Beside a line stands what it costs itself (self), and together with all that "
        "it calls, inlined or not (total). With --vs, each file is one run, and it prints a diff "
        "of the two sides' source with the mean cost of each line, the largest change first.",
    .examples = "scorch annotate '^parse$' perf.data\n"
                "scorch annotate --source-map /build/app=. Parser:: cpu.pprof\n"
                "scorch annotate '^parse$' runs/base --vs runs/new\n",
    .forms = TAKES_VERSUS,
    .usual_options = "limit,json,metric,time,focus,source-map,output",
    .settings_size = sizeof(struct annotate_settings),
    .options = (const struct option_use[]){{&annotate_group, 0},
                                           STACKLESS_OPTION_USES(FIELD(load)),
                                           {&naming_option_group, FIELD(load)},
                                           {0}},
    .run = annotate_run,
};
