// scorch report: writes one HTML file that explains a run or a comparison.
#include "base/memory.h"
#include "cli/options/record.h"
#include "cli/options/verdict.h"

struct report_settings {
    struct report_options report;
    struct load_options load;
    struct compare_options compare;
    struct naming_options naming;
    struct record_options record;
};

static struct error *check_view(const struct view *view)
{
    if (view->by == BY_ADDRESS)
        return error_new("a report merges by function, line, file or module; "
                         "'scorch flame --by address' draws addresses");
    if (view->reverse || view->is_chart)
        return error_new("a report needs no %s: the page has that view itself",
                         view->reverse ? "--reverse" : "--flamechart");
    return NULL;
}

struct filling {
    struct report_input *report_input;
    char *why_empty; // of the first run that added nothing
};

static struct error *add_run(void *arg, struct profile *profile, struct warnings *warnings)
{
    struct filling *filling = arg;
    struct report_input *report_input = filling->report_input;
    TRY(report_input_add(report_input, profile, warnings));
    report_input_take_system(report_input, profile);
    bool had_samples = profile->samples.stacks.len || profile->samples.out_of_range;
    if (had_samples && !report_input->merger.profile.samples.stacks.len && !filling->why_empty)
        filling->why_empty = load_explain_emptiness(profile, report_input->view, NO_ID);
    return NULL;
}

static struct error *report_on_runs(const struct report_settings *settings,
                                    struct invocation *invocation)
{
    CLEANUP(inputs_deinit) struct inputs inputs = {0};
    TRY(inputs_find_or_record(&inputs, invocation, &settings->load, &settings->record));
    CLEANUP(report_file_deinit) struct report_file report = {&settings->report, &settings->load};
    report_file_start(&report, &inputs.paths, 1);

    struct profile_needs needs = report_input_needs(&settings->load.view);
    struct filling filling = {report.sides};
    struct error *err =
        load_profiles(invocation, &settings->load, &inputs.paths, &needs, add_run, &filling);
    AUTO_FREE char *why_empty = filling.why_empty;
    TRY(err);
    if (why_empty && !report.sides->merger.profile.samples.stacks.len)
        return load_nothing_left_error(&inputs.paths, why_empty);
    return report_file_write(&report, NULL, invocation);
}

// Recordings of the machine alone can only stand side by side.
static bool has_anything_to_test(const struct run_set *set)
{
    bool are_timed = true;
    VEC_EACH (profile, &set->runs)
        are_timed &= profile->summary.resources[RESOURCE_WALL] > 0;
    return are_timed || set->columns.len;
}

static struct error *report_on_sides(const struct report_settings *settings,
                                     struct invocation *invocation)
{
    if (invocation->arguments.program || !record_options_are_default(&settings->record))
        return error_new("--vs compares files; 'scorch ab -o report.html' records "
                         "two commands and compares them");
    CLEANUP(sides_deinit) struct sides sides = {0};
    TRY(sides_find(&sides, invocation, &settings->load));
    CLEANUP(report_file_deinit) struct report_file report = {&settings->report, &settings->load};
    report_file_start(&report, sides.paths, SIDE_COUNT);

    CLEANUP(run_set_deinit) struct run_set set = {0};
    run_set_init(&set);
    TRY(sides_load(&sides, invocation, &settings->load, &settings->naming, EMPTY_RUNS_IF_TIMED,
                   &set, report.sides));
    if (!has_anything_to_test(&set))
        return report_file_write(&report, NULL, invocation);
    CLEANUP(verdict_deinit) struct verdict verdict = {0};
    TRY(compare_runs(&set, &settings->compare, &verdict));
    return report_file_write(&report, &verdict, invocation);
}

static struct error *report_run(void *untyped, struct invocation *invocation)
{
    struct report_settings *settings = untyped;
    TRY(check_view(&settings->load.view));
    settings->load.accepts_wall_time_alone = settings->load.accepts_system_alone = true;
    return (invocation->arguments.has_versus ? report_on_sides : report_on_runs)(settings,
                                                                                 invocation);
}

#define FIELD(name) offsetof(struct report_settings, name)

const struct command command_report = {
    .name = "report",
    .summary = "write one HTML file that explains a run or a comparison",
    .usage = "[OPTION...] [FILE... [--vs FILE...] | -- COMMAND]",
    .description =
        "Writes a page with a flame graph, functions and their source, a heat map, a timeline and "
        "system metrics, as far as the inputs have them. It opens offline and loads nothing. With "
        "--vs, each file is one run, and the page also says which differences are real. On a "
        "terminal, it goes to report.html.",
    .examples = "scorch report -- ./server --requests 1000\n"
                "scorch report --no-source perf.data -o server.html\n"
                "scorch report --interleaved before/ --vs after/ -o changes.html\n",
    .forms = TAKES_VERSUS | TAKES_PROGRAM,
    .settings_size = sizeof(struct report_settings),
    .options = (const struct option_use[]){{&report_option_group, FIELD(report)},
                                           LOAD_OPTION_USES(FIELD(load)),
                                           {&test_option_group, FIELD(compare)},
                                           {&naming_option_group, FIELD(naming)},
                                           {&record_option_group, FIELD(record)},
                                           {0}},
    .run = report_run,
};
