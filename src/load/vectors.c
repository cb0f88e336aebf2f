#include "load/vectors.h"

#include "base/setting.h"
#include "compare/line_split.h"
#include "load/screening.h"
#include "query/checkouts.h"
#include "query/normalize.h"
#include "query/project.h"
#include "query/select.h"

// Where a profile's samples go. All but the first two may be NULL.
struct destination {
    struct stack_dict *dict;
    struct vector *vector;
    struct aggregate *differential; // gets the earlier values of a differential profile
    struct inventory *inventory;
    struct contention *contention;
    struct line_split *lines;
};

// Returns whether it added a note.
static bool note_other_events(const struct profile *profile, const char *asked, uint32_t metric,
                              struct warnings *warnings)
{
    uint32_t chosen = profile->samples.default_metric;
    const struct metric *metrics = profile->samples.metrics.items;
    bool is_event = metrics[chosen].counter != NO_ID; // and not a sum, such as wall time
    if (!is_event || (asked ? strcmp(asked, METRIC_SAMPLES) != 0 : metric != chosen))
        return false;
    CLEANUP(buffer_deinit) struct buffer others = {0};
    for (uint32_t id = 0; id < profile->samples.metrics.len; id++) {
        uint32_t counter = metrics[id].counter;
        if (counter != NO_ID && counter != id && counter != metrics[chosen].counter)
            buffer_printf(&others, "%s%s", others.len ? ", " : "",
                          profile_string(profile, metrics[id].name).ptr);
    }
    if (others.len)
        warnings_add(warnings, WARNING_NOTE,
                     "using the event %s and leaving out %s; %s chooses another",
                     profile_string(profile, metrics[chosen].name).ptr, buffer_c_str(&others),
                     setting_name(SETTING_METRIC));
    return others.len;
}

// The one way from a profile to a vector. `arg` is a struct destination.
static struct error *add_to_vector(struct loader *loader, void *arg, struct profile *profile,
                                   struct warnings *warnings)
{
    const struct destination *to = arg;
    const struct load_options *options = loader->options;
    struct vector *vector = to->vector;
    bool is_first = !loader->vector_count++;
    uint32_t metric;
    TRY(profile_choose_metric(profile, options->metric, vector->metric ? vector : &loader->model,
                              &metric));
    if (!loader->has_noted_events && !to->inventory) // an inventory lists every event
        loader->has_noted_events = note_other_events(profile, options->metric, metric, warnings);
    if (options->inspect_first && is_first)
        options->inspect_first(profile, options, metric, warnings);

    CLEANUP(projection_deinit) struct projection by_line = {0};
    if (to->lines)
        TRY(line_split_project(to->lines, profile, &options->view, &by_line));
    CLEANUP(projection_deinit) struct projection projection = {0};
    TRY(project_profile_taking_stacks(profile, &options->view, to->dict, warnings, &projection));
    if (to->lines)
        line_split_add(to->lines, profile, metric, &by_line, &projection);
    uint32_t before = NO_ID;
    if (to->differential && !options->metric) {
        struct aggregate *sum = to->differential;
        before = profile->samples.before_metric;
        sum->has_before = before != NO_ID && (sum->has_before || is_first);
        if (sum->has_before)
            TRY(projection_add_to(&projection, profile, before, metric, &sum->before));
    }
    TRY(projection_add_to(&projection, profile, metric, before, vector));
    if (to->contention)
        contention_add(to->contention, profile, &projection, metric);
    if (!vector->entries.len)
        loader_note_dropped(loader, profile, projection.rows.len ? metric : NO_ID);
    else if (!loader->model.metric)
        vector_describe(&loader->model, str_of(vector->metric), str_of(vector->unit));
    return to->inventory ? inventory_add(to->inventory, profile, &projection) : NULL;
}

