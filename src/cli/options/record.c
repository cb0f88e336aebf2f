#include "cli/options/record.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "record/clock.h"
#include "record/metrics/collector.h"

#define MIN_INTERVAL_NS (10 * MILLISECOND_NS)

#define FIELD(name) offsetof(struct record_options, name)

static struct error *add_events(const struct option_spec *spec, void *field, const char *text)
{
    return events_parse(str_of(text), field);
}

static struct error *set_frequency(const struct option_spec *spec, void *field, const char *text)
{
    if (strcmp(text, "max") != 0)
        return option_set_positive(spec, field, text);
    *(unsigned *)field = INT32_MAX;
    return NULL;
}

static struct error *set_nothing(const struct option_spec *spec, void *field, const char *text)
{
    return NULL;
}

static struct error *set_call_graph(const struct option_spec *spec, void *field, const char *text)
{
    struct record_options *options = field;
    struct str size_text = str_of(text);
    AUTO_FREE char *method = memory_printf("%.*s", (int)strcspn(text, ","), text);
    str_take_until(&size_text, ',');
    TRY(option_set_word(spec, &options->stack_method, method));
    int64_t size = 0;
    if (strchr(text, ',') &&
        (options->stack_method != STACKS_DWARF || !number_parse_int(size_text, &size) || size < 1 ||
         size > MAX_STACK_COPY))
        return error_new("'%s' is not dwarf,SIZE with a size from 1 to %d bytes", text,
                         MAX_STACK_COPY);
    options->stack_copy_size = ((unsigned)size + 7) / 8 * 8;
    return NULL;
}

static const char *collector_name(size_t row)
{
    return collectors[row] ? collectors[row]->name : NULL;
}

static struct error *add_collectors(const struct option_spec *spec, void *field, const char *text)
{
    return collectors_parse(str_of(text), field);
}

static struct error *set_interval(const struct option_spec *spec, void *field, const char *text)
{
    TRY(option_set_duration(spec, field, text));
    if (*(int64_t *)field < MIN_INTERVAL_NS)
        return error_new("'%s' is less than 10ms, in which the kernel counts", text);
    return NULL;
}

static void record_options_deinit(void *settings)
{
    VEC_FREE(&((struct record_options *)settings)->events);
}

static const struct option_spec record_options[] = {
    {"freq", "HZ", set_frequency, FIELD(frequency),
     "take HZ samples a second on each busy CPU (default 999), or max", .letter = 'F'},
    {"event", "EVENT,...", add_events, FIELD(events),
     "sample these instead of CPU time, such as page-faults or cycles:u", .letter = 'e'},
    {"call-graph", "METHOD", set_call_graph, 0,
     "how to find callers: auto (default), fp for frame pointers alone, or dwarf[,SIZE] to unwind "
     "SIZE bytes of stack",
     .words = (const char *const[]){"auto", "fp", "dwarf", NULL}},
    {"stacks", NULL, set_nothing, 0, "record whole stacks, as is done anyway", .letter = 'g'},
    {"wall", NULL, option_set_flag, FIELD(records_waiting), "also record where threads wait"},
    {"alloc", NULL, option_set_flag, FIELD(records_allocations),
     "also sample allocations, and follow them to their free"},
    {"locks", NULL, option_set_flag, FIELD(records_locks),
     "also record who waits for locks, and who holds them"},
    {"no-runtimes", NULL, option_set_flag, FIELD(omits_runtimes),
     "record only native frames, and not those of Python, Java, Node or .NET"},
    {"duration", "T", option_set_duration, FIELD(duration_ns),
     "stop after T, such as 10s, and end the command"},
    {"interval", "T", set_interval, FIELD(interval_ns), "take system metrics every T (default 1s)"},
    {"collect", "NAME,...", add_collectors, FIELD(collected),
     "use only these collectors, of:", .row_name = collector_name},
    {"skip", "NAME,...", add_collectors, FIELD(skipped), "leave these collectors out",
     .row_name = collector_name},
    {0},
};

