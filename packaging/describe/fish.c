// Completion for fish.

#include "describe.h"

#include "base/memory.h"

static const char start[] =
    "# Completion for scorch, made from its option tables.\n"
    "function __scorch_is\n"
    "    set -l words (commandline -opc)\n"
    "    test \"$words[2]\" = \"$argv[1]\"; and not contains -- -- $words\n"
    "end\n"
    "function __scorch_program\n"
    "    set -l words (commandline -opc)\n"
    "    set -l dashes (contains -i -- -- $words); or return\n"
    "    set -e words[1..$dashes]\n"
    "    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct))\n"
    "end\n"
    "complete -c scorch -f -n '__scorch_is \"\"; or __scorch_is help'\n";

static void add_description(struct buffer *script, const char *text)
{
    buffer_add_text(script, " -d '");
    for (; *text; text++)
        buffer_printf(script, "%s%c", strchr("'\\", *text) ? "\\" : "", *text);
    buffer_add_text(script, "'\n");
}

static void add_offer(struct buffer *script, const char *command, const struct offer *offer)
{
    static const char *const values[] = {
        [VALUE_NONE] = "",
        [VALUE_TEXT] = " -x",
        [VALUE_CHOICE] = " -x",
        [VALUE_FILE] = " -r",
        [VALUE_FOLDER] = " -x -a '(__fish_complete_directories)'",
    };
    const struct option_spec *spec = offer->spec;
    buffer_printf(script, "complete -c scorch -n '__scorch_is %s' -l %s", command, spec->name);
    if (spec->alias)
        buffer_printf(script, " -l %s", spec->alias);
    if (spec->letter)
        buffer_printf(script, " -s %c", spec->letter);
    buffer_add_text(script, values[offer->kind]);
    if (offer->kind == VALUE_CHOICE)
        buffer_printf(script, " -a '%s'", offer->choices);
    add_description(script, spec->help);
}

static void add_command(struct buffer *script, const struct command *command)
{
    const char *name = command->name;
    buffer_printf(script, "complete -c scorch -n '__scorch_is \"\"; or __scorch_is help' -a %s",
                  name);
    add_description(script, command->summary);
    CLEANUP(offers_deinit) offer_list offers = offers_of(command);
    VEC_EACH (offer, &offers)
        add_offer(script, name, offer);
    AUTO_FREE char *subcommands = subcommands_of(command);
    if (*subcommands)
        buffer_printf(script,
                      "complete -c scorch -f -a '%s' "
                      "-n '__scorch_is %s; and test (count (commandline -opc)) = 2'\n",
                      subcommands, name);
    if (command->forms & TAKES_PROGRAM)
        buffer_printf(script,
                      "complete -c scorch -n '__fish_seen_subcommand_from %s' "
                      "-a '(__scorch_program)'\n",
                      name);
}

void completion_print_fish(struct buffer *script)
{
    buffer_add_text(script, start);
    for (const struct command *const *command = commands; *command; command++)
        add_command(script, *command);
}