// Each profile becomes a vector of its own first, so that overflow and fractions are treated as in
// any other sum of vectors.
static struct error *add_to_sum(struct loader *loader, void *arg, struct profile *profile,
                                struct warnings *warnings)
{
    const struct destination *to = arg;
    CLEANUP(vector_deinit) struct vector vector = {0};
    TRY(add_to_vector(loader, &(struct destination){to->dict, &vector}, profile, warnings));
    return vector_plus(to->vector, &vector);
}

struct error *loader_sum(struct loader *loader, const struct source_list *sources,
                         struct stack_dict *dict, struct vector *sum)
{
    return loader_read(loader, sources, add_to_sum, &(struct destination){dict, sum});
}

bool view_needs_only_sums(const struct view *view)
{
    CLEANUP(str_list_deinit) str_list keys = {0};
    struct profile_needs needs = view_needs(view, &keys);
    VEC_EACH (key, &keys)
        if (!str_is(*key, LABEL_COMM) && !str_is(*key, "none"))
            return false;
    return !needs.events && !needs.time.is_set;
}

struct error *load_aggregate(const struct source_list *sources, const struct load_options *options,
                             struct aggregate *aggregate, struct context *context)
{
    stack_dict_init(&aggregate->dict);
    aggregate->vector.is_chart = aggregate->before.is_chart = options->view.is_chart;
    CLEANUP(loader_deinit) struct loader loader;
    loader_init(&loader, options, context);
    loader.avoids_zero_metric = true;
    struct destination to = {&aggregate->dict, &aggregate->vector, .differential = aggregate};
    to.contention = options->lists_contention ? &aggregate->contention : NULL;
    TRY(loader_read(&loader, sources, add_to_vector, &to));
    contention_sort(&aggregate->contention);
    return loader_check_samples_left(&loader);
}

void aggregate_deinit(struct aggregate *aggregate)
{
    stack_dict_deinit(&aggregate->dict);
    vector_deinit(&aggregate->vector);
    vector_deinit(&aggregate->before);
    contention_deinit(&aggregate->contention);
}

static struct error *add_to_survey(struct loader *loader, void *arg, struct profile *profile,
                                   struct warnings *warnings)
{
    struct survey *survey = arg;
    const struct system *system = &profile->system;
    survey->series_count += system->series.len;
    survey->tick_count += system->tick_count;
    survey->setting_count += system->settings.len;
    VEC_EACH (measure, &system->measures)
        intern_add(&survey->collectors, system_text(system, measure->collector));
    VEC_EACH (setting, &system->settings)
        intern_add(&survey->collectors, system_text(system, setting->collector));
    health_add(&survey->health, profile);
    survey->is_sampled |= profile_find_metadata(profile, STR(META_SAMPLES_LOST)) != NULL;
    if (!profile->samples.metrics.len)
        return inventory_add(&survey->inventory, profile, &(struct projection){0});
    struct destination to = {&survey->sum.dict, &survey->sum.vector,
                             .inventory = &survey->inventory};
    return add_to_vector(loader, &to, profile, warnings);
}

struct error *load_survey(const struct source_list *sources, const struct load_options *options,
                          struct survey *survey, struct context *context)
{
    stack_dict_init(&survey->sum.dict);
    CLEANUP(loader_deinit) struct loader loader;
    loader_init(&loader, options, context);
    loader.needs.events = view_drops_samples(&options->view); // to count those that are left
    loader.needs.system.parts = SYSTEM_SERIES | SYSTEM_SETTINGS;
    TRY(loader_read(&loader, sources, add_to_survey, survey));
    health_sort(&survey->health);
    return NULL;
}

void survey_deinit(struct survey *survey)
{
    aggregate_deinit(&survey->sum);
    inventory_deinit(&survey->inventory);
    health_deinit(&survey->health);
    intern_deinit(&survey->collectors);
}

// The aliases of each side's first run. Variants of an experiment with many have their own against
// its base, which has none. Names line up only if both sides use all of them.
struct side_aliases {
    bool is_known[SIDE_COUNT];
    uint64_t experiments[SIDE_COUNT];
    struct buffer texts[SIDE_COUNT];
    struct buffer joined; // for all runs of the experiment; empty if their own will do
    struct checkouts checkouts;
};

