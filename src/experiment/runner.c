#include "experiment/runner.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/setting.h"
#include "experiment/sweep_point.h"
#include "io/file.h"
#include "io/temp_dir.h"
#include "load/sources.h"
#include "record/clock.h"
#include "record/process/shell.h"
#include "record/recording_file.h"
#include "text/secrets.h"

enum { MAX_OUTPUT_SHOWN = 8 << 10, MAX_ATTEMPTS = 3 };

struct error *runner_open(struct runner *runner, const struct runner_options *options,
                          struct context *context)
{
    *runner = (struct runner){.options = options, .context = context};
    TRY(signals_open(&runner->signals));
    TRY(temp_dir_new(&runner->temp_dir));
    if (!options->captures_output)
        return NULL;
    AUTO_FREE char *path = memory_printf("%s/output", runner->temp_dir);
    int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int output = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    runner->streams = (struct child_streams){MAX(input, 0), MAX(output, 0), MAX(output, 0)};
    if (input < 0 || output < 0)
        return error_from_errno("%s: can't open", input < 0 ? "/dev/null" : path);
    return NULL;
}

void runner_close(struct runner *runner)
{
    if (runner->streams.input)
        close(runner->streams.input);
    if (runner->streams.errors)
        close(runner->streams.errors);
    expected_scores_deinit(&runner->expected);
    recorder_reserve_deinit(&runner->reserve);
    temp_dir_free(&runner->temp_dir);
    signals_close(&runner->signals);
}

bool output_read_end(int fd, struct buffer *output)
{
    struct stat status;
    if (!fd || fstat(fd, &status))
        return false;
    char bytes[MAX_OUTPUT_SHOWN];
    off_t skipped = MAX(status.st_size - MAX_OUTPUT_SHOWN, 0);
    ssize_t count = pread(fd, bytes, sizeof bytes, skipped);
    buffer_add(output, (struct str){bytes, (size_t)MAX(count, 0)});
    return skipped > 0;
}

bool runner_read_output(const struct runner *runner, struct buffer *output)
{
    const struct runner_options *options = runner->options;
    bool is_cut = output_read_end(runner->streams.errors, output);
    const char *helpers[] = {options->prepare, options->profiler, options->server.load,
                             options->server.ready};
    for (size_t variant = 0; options->lineup && variant < options->lineup->count; variant++) {
        secrets_mask_echoes(output, options->lineup->texts[variant]);
        for (size_t i = 0; i < COUNT_OF(helpers); i++) {
            AUTO_FREE char *helper = lineup_fill(options->lineup, variant, helpers[i]);
            secrets_mask_echoes(output, helper);
        }
    }
    return is_cut;
}

struct error *runner_check_signals(struct runner *runner)
{
    return signals_have_come(&runner->signals)
               ? error_as(ERROR_INTERRUPTED, error_new("interrupted"))
               : NULL;
}

struct error *command_failure(const char *name, const struct child_exit *end)
{
    if (!end->status)
        return NULL;
    return error_as(ERROR_COMMAND_FAILED,
                    end->signal ? error_new("%s was ended by signal %d (%s)", name, end->signal,
                                            strsignal(end->signal))
                                : error_new("%s failed with status %d", name, end->status));
}

struct error *runner_record_patiently(struct runner *runner, struct record_request request,
                                      const char *name, struct context *context)
{
    struct record_options options = *request.options;
    int64_t patience_ns = options.duration_ns ? 0 : runner->options->patience_ns;
    options.duration_ns = options.duration_ns ?: patience_ns;
    request.options = &options;
    TRY(recorder_run(&request, &runner->signals, &runner->outcome, context));
    if (!patience_ns || !runner->outcome.ran_out_of_time)
        return NULL;
    return error_as(ERROR_COMMAND_FAILED, error_new("%s seems to hang, and was ended after %.0f s",
                                                    name, (double)patience_ns / SECOND_NS));
}

// `name` is what an error calls the command.
static struct error *run(struct runner *runner, struct record_request request, const char *name,
                         struct context *context)
{
    TRY(runner_check_signals(runner));
    request.streams = runner->streams;
    if (request.streams.errors && ftruncate(request.streams.errors, 0) < 0)
        return error_from_errno("%s: can't write", runner->temp_dir);
    TRY(runner_record_patiently(runner, request, name, context));
    TRY(runner_check_signals(runner));
    return command_failure(name, &runner->outcome.command);
}

