// Finds the command, parses its options, runs it and chooses the exit status.

#include <unistd.h>

#include "base/memory.h"
#include "base/setting.h"
#include "cli/commands/command.h"
#include "cli/diagnostics.h"
#include "cli/help.h"
#include "record/process/child.h"

// Prints the version, or else the command's help, or for NULL the overview.
static struct error *describe(const struct command *command, const struct common_options *asked)
{
    CLEANUP(output_discard) struct output output = {0};
    TRY(output_open(&output, NULL));
    if (asked->wants_version && !asked->wants_help && !asked->wants_all_help)
        buffer_add_text(&output.buffer, "scorch " SCORCH_VERSION "\n");
    else if (command)
        help_print_command(&output.buffer, command, asked->wants_all_help);
    else
        help_print_overview(&output.buffer);
    return output_commit(&output);
}

static struct error *find_command(const char *name, const struct command **found)
{
    struct suggestion hint = suggestion_for(str_of(name));
    for (const struct command *const *command = commands; *command; command++) {
        *found = *command;
        if (!strcmp((*command)->name, name))
            return NULL;
        suggestion_offer(&hint, (*command)->name);
    }
    if (access(name, F_OK) == 0)
        return error_new("a command must come first, as in 'scorch flame %s'", name);
    if (hint.nearest)
        return error_new("unknown command '%s'; did you mean '%s'?", name, hint.nearest);
    return error_new("unknown command '%s'; 'scorch --help' lists the commands", name);
}

typedef VEC(struct option_target) target_list;

static void targets_deinit(target_list *targets)
{
    VEC_EACH (target, targets)
        if (target->group->deinit)
            target->group->deinit(target->settings);
    VEC_FREE(targets);
}

static struct error *run_command(const struct command *command, int argc, char **argv,
                                 struct invocation *invocation)
{
    invocation->words = argv;
    invocation->error_status = command->error_status ?: EXIT_ERROR;
    AUTO_FREE char *settings = memory_new(1, command->settings_size);
    CLEANUP(targets_deinit) target_list targets = {0};
    for (const struct option_use *use = command->options; use->group; use++)
        VEC_PUSH(&targets, {use->group, use->group->fills_invocation ? (void *)invocation
                                                                     : settings + use->offset});
    VEC_PUSH(&targets, {&common_option_group, invocation});
    VEC_EACH (target, &targets)
        if (target->group->init)
            target->group->init(target->settings);

    TRY(options_parse(targets.items, targets.len, command->forms, argc, argv,
                      &invocation->arguments));
    const struct common_options *common = &invocation->common;
    if (common->wants_help || common->wants_all_help || common->wants_version)
        return describe(command, common);
    if (!common->is_quiet)
        invocation->context.progress = diagnostics_progress();
    TRY(command->run(settings, invocation));
    return invocation_report(invocation);
}

static struct error *dispatch(int argc, char **argv, struct invocation *invocation)
{
    if (argc < 2)
        return error_new("no command given; try 'perf script | scorch flame > "
                         "flame.svg', or 'scorch --help'");
    int word = 1;
    while (word < argc && str_list_has(STR("help,--help,-h"), str_of(argv[word])))
        word++;
    if (word == argc || !strcmp(argv[word], "--version"))
        return describe(NULL, &(struct common_options){.wants_version = word < argc});
    const struct command *command = NULL;
    TRY(find_command(argv[word], &command));
    return word > 1 ? describe(command, &invocation->common)
                    : run_command(command, argc - 1, argv + 1, invocation);
}

int main(int argc, char **argv)
{
    child_launch_if_asked(argc, argv);
    setting_use_names(setting_option_names);
    struct invocation invocation = {
        .limits = default_limits, .context = default_context, .error_status = EXIT_ERROR};
    invocation.context.limits = &invocation.limits;
    diagnostics_handle_faults(&invocation.error_status);
    struct error *err = dispatch(argc, argv, &invocation);
    if (err) {
        diagnostics_print_error(err);
        invocation.exit_status = invocation.error_status;
    }
    error_free(err);
    arguments_deinit(&invocation.arguments);
    context_deinit(&invocation.context);
    return invocation.exit_status;
}