static void side_aliases_deinit(struct side_aliases *aliases)
{
    buffer_deinit(&aliases->texts[SIDE_BASE]);
    buffer_deinit(&aliases->texts[SIDE_NEW]);
    buffer_deinit(&aliases->joined);
    checkouts_deinit(&aliases->checkouts);
}

static void apply_aliases(struct side_aliases *aliases, enum side side, uint64_t experiment,
                          struct profile *profile)
{
    const struct metadata_entry *entry = profile_find_metadata(profile, STR(META_ALIASES));
    if (!aliases->is_known[side]) {
        aliases->is_known[side] = true;
        aliases->experiments[side] = experiment;
        buffer_add(&aliases->texts[side], entry ? profile_string(profile, entry->text) : STR(""));
    }
    if (aliases->joined.len && experiment == aliases->experiments[side])
        profile_set_text_metadata(profile, STR(META_ALIASES), buffer_str(&aliases->joined));
    profile_apply_aliases(profile);
}

// Returns whether the runs must be loaded again.
static bool join_aliases(struct side_aliases *aliases)
{
    struct str base = buffer_str(&aliases->texts[SIDE_BASE]);
    struct str changed = buffer_str(&aliases->texts[SIDE_NEW]);
    uint64_t experiment = aliases->experiments[SIDE_BASE];
    if (!experiment || experiment != aliases->experiments[SIDE_NEW] || str_equal(base, changed))
        return false;
    buffer_add(&aliases->joined, base);
    buffer_add(&aliases->joined, changed);
    return true;
}

struct run_loading {
    struct loaded_runs *runs;
    struct report_inputs *report;
    struct screening *screening; // to note the runs in; NULL when they are loaded again
    struct side_aliases *aliases;
    bool drops_kernel;
    enum side side;
    bool has_noted_metric;
    bool splits_repeats;
    struct health *health; // of this side; NULL if the loader is to warn of it, or nobody
};

// Wall time and CPU time have one unit, but a difference between them says nothing.
static void note_other_metric(struct run_loading *loading, const struct vector *vector,
                              struct warnings *warnings)
{
    const char *usual = loading->runs->set.metric;
    if (loading->has_noted_metric || !vector->entries.len || !strcmp(vector->unit, UNIT_COUNT) ||
        str_equal(metric_common_name(str_of(vector->metric)), metric_common_name(str_of(usual))))
        return;
    loading->has_noted_metric = true;
    warnings_add(warnings, WARNING_NOTE, "measures %s, where the runs before it measure %s",
                 vector->metric, usual);
}

// Checkouts are learned as the runs are first loaded, and lined up as they are loaded again.
static void line_up_names(struct run_loading *loading, const struct view *view, uint64_t experiment,
                          struct profile *profile)
{
    apply_aliases(loading->aliases, loading->side, experiment, profile);
    if (!loading->screening)
        checkouts_apply(&loading->aliases->checkouts, profile);
    else if (view->by == BY_LINE || view->by == BY_FILE || view->names == NAMES_FULL)
        checkouts_learn(&loading->aliases->checkouts, profile);
}

// Makes each repeat in a suite's results a run of its own.
static struct error *add_repeats(struct run_loading *loading, const struct profile *profile)
{
    struct run_set *set = &loading->runs->set;
    CLEANUP(scores_deinit) struct scores all = {0};
    profile_get_scores(profile, &all);
    size_t first = set->runs.len;
    VEC_EACH (score, &all.list)
        for (size_t i = 0; i < score->repeats.len; i++) {
            if (first + i == set->runs.len)
                TRY(run_set_add(set, loading->side, &(struct vector){0}, (struct run_summary){0}));
            scores_add(&set->runs.items[first + i].scores, score->kind, score->repeats.items[i]);
        }
    return first < set->runs.len ? NULL : error_new("its measures are damaged");
}

