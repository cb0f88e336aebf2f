// scorch record: samples a command, running processes or the machine into a .scorch file.

#include <unistd.h>

#include "base/number.h"
#include "cli/diagnostics.h"
#include "cli/options/record.h"
#include "cli/options/store.h"
#include "experiment/continuous.h"
#include "load/overwrite.h"
#include "record/recording_file.h"
#include "render/text/amount.h"

#define DEFAULT_PATH "profile.scorch"
#define DEFAULT_SPOOL_SIZE (UINT64_C(256) << 20)
#define SHORTEST_STRETCH_NS 100000000

struct record_settings {
    struct record_options options;
    struct experiment_plan plan;
    struct record_target target;
    struct symbol_options symbols;
    struct run_tags tags;
    int64_t every_ns;
    const char *spool;
    uint64_t spool_size;
};

static struct error *check_target(const struct record_target *target, char *const *program)
{
    if (target->pids.len && target->is_machine)
        return error_new("give either -p or -a, not both");
    if (program ? !program[0] : target_is_command(target))
        return error_new("nothing to record: give a command after '--', -p PID or -a");
    return NULL;
}

static void note_result(const struct record_request *request, const struct record_outcome *outcome,
                        struct warnings *warnings)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    bool has_stacks = record_options_choice(request->options) & COLLECT_STACKS;
    uint64_t count = has_stacks ? outcome->samples : outcome->ticks;
    amount_print_integer(&text, (int64_t)count, UNIT_COUNT);
    buffer_printf(&text, " %s%s in ", has_stacks ? "sample" : "tick", number_plural(count));
    amount_print_integer(&text, outcome->duration_ns, UNIT_NANOSECONDS);
    buffer_add_text(&text, ", ");
    amount_print_integer(&text, (int64_t)outcome->file_size, UNIT_BYTES);
    if (has_stacks && !count && !outcome->has_unsampled_time &&
        !request->options->records_waiting && !request->options->records_locks)
        buffer_add_text(&text, "; to see a program wait, add --wall");
    warnings_add(warnings, WARNING_NOTE, "wrote %s: %s",
                 path_is_standard_output(request->path) ? "the recording" : request->path,
                 buffer_c_str(&text));
}

static struct error *check_plan(const struct experiment_plan *plan,
                                const struct record_request *request)
{
    if (!plan->rounds)
        return error_new("--warmup, --prepare and --profiler need --runs N, which may "
                         "be 1");
    if (!plan->folder || path_is_standard_output(plan->folder))
        return error_new("--runs writes a file for each run; name a folder with -o");
    if (plan->runner.profiler && !target_is_command(&request->target))
        return error_new("--profiler records a command, and not -p or -a");
    if (!request->program && !request->options->duration_ns)
        return error_new("--runs needs a command or --duration to end each run");
    return profiler_options_check(plan, request->options);
}

// The first run that fails ends the experiment, and gives the exit status.
static struct error *record_runs(struct experiment_plan plan, const struct record_request *request,
                                 const struct run_tags *tags, struct invocation *invocation)
{
    plan.folder = invocation->common.output;
    TRY(check_plan(&plan, request));
    TRY(store_try_first(invocation, tags));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (request->program)
        shell_quote_words(&text, request->program);
    CLEANUP(experiment_close) struct experiment experiment = {0};
    TRY(experiment_open(&experiment, &plan, &invocation->context));
    TRY(experiment_add_variant(&experiment, NULL, buffer_c_str(&text), *request));
    TRY(invocation_report(invocation));

    struct error *err = experiment_run(&experiment);
    int status = experiment.runner.outcome.command.status;
    if (status && (error_is(err, ERROR_COMMAND_FAILED) || error_is(err, ERROR_CANNOT_START)))
        invocation->error_status = status;
    if (err && err->kind != ERROR_INTERRUPTED)
        return err;
    warnings_add(&invocation->context.warnings, WARNING_NOTE, "%swrote %u run%s to %s",
                 err ? "interrupted: " : "", experiment.rounds_done,
                 number_plural(experiment.rounds_done), plan.folder);
    error_free(err);
    invocation->exit_status = status;
    return store_experiment(invocation, &experiment, tags);
}

