// scorch report: writes one HTML file that explains a profile or a comparison.

#include "cli/commands/comparison.h"
#include "cli/options/record.h"
#include "compare/measures.h"
#include "load/comparison.h"

struct report_settings {
    struct report_options report;
    struct load_options load;
    struct compare_options compare;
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

static struct error *report_on_runs(const struct report_settings *settings,
                                    struct invocation *invocation)
{
    CLEANUP(source_list_deinit) struct source_list sources = {0};
    TRY(find_or_record_sources(invocation, &settings->load, &settings->record, &sources));
    CLEANUP(report_inputs_deinit) struct report_inputs inputs = {0};
    TRY(load_report_inputs(&sources, &settings->load, &inputs, &invocation->context));
    return report_deliver(&inputs, NULL, &settings->report, &settings->load, invocation);
}

// Recordings of the machine alone can only stand side by side.
static bool has_anything_to_test(const struct run_set *set)
{
    bool are_measured = true;
    VEC_EACH (run, &set->runs)
        are_measured &= run->summary.resources[RESOURCE_WALL] > 0 || run->scores.list.len;
    return are_measured || set->columns.len;
}

static struct error *report_on_sides(const struct report_settings *settings,
                                     struct invocation *invocation)
{
    if (invocation->arguments.program || !record_options_are_default(&settings->record))
        return error_new("--vs compares files; 'scorch ab -o report.html' records "
                         "two commands and compares them");
    CLEANUP(sides_deinit) struct sides sides = {0};
    TRY(find_sides(invocation, &settings->load, &sides));
    CLEANUP(report_inputs_deinit) struct report_inputs inputs;
    report_inputs_init(&inputs, sides.sources, SIDE_COUNT, &settings->load);
    CLEANUP(comparison_deinit) struct comparison comparison = {0};
    TRY(comparison_load(sides.sources, &settings->load, &comparison.runs, &inputs, invocation));
    bool is_tested = has_anything_to_test(&comparison.runs.set);
    if (is_tested)
        TRY(comparison_test(&(struct comparison_plan){&settings->load, &settings->compare},
                            sides.sources, &comparison, &invocation->context));
    measures_mask_commands(&comparison.verdict);
    return report_deliver(&inputs, is_tested ? &comparison.verdict : NULL, &settings->report,
                          &settings->load, invocation);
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
    .usual_options = "title,no-source,wall,alloc,locks,normalize,metric,time,focus,output",
    .settings_size = sizeof(struct report_settings),
    .options = (const struct option_use[]){{&report_option_group, FIELD(report)},
                                           LOAD_OPTION_USES(FIELD(load)),
                                           {&test_option_group, FIELD(compare)},
                                           {&naming_option_group, FIELD(load)},
                                           {&record_option_group, FIELD(record)},
                                           {0}},
    .run = report_run,
};