// Reads the file `out`, or else the only profile in `folder`, because some profilers add an
// extension to the name that they are given.
static struct error *read_profile(const struct runner *runner, const struct record_request *request,
                                  const char *folder, const char *out, struct profile *profile,
                                  struct context *context)
{
    const struct format *format = runner->options->format;
    CLEANUP(source_list_deinit) struct source_list files = {0};
    struct stat status;
    if (stat(out, &status) == 0)
        source_list_add_path(&files, out);
    else
        error_free(source_list_find(&files, &folder, 1, format, &context->warnings));
    if (files.list.len != 1 || stat(files.list.items[0]->path, &status) < 0)
        return error_new("the profiler wrote no profile to {out}");
    if (!status.st_size)
        return NULL;
    struct read_options read = {.symbols = request->symbols};
    return error_at("the profiler's file",
                    format_read(files.list.items[0], format, &read, profile, context));
}

// The profiler's file is read at once, so that a wrong file costs only one run, and so that names
// are found before the next preparation rebuilds anything. A profiler that fails before it has
// taken a sample gives ERROR_NO_SAMPLES.
static struct error *run_profiler(struct runner *runner, struct record_request request,
                                  const char *text, struct context *context)
{
    CLEANUP(temp_dir_free) char *folder = NULL;
    TRY(temp_dir_new(&folder));
    AUTO_FREE char *out = memory_printf("%s/profile", folder);
    CLEANUP(buffer_deinit) struct buffer line = {0};
    template_fill(runner->options->profiler, out, text, &line);

    CLEANUP(system_deinit) struct system system = {0};
    request.system = &system;
    struct record_request timed = request;
    CLEANUP(shell_call_deinit) struct shell_call shell;
    shell_call_init(&shell, buffer_c_str(&line));
    timed.program = shell.words;
    timed.path = NULL;
    AUTO_FREE char *shown = secrets_masked(text);
    AUTO_FREE char *name = memory_printf("the profiler, running '%s',", shown);
    struct error *failure = run(runner, timed, name, context);
    if (failure && failure->kind != ERROR_COMMAND_FAILED)
        return failure;

    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile, &PROFILE_NEEDS_EVERYTHING);
    struct error *err = read_profile(runner, &request, folder, out, &profile, context);
    if (failure) {
        error_free(err);
        return profile.samples.stacks.len ? failure : error_as(ERROR_NO_SAMPLES, failure);
    }
    TRY(error_as(ERROR_COMMAND_FAILED, err));
    return recording_adopt(&request, &profile, &runner->outcome.command);
}

// A shell wouldn't have minded, so the user may be surprised.
static struct error *explain_pipeline(struct error *err, const char *text)
{
    CLEANUP(shell_command_deinit) struct shell_command command = {0};
    shell_command_parse(&command, text);
    if (!error_is(err, ERROR_COMMAND_FAILED) || !command.has_pipeline)
        return err;
    struct error *told = error_new("%s; every command of a pipeline counts, so write one that may "
                                   "fail as '{ COMMAND || true; }'",
                                   err->message);
    error_free(err);
    return error_as(ERROR_COMMAND_FAILED, told);
}

static struct error *prepare(struct runner *runner, size_t variant)
{
    AUTO_FREE char *text = lineup_fill(runner->options->lineup, variant, runner->options->prepare);
    if (!text)
        return NULL;
    AUTO_FREE char *shown = secrets_masked(text);
    AUTO_FREE char *name = memory_printf("%s: '%s'", setting_name(SETTING_PREPARE), shown);
    CLEANUP(shell_call_deinit) struct shell_call shell;
    shell_call_init(&shell, text);
    struct record_request unmeasured = {.options = &(struct record_options){0},
                                        .follow_ns = FOLLOW_NOTHING,
                                        .program = shell.words};
    return explain_pipeline(run(runner, unmeasured, name, runner->context), text);
}

// Most runs give the same warnings, which are worth hearing once.
static void add_new_warnings(struct warnings *known, const struct warnings *latest)
{
    VEC_EACH (warning, &latest->list) {
        bool is_new = true;
        VEC_EACH (earlier, &known->list)
            is_new &= strcmp(earlier->message, warning->message) != 0;
        if (is_new)
            warnings_add(known, warning->kind, "%s", warning->message);
    }
}

// Some profilers end with 0 whatever the command did, and a command that fails at once would then
// pass for a fast one. So the warm-up runs without the profiler.
static struct error *run_alone(struct runner *runner, struct record_request request,
                               const char *text, const char *name, struct context *context)
{
    CLEANUP(shell_call_deinit) struct shell_call shell;
    shell_call_init(&shell, text);
    request.program = shell.words;
    request.path = NULL;
    AUTO_FREE char *told = memory_printf("%s, warming up without the profiler,", name);
    return run(runner, request, told, context);
}

