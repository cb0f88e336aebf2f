#include "cli/runner.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/diagnostics.h"
#include "io/temp_dir.h"
#include "record/process/shell.h"
#include "record/recording_file.h"

enum { MAX_OUTPUT_SHOWN = 8 << 10, MAX_ATTEMPTS = 3 };

static struct error *set_template(const struct option_spec *spec, void *field, const char *text)
{
    TRY(template_check(text));
    return option_set_text(spec, field, text);
}

#define FIELD(name) offsetof(struct repeat_options, name)

static const struct option_spec repeat_options[] = {
    {"runs", "N", option_set_positive, FIELD(runs), "record N runs of each command"},
    {"warmup", "N", option_set_count, FIELD(warmups), "first make N runs that don't count"},
    {"prepare", "COMMAND", option_set_text, FIELD(prepare),
     "run this shell command before every run, unmeasured"},
    {"profiler", "TEMPLATE", set_template, FIELD(profiler),
     "let another profiler record, such as 'austin -o {out} {cmd}'"},
    {0},
};

const struct option_group repeat_option_group = {"Runs", repeat_options};

struct error *runner_open(struct runner *runner, const struct record_options *options)
{
    if (runner->options->profiler && (record_options_shape_stacks(options) || options->duration_ns))
        return error_new("-F, -e, --call-graph, --wall and --duration don't reach "
                         "another profiler; put its own options in the template");
    if (runner->options->profiler && !(record_options_choice(options) & COLLECT_STACKS))
        return error_new("--profiler is the collector 'stacks', which is left out");
    TRY(signals_open(&runner->signals));
    return temp_dir_new(&runner->scratch);
}

struct error *runner_hide_output(struct runner *runner)
{
    AUTO_FREE char *path = memory_printf("%s/output", runner->scratch);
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
    temp_dir_free(&runner->scratch);
    signals_close(&runner->signals);
}

bool runner_is_interrupted(struct runner *runner)
{
    return signals_have_come(&runner->signals);
}

void runner_show_failure(const struct runner *runner)
{
    struct stat status;
    if (!runner->has_failed || !runner->streams.errors || fstat(runner->streams.errors, &status))
        return;
    char bytes[MAX_OUTPUT_SHOWN];
    off_t skipped = MAX(status.st_size - MAX_OUTPUT_SHOWN, 0);
    ssize_t count = pread(runner->streams.errors, bytes, sizeof bytes, skipped);
    diagnostics_quote_output((struct str){bytes, (size_t)MAX(count, 0)}, skipped > 0);
}

// `name` says what it is, if it fails.
static struct error *run(struct runner *runner, struct record_request request, const char *name,
                         struct warnings *warnings)
{
    if (runner_is_interrupted(runner))
        return NULL;
    request.streams = runner->streams;
    if (request.streams.errors && ftruncate(request.streams.errors, 0) < 0)
        return error_from_errno("%s: can't write", runner->scratch);
    CLEANUP(context_deinit) struct context context = context_fork(&runner->invocation->context);
    struct error *err = recorder_run(&request, &runner->signals, &runner->outcome, &context);
    warnings_move(warnings, NULL, &context.warnings);
    TRY(err);
    const struct child_exit *exit_info = &runner->outcome.command;
    runner->has_failed = exit_info->status && !runner_is_interrupted(runner);
    if (!runner->has_failed)
        return NULL;
    if (exit_info->signal)
        return error_new("%s was ended by signal %d (%s)", name, exit_info->signal,
                         strsignal(exit_info->signal));
    return error_new("%s failed with status %d", name, exit_info->status);
}

static struct error *run_in_shell(struct runner *runner, struct record_request request,
                                  const char *line, const char *name, struct warnings *warnings)
{
    request.program = (char *[]){SHELL_RUNNING(line)};
    return run(runner, request, name, warnings);
}

