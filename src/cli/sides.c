#include "cli/sides.h"

#include "compare/run_set.h"
#include "query/normalize.h"
#include "render/system/finding_text.h"
#include "system/findings.h"

#define FIELD(name) offsetof(struct naming_options, name)

static const struct option_spec naming_options[] = {
    {"exact-names", NULL, option_set_flag, FIELD(is_exact),
     "keep clone suffixes, hashes, addresses and thread numbers in names"},
    {"strip-hex", NULL, option_set_flag, FIELD(strips_hex),
     "replace every hexadecimal number in a name with 0x...", .letter = 's'},
    {0},
};

const struct option_group naming_option_group = {"Lining up two builds", naming_options};

struct error *sides_find(struct sides *sides, struct invocation *invocation,
                         const struct load_options *options)
{
    const struct arguments *arguments = &invocation->arguments;
    word_list words[] = {arguments->inputs, arguments->versus};
    if (!arguments->has_versus) {
        if (arguments->inputs.len == 1)
            return error_new("nothing to compare %s with; add --vs and the new runs",
                             source_of_path(arguments->inputs.items[0]).name);
        if (arguments->inputs.len != SIDE_COUNT)
            return error_new("two sides are needed, as in BASE... --vs NEW...");
        words[SIDE_BASE] = (word_list){arguments->inputs.items, 1};
        words[SIDE_NEW] = (word_list){arguments->inputs.items + 1, 1};
    }
    if (!words[SIDE_BASE].len || !words[SIDE_NEW].len)
        return error_new("the %s side is missing: name its files or folder %s --vs",
                         words[SIDE_BASE].len ? "new" : "base",
                         words[SIDE_BASE].len ? "after" : "before");

    size_t reading_input = 0;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        TRY(paths_expand(&sides->paths[side], &words[side], options->format,
                         &invocation->context.warnings));
        VEC_EACH (path, &sides->paths[side].list)
            reading_input += !strcmp(*path, "-");
    }
    if (reading_input > 1)
        return error_new("standard input ('-') can be read only once");
    return NULL;
}

void sides_deinit(struct sides *sides)
{
    paths_deinit(&sides->paths[SIDE_BASE]);
    paths_deinit(&sides->paths[SIDE_NEW]);
}

struct filling {
    struct vector_loader loader;
    struct run_set *set;
    enum side side;
    enum empty_runs allowed;
    bool keeps_names;
    bool has_noted_metric;
    struct report_input *report_inputs;
    struct conditions conditions;
};

static void filling_deinit(struct filling *filling)
{
    vector_loader_deinit(&filling->loader);
    conditions_deinit(&filling->conditions);
}

// Wall time and CPU time have one unit, but a difference between them says nothing.
static void note_other_metric(struct filling *filling, struct warnings *warnings)
{
    const struct vector *vector = &filling->loader.vector;
    const char *usual = filling->set->metric;
    if (filling->has_noted_metric || !vector->entries.len || !strcmp(vector->unit, UNIT_COUNT) ||
        str_equal(metric_common_name(str_of(vector->metric)), metric_common_name(str_of(usual))))
        return;
    filling->has_noted_metric = true;
    warnings_add(warnings, WARNING_NOTE, "measures %s, where the runs before it measure %s",
                 vector->metric, usual);
}

static struct error *add_run(void *arg, struct profile *profile, struct warnings *warnings)
{
    struct filling *filling = arg;
    struct vector_loader *loader = &filling->loader;
    struct run_summary summary = run_summarize(profile);
    conditions_add(&filling->conditions, filling->side, &profile->system);
    if (filling->report_inputs)
        TRY(report_input_add(&filling->report_inputs[filling->side], profile, warnings));
    if (!filling->keeps_names)
        profile_apply_aliases(profile);
    TRY(vector_loader_take(loader, profile, warnings));
    bool has_other_use = loader->options->accepts_system_alone && profile->system.was_recorded &&
                         !profile->samples.stacks.len;
    if (!loader->vector.entries.len && filling->allowed == EMPTY_RUNS_IF_TIMED && !has_other_use &&
        summary.resources[RESOURCE_WALL] == 0)
        return error_new("no samples are left: %s",
                         loader->why_empty ? loader->why_empty : "there are none");
    TRY(run_set_add(filling->set, filling->side, &loader->vector, summary));
    note_other_metric(filling, warnings);
    if (filling->report_inputs)
        report_input_take_system(&filling->report_inputs[filling->side], profile);
    return NULL;
}

static void warn_of_conditions(struct conditions *conditions, struct warnings *warnings)
{
    CLEANUP(findings_deinit) finding_list findings = {0};
    conditions_find(conditions, &findings);
    VEC_EACH (finding, &findings) {
        CLEANUP(buffer_deinit) struct buffer facts = {0};
        finding_print_facts(&facts, finding);
        warnings_add(warnings, WARNING_DOUBT,
                     "the machine differed between the sides, which can explain a change: %s; "
                     "'scorch system BASE --vs NEW' compares a run of each",
                     buffer_c_str(&facts));
    }
}

static void view_normalize(struct view *view, const struct naming_options *naming)
{
    view->noise = naming->strips_hex ? NOISE_OF_HEX : 0;
    if (naming->is_exact)
        return;
    view->merge_threads = true;
    if (view->by != BY_ADDRESS && !view->unknown_addresses)
        view->noise |= NOISE_OF_BUILDS;
    if (view->by == BY_FUNCTION && !view->source_lines)
        view->noise |= NOISE_OF_LINES;
}

struct error *sides_load(const struct sides *sides, struct invocation *invocation,
                         const struct load_options *options, const struct naming_options *naming,
                         enum empty_runs allowed, struct run_set *set,
                         struct report_input *report_inputs)
{
    if (options->view.is_chart)
        return error_new("a flame chart follows one run's clock, so it can't show two");
    struct load_options normalized = *options; // borrows the view's patterns
    view_normalize(&normalized.view, naming);
    normalized.accepts_wall_time_alone = allowed == EMPTY_RUNS_IF_TIMED;
    normalized.lists_stacks |= allowed == EMPTY_RUNS_IF_TIMED; // as a verdict does
    CLEANUP(str_list_deinit) str_list keys = {0};
    struct profile_needs needs =
        report_inputs ? report_input_needs(&options->view) : view_needs(&normalized.view, &keys);
    conditions_add_needs(&needs.system);

    CLEANUP(filling_deinit)
    struct filling filling = {{&normalized, &set->dict},
                              set,
                              .allowed = allowed,
                              .keeps_names = naming->is_exact,
                              .report_inputs = report_inputs};
    for (filling.side = SIDE_BASE; filling.side < SIDE_COUNT; filling.side++)
        TRY(load_profiles(invocation, &normalized, &sides->paths[filling.side], &needs, add_run,
                          &filling));
    if (!set->columns.len && allowed == EMPTY_RUNS_IF_FILTERED)
        return error_new("%s and the rest: no samples are left: %s",
                         paths_name(&sides->paths[SIDE_BASE], 0),
                         filling.loader.why_empty ? filling.loader.why_empty : "all values cancel");
    warn_of_conditions(&filling.conditions, &invocation->context.warnings);
    if (!naming->is_exact && !options->view.reverse)
        run_set_normalize(set, &invocation->context.warnings);
    return NULL;
}