static void report_stretch(void *invocation, struct warnings *warnings, const struct error *err)
{
    diagnostics_print_warnings(warnings, ((struct invocation *)invocation)->common.is_quiet);
    warnings_deinit(warnings);
    if (err)
        diagnostics_print_error(err);
}

static struct error *record_stretches(const struct record_settings *settings,
                                      const struct record_request *request,
                                      struct invocation *invocation)
{
    if (invocation->common.output)
        return error_new("--every writes to the store, and not to -o");
    if (settings->every_ns < SHORTEST_STRETCH_NS)
        return error_new("--every must be at least 100ms");
    if (!(record_options_choice(request->options) & COLLECT_STACKS))
        return error_new(
            "--every needs the collector 'stacks', as a store keeps no system metrics");
    // A server may be away just now, but a file has no such excuse.
    const char *where = store_choose(invocation->store);
    CLEANUP(store_close) struct store *store = NULL;
    TRY(store_is_server(where) ? store_check(where) : store_open(where, STORE_CREATE, &store));
    store_close(&store);
    CLEANUP(spool_close) struct spool spool = {0};
    TRY(spool_open(&spool, where, settings->spool, settings->spool_size ?: DEFAULT_SPOOL_SIZE));
    if (!request->program && !request->options->duration_ns)
        request->announce(request->arg, "recording until Ctrl-C");

    struct continuous_plan plan = {settings->every_ns, &settings->tags, &spool, report_stretch,
                                   invocation};
    struct continuous_outcome outcome;
    struct error *err = continuous_record(&plan, *request, &outcome, &invocation->context);
    if (error_is(err, ERROR_CANNOT_START))
        invocation->error_status = outcome.status;
    TRY(err);
    if (outcome.runs || !outcome.has_failed)
        warnings_add(&invocation->context.warnings, WARNING_NOTE,
                     "recorded %" PRIu64 " run%s for %s", outcome.runs, number_plural(outcome.runs),
                     where);
    invocation->exit_status = outcome.has_failed ? EXIT_RECORDING_FAILED : outcome.status;
    return NULL;
}

static struct error *store_recording(const char *path, const struct run_tags *tags,
                                     struct invocation *invocation)
{
    TRY(invocation_report(invocation));
    CLEANUP(source_list_deinit) struct source_list sources = {0};
    source_list_add_path(&sources, path);
    CLEANUP(store_filler_deinit) struct store_filler filler = {0};
    return store_sources(invocation, &filler, &sources,
                         &(struct load_options){.shows_health = true}, tags);
}

static void announce(void *invocation, const char *news)
{
    CLEANUP(warnings_deinit) struct warnings notes = {0};
    warnings_add(&notes, WARNING_NOTE, "%s", news);
    diagnostics_print_warnings(&notes, ((struct invocation *)invocation)->common.is_quiet);
}

static struct error *record_run(void *untyped, struct invocation *invocation)
{
    const struct record_settings *settings = untyped;
    struct record_request request = {
        .options = &settings->options,
        .target = settings->target,
        .program = invocation->arguments.program,
        .path = invocation->common.output ? invocation->common.output : DEFAULT_PATH,
        .symbols = settings->symbols,
        .announce = announce,
        .arg = invocation,
    };
    TRY(record_options_check(request.options));
    if (!(record_options_choice(request.options) & COLLECT_STACKS) && !request.program &&
        !request.target.pids.len)
        request.target.is_machine = true;
    TRY(check_target(&request.target, request.program));
    const struct experiment_plan *plan = &settings->plan;
    bool repeats = plan->rounds || plan->warmups || plan->runner.prepare || plan->runner.profiler;
    if (settings->every_ns)
        return repeats ? error_new("give either --every or --runs and its options, not both")
                       : record_stretches(settings, &request, invocation);
    if (settings->spool || settings->spool_size)
        return error_new("--spool and --spool-size are for --every");
    if (repeats)
        return record_runs(*plan, &request, &settings->tags, invocation);
    bool stores = wants_to_store(invocation, &settings->tags);
    struct stat file;
    if (stores && (path_is_standard_output(request.path) ||
                   (stat(request.path, &file) == 0 && !S_ISREG(file.st_mode))))
        return error_new("a run is stored from its file, so -o must name one");
    TRY(store_try_first(invocation, &settings->tags));
    TRY(overwrite_check_recording(request.path, request.program));
    if (path_is_standard_output(request.path))
        request.streams.output = STDERR_FILENO;