// Some profilers add an ending to the name that they are given.
static struct error *read_profile(const struct runner *runner, const struct subject *subject,
                                  const char *folder, const char *out, struct profile *profile,
                                  struct warnings *warnings)
{
    CLEANUP(paths_deinit) struct path_list files = {0};
    struct stat status;
    if (stat(out, &status) < 0) {
        error_free(paths_expand(&files, &(word_list){&folder, 1}, runner->format, warnings));
        if (files.list.len != 1 || stat(files.list.items[0], &status) < 0)
            return error_new("the profiler wrote no profile to {out}");
        out = files.list.items[0];
    }
    if (!status.st_size)
        return NULL;
    struct read_options read = {.symbols = subject->request.symbols};
    struct source source = source_of_path(out);
    struct context context = context_fork(&runner->invocation->context);
    struct error *err = format_read(&source, runner->format, &read, profile, &context);
    warnings_move(warnings, NULL, &context.warnings);
    return error_at("the profiler's file", err);
}

// Its file is read at once, so that a wrong one costs a single run, and so that names are found
// before --prepare rebuilds anything.
static struct error *run_profiler(struct runner *runner, const struct subject *subject,
                                  struct profile *profile, struct warnings *warnings)
{
    CLEANUP(temp_dir_free) char *folder = NULL;
    TRY(temp_dir_new(&folder));
    AUTO_FREE char *out = memory_printf("%s/profile", folder);
    CLEANUP(buffer_deinit) struct buffer line = {0};
    template_fill(runner->options->profiler, out, subject->text, &line);
    AUTO_FREE char *name = memory_printf("the profiler, running '%s',", subject->text);
    struct error *failure =
        run_in_shell(runner, subject->request, buffer_c_str(&line), name, warnings);
    if (runner_is_interrupted(runner))
        return failure;
    struct error *err = read_profile(runner, subject, folder, out, profile, warnings);
    if (!failure) {
        runner->has_failed = err;
        return err;
    }
    error_free(err);
    runner->was_false_start = runner->has_failed && !profile->samples.stacks.len;
    return failure;
}

static struct error *record_by_profiler(struct runner *runner, struct subject subject,
                                        const char *path, struct warnings *warnings)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    CLEANUP(system_deinit) struct system system = {0};
    profile_init(&profile, &PROFILE_NEEDS_EVERYTHING);
    subject.request.path = NULL;
    subject.request.system = &system;
    TRY(run_profiler(runner, &subject, &profile, warnings));
    if (runner_is_interrupted(runner))
        return NULL;
    subject.request.path = path;
    return recording_adopt(&subject.request, &profile, &runner->outcome.command);
}

static struct error *record(struct runner *runner, struct subject subject, const char *path,
                            struct warnings *warnings)
{
    AUTO_FREE char *name = memory_printf("'%s'", subject.text);
    subject.request.path = path;
    struct error *err = runner->options->profiler
                            ? record_by_profiler(runner, subject, path, warnings)
                            : run(runner, subject.request, name, warnings);
    if (err || runner_is_interrupted(runner))
        unlink(path);
    return err;
}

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

static struct error *attempt(struct runner *runner, const struct subject *subject, const char *path)
{
    runner->was_false_start = false;
    if (runner->options->prepare) {
        AUTO_FREE char *name = memory_printf("--prepare: '%s'", runner->options->prepare);
        struct record_request unmeasured = {&(struct record_options){0}};
        TRY(run_in_shell(runner, unmeasured, runner->options->prepare, name,
                         &runner->invocation->context.warnings));
    }
    // A warm-up is recorded too, which brings the files with its names into the page cache.
    AUTO_FREE char *discarded = memory_printf("%s/warm-up", runner->scratch);
    CLEANUP(warnings_deinit) struct warnings warnings = {0};
    TRY(record(runner, *subject, path ? path : discarded, &warnings));
    unlink(discarded);
    if (path)
        add_new_warnings(&runner->invocation->context.warnings, &warnings);
    return NULL;
}

// On a busy machine, Austin now and then gives up on a process before that has become Python.
struct error *runner_record(struct runner *runner, const struct subject *subject, const char *path)
{
    struct error *err = attempt(runner, subject, path);
    for (int count = 1; err && runner->was_false_start && count < MAX_ATTEMPTS; count++) {
        warnings_add(&runner->invocation->context.warnings, WARNING_DOUBT,
                     "%s before it took a sample, so that run was repeated", err->message);
        error_free(err);
        runner->has_failed = false;
        err = attempt(runner, subject, path);
    }
    return err;
}
