// Completion for bash. It needs nothing of the package bash-completion, but uses it if it is there.

#include "describe.h"

#include "base/memory.h"

static const char start[] =
    "# Completion for scorch, made from its option tables.\n"
    "_scorch() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local options='' choices='' kind='' runs='' at\n"
    "    COMPREPLY=()\n"
    "    # bash splits --name=value into three words.\n"
    "    if [[ $word == = ]]; then\n"
    "        word=''\n"
    "    elif [[ $before == = ]]; then\n"
    "        before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    fi\n"
    "    case $((COMP_CWORD > 1))${COMP_WORDS[1]} in\n";

static const char end[] = "    esac\n"
                          "    for ((at = 2; at < COMP_CWORD; at++)); do\n"
                          "        [[ ${COMP_WORDS[at]} == -- ]] || continue\n"
                          "        if [[ $runs ]] && declare -F _command_offset >/dev/null; then\n"
                          "            _command_offset $((at + 1))\n"
                          "        fi\n"
                          "        return 0\n"
                          "    done\n"
                          "    if [[ ! $kind && $word == -* ]]; then\n"
                          "        kind=word choices=$options\n"
                          "    fi\n"
                          "    case $kind in\n"
                          "    word) compopt +o default; mapfile -t COMPREPLY < <(compgen -W "
                          "\"$choices\" -- \"$word\") ;;\n"
                          "    folder) compopt +o default -o dirnames ;;\n"
                          "    esac\n"
                          "}\n"
                          "complete -o default -F _scorch scorch\n";

static void add_spellings(struct buffer *script, const struct option_spec *spec, char separator)
{
    buffer_printf(script, "--%s", spec->name);
    if (spec->alias)
        buffer_printf(script, "%c--%s", separator, spec->alias);
    if (spec->letter)
        buffer_printf(script, "%c-%c", separator, spec->letter);
}

static void add_command(struct buffer *script, const struct command *command)
{
    static const char *const kinds[] = {[VALUE_TEXT] = "word",
                                        [VALUE_CHOICE] = "word",
                                        [VALUE_FILE] = "file",
                                        [VALUE_FOLDER] = "folder"};
    CLEANUP(offers_deinit) offer_list offers = offers_of(command);
    buffer_printf(script, "    1%s)\n        %soptions='", command->name,
                  command->forms & TAKES_PROGRAM ? "runs=1 " : "");
    VEC_EACH (offer, &offers) {
        add_spellings(script, offer->spec, ' ');
        buffer_add_char(script, ' ');
    }
    buffer_add_text(script, "'\n        case $before in\n");
    AUTO_FREE char *subcommands = subcommands_of(command);
    if (*subcommands)
        buffer_printf(script,
                      "        %s) ((COMP_CWORD > 2)) || [[ $word == -* ]] || "
                      "kind=word choices='%s' ;;\n",
                      command->name, subcommands);
    VEC_EACH (offer, &offers) {
        if (offer->kind == VALUE_NONE)
            continue;
        buffer_add_text(script, "        ");
        add_spellings(script, offer->spec, '|');
        buffer_printf(script, ") kind=%s choices='%s' ;;\n", kinds[offer->kind], offer->choices);
    }
    buffer_add_text(script, "        esac\n        ;;\n");
}

void completion_print_bash(struct buffer *script)
{
    buffer_add_text(script, start);
    buffer_add_text(script, "    0* | 1help) kind=word choices='");
    for (const struct command *const *command = commands; *command; command++)
        buffer_printf(script, "%s ", (*command)->name);
    buffer_add_text(script, "help --help --version' ;;\n");
    for (const struct command *const *command = commands; *command; command++)
        add_command(script, *command);
    buffer_add_text(script, end);
}