    CLEANUP(signals_close) struct signals signals = {0};
    TRY(signals_open(&signals));
    struct record_outcome outcome;
    struct error *err = recorder_run(&request, &signals, &outcome, &invocation->context);
    if (error_is(err, ERROR_CANNOT_START))
        invocation->error_status = outcome.command.status;
    TRY(err);
    note_result(&request, &outcome, &invocation->context.warnings);
    invocation->exit_status = outcome.command.status;
    signals_close(&signals);
    return stores ? store_recording(request.path, &settings->tags, invocation) : NULL;
}

static struct error *add_pids(const struct option_spec *spec, void *field, const char *text)
{
    struct str rest = str_of(text);
    do {
        int64_t pid;
        if (!number_parse_int(str_take_until(&rest, ','), &pid) || pid < 1 || pid > INT32_MAX)
            return error_new("'%s' is not a list of process ids, such as 4101,4177", text);
        VEC_PUSH((id_list *)field, (uint32_t)pid);
    } while (rest.len);
    return NULL;
}

static void record_deinit(void *untyped)
{
    struct record_settings *settings = untyped;
    VEC_FREE(&settings->target.pids);
    VEC_FREE(&settings->symbols.debug_dirs);
}

#define FIELD(name) offsetof(struct record_settings, name)

static const struct option_spec own_options[] = {
    {"pid", "PID,...", add_pids, FIELD(target.pids),
     "record these running processes, and what they start from now on", .letter = 'p'},
    {"all-cpus", NULL, option_set_flag, FIELD(target.is_machine), "record the whole machine",
     .letter = 'a'},
    {"debug-dir", "DIR", option_add_debug_dir, FIELD(symbols),
     "look for debug files in DIR too, by build id or by name"},
    {"debuginfod", NULL, option_use_debuginfod, FIELD(symbols),
     "download missing debug files from the servers in DEBUGINFOD_URLS"},
    {"no-source", NULL, option_set_flag, FIELD(options.omits_source),
     "keep no source code in the recording"},
    {0},
};

static const struct option_group own_group = {"Options", own_options, NULL, record_deinit};

static const struct option_spec stretch_options[] = {
    {"every", "TIME", option_set_duration, FIELD(every_ns),
     "record on and on, and store a run for each stretch of TIME"},
    {"spool", "DIR", option_set_path, FIELD(spool),
     "where those runs wait while the store is away (default: ~/.local/state/scorch)"},
    {"spool-size", "SIZE", option_set_size, FIELD(spool_size),
     "beyond which the oldest of them are dropped (default 256M)"},
    {0},
};

static const struct option_group stretch_group = {"Adding the runs to a store", stretch_options};

const struct command command_record = {
    .name = "record",
    .summary = "record a command, running processes or the machine",
    .usage = "[OPTION...] -- COMMAND [ARGUMENT...]",
    .description =
        "Samples the stacks of a command, with all its threads and children, into " DEFAULT_PATH
        " or the file that -o names, beside metrics of the machine for 'scorch system'. The file "
        "is written as the command runs, holds every name, and "
        "an earlier one is kept as FILE.old. With -p or -a, a command only says how long to "
        "record. The exit status is the command's, or 125 if recording fails.",
    .examples = "scorch record -- ./server --port 8080\n"
                "scorch record --wall -p 4101 --duration 10s -o stall.scorch\n"
                "scorch record --runs 10 -o before -- ./program\n"
                "scorch record -e page-faults -- make -j8\n"
                "scorch record --skip stacks --interval 200ms --duration 1m\n",
    .forms = TAKES_PROGRAM | TAKES_ONLY_PROGRAM,
    .error_status = EXIT_RECORDING_FAILED,
    .settings_size = sizeof(struct record_settings),
    .options = (const struct option_use[]){{&own_group, 0},
                                           {&record_option_group, FIELD(options)},
                                           {&repeat_option_group, FIELD(plan)},
                                           {&stretch_group, 0},
                                           {&store_option_group},
                                           {&tag_option_group, FIELD(tags)},
                                           {0}},
    .run = record_run,
};
