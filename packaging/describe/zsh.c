// Completion for zsh.

#include "describe.h"

#include "base/memory.h"

static const char middle[] = ")\n"
                             "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
                             "    _describe command names\n"
                             "    return\n"
                             "fi\n"
                             "shift words\n"
                             "((CURRENT--))\n"
                             "local -a specs\n"
                             "local runs dashes=$words[(i)--]\n"
                             "case $words[1] in\n";

static const char end[] = "esac\n"
                          "if [[ -n $runs ]] && ((dashes < CURRENT)); then\n"
                          "    shift $dashes words\n"
                          "    ((CURRENT -= dashes))\n"
                          "    _normal\n"
                          "else\n"
                          "    _arguments -S $specs '*:file:_files'\n"
                          "fi\n";

// For text between single quotes, in which zsh's functions give some characters a meaning.
static void add_escaped(struct buffer *script, const char *text)
{
    for (; *text; text++)
        if (*text == '\'')
            buffer_add_text(script, "'\\''");
        else
            buffer_printf(script, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
}

static void add_spelling(struct buffer *script, const struct offer *offer, const char *name)
{
    static const char *const actions[] = {
        [VALUE_TEXT] = " ", [VALUE_FILE] = "_files", [VALUE_FOLDER] = "_files -/"};
    bool is_letter = !name[1];
    const char *joint = is_letter ? "+" : "=";
    buffer_printf(script, "    '*%s%s%s[", is_letter ? "-" : "--", name,
                  offer->kind == VALUE_NONE ? "" : joint);
    add_escaped(script, offer->spec->help);
    buffer_add_char(script, ']');
    if (offer->kind != VALUE_NONE) {
        buffer_add_char(script, ':');
        add_escaped(script, offer->spec->argument);
        if (offer->kind == VALUE_CHOICE)
            buffer_printf(script, ":(%s)", offer->choices);
        else
            buffer_printf(script, ":%s", actions[offer->kind]);
    }
    buffer_add_text(script, "'\n");
}

static void add_command(struct buffer *script, const struct command *command)
{
    CLEANUP(offers_deinit) offer_list offers = offers_of(command);
    buffer_printf(script, "%s) %sspecs=(\n", command->name,
                  command->forms & TAKES_PROGRAM ? "runs=1 " : "");
    VEC_EACH (offer, &offers) {
        add_spelling(script, offer, offer->spec->name);
        if (offer->spec->alias)
            add_spelling(script, offer, offer->spec->alias);
        if (offer->spec->letter)
            add_spelling(script, offer, (char[]){offer->spec->letter, '\0'});
    }
    AUTO_FREE char *subcommands = subcommands_of(command);
    if (*subcommands)
        buffer_printf(script, "    '1:subcommand:(%s)'\n", subcommands);
    buffer_add_text(script, ") ;;\n");
}

void completion_print_zsh(struct buffer *script)
{
    buffer_add_text(script, "#compdef scorch\n"
                            "# Completion for scorch, made from its option tables.\n"
                            "local -a names=(\n");
    for (const struct command *const *command = commands; *command; command++) {
        buffer_printf(script, "    '%s:", (*command)->name);
        add_escaped(script, (*command)->summary);
        buffer_add_text(script, "'\n");
    }
    buffer_add_text(script, middle);
    for (const struct command *const *command = commands; *command; command++)
        add_command(script, *command);
    buffer_add_text(script, end);
}