// Work that goes on after the command has ended is missing from the run's time, and slows the next
// run. A helper may start and fall idle, though: in a warm-up at any cost, and otherwise within
// about the time that an interpreter takes to start. Work below 5% of the run is let pass too.
static struct error *check_leftovers(const struct record_outcome *outcome, bool is_warmup,
                                     const char *name)
{
    enum { HELPER_START_NS = 100 * MILLISECOND_NS, NEGLIGIBLE_PART = 20 };
    const struct leftovers *left = &outcome->leftovers;
    bool is_helper = is_warmup || (*left->remaining_names && left->cpu_ns < HELPER_START_NS);
    bool is_negligible = left->cpu_ns < outcome->command.wall_ns / NEGLIGIBLE_PART;
    if (!*left->busy_names || (!left->are_still_busy && (is_helper || is_negligible)))
        return NULL;
    return error_new("%s ended while %s was still running in the background, so its time says "
                     "nothing of that work; make it wait, as with 'wait' after '&'",
                     name, left->busy_names);
}

// Has a run state its variant's place in a sweep.
struct sweep_note {
    const struct lineup *lineup;
    size_t variant;
    struct profile_finisher next;
};

static void note_sweep(void *arg, struct profile *profile)
{
    const struct sweep_note *note = arg;
    CLEANUP(sweep_points_deinit) struct sweep_points points = {0};
    sweep_points_find(&points, note->lineup);
    if (points.count)
        sweep_point_store(&points.items[note->variant], profile);
    if (note->next.call)
        note->next.call(note->next.arg, profile);
}

static struct error *attempt(struct runner *runner, struct record_request request, const char *text)
{
    const struct lineup *lineup = runner->options->lineup;
    const struct workplace *place = lineup ? lineup->workplaces[request.place.variant - 1] : NULL;
    AUTO_FREE char *absolute = place && request.path ? path_made_absolute(request.path) : NULL;
    request.path = absolute ?: request.path;
    request.reserve = &runner->reserve;
    CLEANUP(visit_end) struct visit visit = {0};
    TRY(visit_begin(&visit, place ? place->folder : NULL));
    if (!runner->options->server.load)
        TRY(prepare(runner, request.place.variant - 1));
    // A warm-up is recorded too, which brings the files with its symbols into the page cache.
    bool is_warmup = !request.path;
    AUTO_FREE char *discarded = memory_printf("%s/warm-up", runner->temp_dir);
    if (is_warmup)
        request.path = discarded;
    CLEANUP(shell_call_deinit) struct shell_call wary = {0};
    if (is_warmup && request.described) { // which it is if a shell runs it
        shell_call_init_wary(&wary, text);
        request.program = wary.words;
    }
    AUTO_FREE char *shown = secrets_masked(text);
    AUTO_FREE char *name = memory_printf("'%s'", shown);
    CLEANUP(context_deinit) struct context context = context_fork(runner->context);
    context.threads = 1;
    CLEANUP(run_output_deinit)
    struct run_output output = {runner->streams.errors, &runner->options->measures};
    run_output_attach(&output, &request);
    CLEANUP(workplace_watch_deinit) struct workplace_watch watch = {place};
    workplace_watch_attach(&watch, &request);
    struct sweep_note note = {lineup, request.place.variant - 1, request.finisher};
    request.finisher = (struct profile_finisher){note_sweep, &note};
    const char *profiler = runner->options->profiler;
    struct error *err;
    if (runner->options->server.load)
        err = server_record(runner, request, name, &context);
    else if (!profiler)
        err = explain_pipeline(run(runner, request, name, &context), text);
    else if (is_warmup && template_runs_program(profiler, text))
        err = run_alone(runner, request, text, name, &context);
    else
        err = run_profiler(runner, request, text, &context);
    if (!err)
        err = check_leftovers(&runner->outcome, is_warmup, name)
                  ?: workplace_watch_check(&watch, name);
    if (!err)
        err = run_output_check(&output, &runner->expected, request.place.variant, name);
    if (err || is_warmup)
        unlink(request.path);
    else
        add_new_warnings(&runner->context->warnings, &context.warnings);
    return err;
}

// On a busy machine, Austin now and then gives up on a process before that has become Python. So a
// profiler that fails without a sample gets more attempts.
struct error *runner_record(struct runner *runner, struct record_request request, const char *text)
{
    for (int count = 1;; count++) {
        struct error *err = attempt(runner, request, text);
        if (!error_is(err, ERROR_NO_SAMPLES))
            return err;
        if (count == MAX_ATTEMPTS)
            return error_as(ERROR_COMMAND_FAILED, err);
        warnings_add(&runner->context->warnings, WARNING_DOUBT,
                     "%s before it took a sample, so that run was repeated", err->message);
        error_free(err);
    }
}
