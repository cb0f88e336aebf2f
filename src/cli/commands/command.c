#include "cli/commands/command.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/pipeline.h"
#include "cli/diagnostics.h"
#include "io/access.h"
#include "load/overwrite.h"

extern const struct command command_flame, command_fold, command_top, command_annotate,
    command_info, command_convert, command_sizes, command_diff, command_compare, command_calc,
    command_record, command_ab, command_bisect, command_doctor, command_report, command_system,
    command_store, command_history;

const struct command *const commands[] = {
    &command_flame,
    &command_fold,
    &command_top,
    &command_annotate,
    &command_report,
    &command_info,
    &command_diff,
    &command_compare,
    &command_calc,
    &command_convert,
    &command_sizes,
    &command_record,
    &command_ab,
    &command_bisect,
    &command_system,
    &command_store,
    &command_history,
    &command_doctor,
    NULL,
};

static void common_options_init(void *settings)
{
    ((struct invocation *)settings)->context.threads = pipeline_available_threads();
}

#define FIELD(name) offsetof(struct invocation, common.name)

static const struct option_spec common_options[] = {
    {"output", "FILE", option_set_path, FIELD(output),
     "write to FILE, which is replaced only on success", .letter = 'o'},
    {"jobs", "N", option_set_positive, offsetof(struct invocation, context.threads),
     "use N threads (default: one for each core)", .letter = 'j'},
    {"strict", NULL, option_set_flag, FIELD(is_strict),
     "fail if anything was skipped, lost or cut short, or if a gate is undecided"},
    {"quiet", NULL, option_set_flag, FIELD(is_quiet), "print no notes or progress", .letter = 'q'},
    {"help", NULL, option_set_flag, FIELD(wants_help), "print this help", .letter = 'h'},
    {"help-all", NULL, option_set_flag, FIELD(wants_all_help), "print help on every option"},
    {"version", NULL, option_set_flag, FIELD(wants_version), "print the version"},
    {0},
};

const struct option_group common_option_group = {"For every command", common_options,
                                                 common_options_init, .fills_invocation = true};

struct error *invocation_report(struct invocation *invocation)
{
    VEC_EACH (warning, &invocation->context.warnings.list)
        if (invocation->common.is_strict && warning->kind == WARNING_LOSS)
            return error_new("%s (an error under --strict)", warning->message);
    diagnostics_print_warnings(&invocation->context.warnings, invocation->common.is_quiet);
    warnings_deinit(&invocation->context.warnings);
    return NULL;
}

static struct error *open_output(struct invocation *invocation, const char *fallback,
                                 const struct format *format, struct output *output)
{
    TRY(invocation_report(invocation));
    const char *path = invocation->common.output;
    if (fallback && (!path || !strcmp(path, "-")) && isatty(STDOUT_FILENO)) {
        path = fallback;
        warnings_add(&invocation->context.warnings, WARNING_NOTE, "wrote %s", path);
    }
    if (path)
        TRY(overwrite_check(path, format));
    TRY(output_open(output, path));
    if (output->path)
        access_deny(output->fd, invocation->context.denied_access);
    return NULL;
}

struct error *invocation_open_output(struct invocation *invocation, const char *fallback,
                                     struct output *output)
{
    return open_output(invocation, fallback, NULL, output);
}

struct error *invocation_open_profile(struct invocation *invocation, const struct format *format,
                                      struct output *output)
{
    return open_output(invocation, NULL, format, output);
}

struct error *invocation_check_output(const struct invocation *invocation, char *const *words)
{
    // Opening a pipe would be noticed at its other end.
    const char *path = invocation->common.output;
    struct stat status;
    if (!path || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
        return NULL;
    TRY(overwrite_check(path, NULL));
    TRY(overwrite_check_command(path, words));
    CLEANUP(output_discard) struct output output = {0};
    return output_open(&output, path);
}

bool output_is_named(const struct invocation *invocation, const char *extension)
{
    const char *path = invocation->common.output;
    return path && strlen(path) >= strlen(extension) &&
           !strcasecmp(path + strlen(path) - strlen(extension), extension);
}

bool output_is_page(const struct invocation *invocation)
{
    return output_is_named(invocation, ".html") || output_is_named(invocation, ".htm");
}

bool output_use_colour(struct output *output)
{
    return output->has_colour = output->is_terminal && terminal_wants_colour();
}