static struct error *add_run(struct loader *loader, void *arg, struct profile *profile,
                             struct warnings *warnings)
{
    struct run_loading *loading = arg;
    const struct load_options *options = loader->options;
    struct run_set *set = &loading->runs->set;
    struct report_input *report = loading->report ? &loading->report->sides[loading->side] : NULL;
    if (loading->health && !format_named(profile->format)->reports_health)
        health_add(loading->health, profile);
    if (loading->screening)
        screening_add(loading->screening, loading->side, profile);
    if (loading->drops_kernel)
        profile_drop_kernel_time(profile);
    struct run_summary summary = run_summarize(profile);
    // A test takes in every metric of allocations.
    loader->has_noted_events |=
        options->accepts_wall_time_alone && summary.heap_weights[HEAP_ALLOCATED] > 0;
    conditions_add(&loading->runs->conditions, loading->side, &profile->system);
    checkouts_drop_roots(profile);
    if (report)
        TRY(report_input_add(report, profile, warnings));
    struct line_split *lines = set->lines ? &set->lines[loading->side] : NULL;
    if (lines)
        line_split_note_sources(lines, profile);
    if (!options->naming.is_exact)
        line_up_names(loading, &options->view, summary.experiment, profile);

    CLEANUP(vector_deinit) struct vector vector = {0};
    bool had_samples = profile_had_samples(profile);
    struct destination to = {&set->dict, &vector, .lines = lines};
    if (had_samples)
        TRY(add_to_vector(loader, &to, profile, warnings));
    bool is_system_alone = options->accepts_system_alone && profile->system.was_recorded &&
                           !profile->samples.stacks.len;
    bool is_results =
        !had_samples && summary.resources[RESOURCE_WALL] == 0 && profile_has_scores(profile);
    if (is_results && loading->splits_repeats)
        return add_repeats(loading, profile);
    if (options->accepts_wall_time_alone && !vector.entries.len && !is_system_alone &&
        !is_results && summary.resources[RESOURCE_WALL] == 0)
        return error_as(ERROR_NO_SAMPLES, error_new("no samples are left: %s",
                                                    had_samples ? VEC_LAST(&loader->drop_reasons)
                                                                : "there are none"));
    TRY(run_set_add(set, loading->side, &vector, summary));
    profile_get_scores(profile, &VEC_LAST(&set->runs).scores);
    note_other_metric(loading, &vector, warnings);
    if (report)
        report_input_take_system(report, profile);
    return NULL;
}

struct side_healths {
    struct health of[SIDE_COUNT];
};

static void side_healths_deinit(struct side_healths *healths)
{
    health_deinit(&healths->of[SIDE_BASE]);
    health_deinit(&healths->of[SIDE_NEW]);
}

// Says which side each warning is of, or gives one for both if they are much alike.
static void warn_of_sides(struct side_healths *healths, struct warnings *warnings)
{
    static const double ALIKE = 0.1; // a difference of shares; a rule of thumb
    struct warnings own[SIDE_COUNT] = {0};
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        health_sort(&healths->of[side]);
        health_warn(&healths->of[side], &own[side]);
    }
    bool is_shared = own[SIDE_BASE].list.len && own[SIDE_NEW].list.len;
    for (enum problem problem = 0; problem < PROBLEM_COUNT; problem++)
        is_shared &= fabs(health_share(&healths->of[SIDE_BASE], problem) -
                          health_share(&healths->of[SIDE_NEW], problem)) < ALIKE;
    if (is_shared) {
        CLEANUP(warnings_deinit) struct warnings said = {0};
        warnings_drop_repeats(&own[SIDE_BASE], &said);
        warnings_drop_repeats(&own[SIDE_NEW], &said);
        is_shared = !own[SIDE_NEW].list.len;
    }
    const char *places[] = {is_shared ? "both sides" : "the base side", "the new side"};
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        VEC_EACH (warning, &own[side].list)
            warnings_add(warnings, warning->kind, "%s, on %s", warning->message, places[side]);
        warnings_deinit(&own[side]);
    }
}