const struct option_group record_option_group = {"Recording", record_options, NULL,
                                                 record_options_deinit};

static struct error *set_template(const struct option_spec *spec, void *field, const char *text)
{
    TRY(template_check(text));
    return option_set_text(spec, field, text);
}

#define PLAN(name) offsetof(struct experiment_plan, name)

static const struct option_spec repeat_options[] = {
    {"runs", "N", option_set_positive, PLAN(rounds), "record N runs of each command"},
    {"warmup", "N", option_set_count, PLAN(warmups), "first make N runs that don't count"},
    {"prepare", "COMMAND", option_set_text, PLAN(runner.prepare),
     "run this shell command before every run, unmeasured"},
    {"profiler", "TEMPLATE", set_template, PLAN(runner.profiler),
     "let another profiler record, such as 'austin -o {out} {cmd}'"},
    {0},
};

const struct option_group repeat_option_group = {"Runs", repeat_options};

static bool record_options_shape_stacks(const struct record_options *options)
{
    return options->frequency || options->events.len || options->stack_method ||
           options->records_waiting || options->records_allocations || options->records_locks;
}

bool record_options_are_default(const struct record_options *options)
{
    return !record_options_shape_stacks(options) && !options->duration_ns && !options->collected &&
           !options->skipped && !options->interval_ns && !options->omits_runtimes;
}

struct error *record_options_check(const struct record_options *options)
{
    collector_set chosen = record_options_choice(options);
    if (!chosen)
        return error_new("--skip leaves none of the collectors of --collect");
    if (!(chosen & COLLECT_STACKS) && record_options_shape_stacks(options))
        return error_new(
            "-F, -e, --call-graph, --wall, --alloc and --locks need the collector 'stacks', "
            "which %s leaves out",
            options->skipped & COLLECT_STACKS ? "--skip" : "--collect");
    return NULL;
}

struct error *profiler_options_check(const struct experiment_plan *plan,
                                     const struct record_options *options)
{
    if (plan->runner.profiler && (record_options_shape_stacks(options) || options->duration_ns))
        return error_new(
            "-F, -e, --call-graph, --wall, --alloc, --locks and --duration don't reach "
            "another profiler; put its own options in the template");
    if (plan->runner.profiler && !(record_options_choice(options) & COLLECT_STACKS))
        return error_new("--profiler is the collector 'stacks', which is left out");
    return NULL;
}

struct error *find_or_record_sources(struct invocation *invocation, const struct load_options *load,
                                     const struct record_options *record,
                                     struct source_list *sources)
{
    char **program = invocation->arguments.program;
    if (!program && !record_options_are_default(record))
        return error_new("options for recording need a command after '--'");
    if (!program)
        return find_sources(invocation, load, sources);
    if (!program[0] || invocation->arguments.inputs.len)
        return error_new("give either files or, after '--', a command to record");
    TRY(record_options_check(record));
    TRY(invocation_check_output(invocation, program));
    source_list_set_output(sources, invocation->common.output);
    struct record_request request = {.options = record,
                                     .program = program,
                                     .streams.output = STDERR_FILENO,
                                     .symbols = load->read.symbols};
    return source_list_record(sources, request, &invocation->context);
}

struct error *load_or_record_aggregate(struct invocation *invocation,
                                       const struct load_options *load,
                                       const struct record_options *record,
                                       struct aggregate *aggregate)
{
    CLEANUP(source_list_deinit) struct source_list sources = {0};
    if (!(record_options_choice(record) & COLLECT_STACKS))
        return error_new("this needs the collector 'stacks'");
    struct record_options options = *record;
    if (invocation->arguments.program)
        options.collected = COLLECT_STACKS; // the rest would never be seen
    sources.wants_sum = view_needs_only_sums(&load->view);
    TRY(find_or_record_sources(invocation, load, &options, &sources));
    return load_aggregate(&sources, load, aggregate, &invocation->context);
}