static struct error *load_sides(const struct source_list sides[SIDE_COUNT],
                                const struct load_options *options, struct run_loading loading,
                                struct context *context)
{
    struct loaded_runs *runs = loading.runs;
    bool is_for_test = options->accepts_wall_time_alone;
    struct load_options normalized = *options; // borrows the view's patterns
    view_normalize(&normalized.view, &options->naming);
    normalized.lists_stacks |= is_for_test;
    CLEANUP(loader_deinit) struct loader loader;
    loader_init(&loader, &normalized, context);
    if (loading.report)
        loader.needs = report_input_needs(&options->view);
    conditions_add_needs(&loader.needs.system);

    // Repeats in one process agree better than processes do, so they stand in only for missing
    // files.
    enum { ENOUGH_FILES = 3 };
    loading.splits_repeats =
        MIN(sides[SIDE_BASE].list.len, sides[SIDE_NEW].list.len) < ENOUGH_FILES;
    run_set_init(&runs->set);
    bool is_shared = loading.report || options->shares_lines;
    if (is_shared || options->splits_lines) {
        loader.needs.lines = true;
        runs->set.lines = NEW(struct line_split, SIDE_COUNT);
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
            line_split_init(&runs->set.lines[side], &options->read.symbols,
                            is_shared ? FOR_OTHERS : FOR_THE_USER);
    }
    CLEANUP(side_healths_deinit) struct side_healths healths = {0};
    for (loading.side = SIDE_BASE; loading.side < SIDE_COUNT; loading.side++) {
        // The loader's own warning names a single file, but it knows nothing of sides.
        bool names_side = !options->shows_health && sides[loading.side].list.len > 1;
        loading.health = names_side ? &healths.of[loading.side] : NULL;
        normalized.shows_health = options->shows_health || names_side;
        TRY(loader_read(&loader, &sides[loading.side], add_run, &loading));
    }
    warn_of_sides(&healths, &context->warnings);
    if (!is_for_test && !runs->set.columns.len) {
        TRY(loader_check_samples_left(&loader));
        return error_new("%s and the rest: no samples are left: all values cancel",
                         loader.first_name);
    }
    if (!options->naming.is_exact && !options->view.reverse)
        run_set_normalize(&runs->set, &context->warnings);
    return NULL;
}

static struct error *load_again(const struct screening *screening, struct side_aliases *aliases,
                                const struct load_options *options, struct loaded_runs *runs,
                                struct report_inputs *report, struct context *context)
{
    warnings_deinit(&context->warnings);
    loaded_runs_deinit(runs);
    *runs = (struct loaded_runs){0};
    if (report) {
        report_inputs_deinit(report);
        report_inputs_init(report, screening->kept, SIDE_COUNT, options);
    }
    struct run_loading loading = {runs, report, NULL, aliases, screening->drops_kernel};
    return load_sides(screening->kept, options, loading, context);
}

struct error *load_runs(const struct source_list sides[SIDE_COUNT],
                        const struct load_options *options, struct loaded_runs *runs,
                        struct report_inputs *report, struct context *context)
{
    if (options->view.is_chart)
        return error_new("a flame chart follows one run's clock, so it can't show two");
    CLEANUP(screening_deinit) struct screening screening = {0};
    CLEANUP(context_deinit) struct context own = context_fork(context);
    CLEANUP(side_aliases_deinit) struct side_aliases aliases = {0};
    TRY(load_sides(sides, options, (struct run_loading){runs, report, &screening, &aliases}, &own));
    screening.joins_aliases = join_aliases(&aliases) || aliases.checkouts.twins.len;
    TRY(screening_decide(&screening, sides, options->accepts_wall_time_alone));
    if (screening.joins_aliases || screening.drops_runs || screening.drops_kernel)
        TRY(load_again(&screening, &aliases, options, runs, report, &own));
    screening_report(&screening, sides, &runs->set, &context->warnings);
    context_join(context, NULL, &own);
    return NULL;
}

void loaded_runs_deinit(struct loaded_runs *runs)
{
    run_set_deinit(&runs->set);
    conditions_deinit(&runs->conditions);
}
