#include "cli/help.h"

#include "base/memory.h"
#include "formats/format.h"

enum { WIDTH = 80, OPTION_COLUMN = 26, LIST_COLUMN = 19 };

const char help_first_examples[] = "scorch flame -o flame.svg -- ./program\n"
                                   "scorch ab ./old ./new\n"
                                   "perf script | scorch flame > flame.svg\n"
                                   "scorch report perf.data -o report.html\n";

// Adds `words` from `column` on, wrapped, after whatever the current line already holds.
static void print_wrapped(struct buffer *text, size_t column, const char *words)
{
    const char *line_end = str_find_last_char(buffer_str(text), '\n');
    size_t used = line_end ? (size_t)(str_end(buffer_str(text)) - line_end) - 1 : text->len;
    bool starts_line = true;
    struct str rest = str_of(words);
    for (struct str word; (word = str_take_word(&rest)).len; starts_line = false) {
        if (starts_line ? used && used + 2 > column : used + 1 + word.len > WIDTH) {
            buffer_add_char(text, '\n');
            used = 0;
            starts_line = true;
        }
        size_t gap = starts_line ? column - used : 1;
        buffer_add_repeated(text, ' ', gap);
        buffer_add(text, word);
        used += gap + word.len;
    }
    buffer_add_char(text, '\n');
}

static void print_option(struct buffer *text, const struct option_spec *spec)
{
    buffer_add_text(text, "  ");
    if (spec->letter)
        buffer_printf(text, "-%c, ", spec->letter);
    buffer_printf(text, "--%s", spec->name);
    if (spec->alias)
        buffer_printf(text, ", --%s", spec->alias);
    if (spec->argument)
        buffer_printf(text, " %s", spec->argument);
    AUTO_FREE char *help = option_help(spec);
    print_wrapped(text, OPTION_COLUMN, help);
}

static void print_group(struct buffer *text, const struct option_group *group)
{
    if (group->title)
        buffer_printf(text, "\n%s:\n", group->title);
    for (const struct option_spec *spec = group->options; spec->name; spec++)
        print_option(text, spec);
}

// Describes the group's options that are among the `usual` ones, and names the rest in `others`.
static void print_usual(struct buffer *text, const struct option_group *group, struct str usual,
                        struct buffer *others)
{
    for (const struct option_spec *spec = group->options; spec->name; spec++) {
        if (str_list_has(usual, str_of(spec->name)))
            print_option(text, spec);
        else
            buffer_printf(others, "--%s ", spec->name);
    }
}

static void print_usual_options(struct buffer *text, const struct command *command)
{
    struct str usual = str_of(command->usual_options);
    CLEANUP(buffer_deinit) struct buffer others = {0};
    buffer_add_text(text, "\nCommon options:\n");
    for (const struct option_use *use = command->options; use->group; use++)
        print_usual(text, use->group, usual, &others);
    print_usual(text, &common_option_group, usual, &others);
    buffer_printf(text, "\n'scorch %s --help-all' also describes:\n", command->name);
    print_wrapped(text, 2, buffer_c_str(&others));
}

static void print_examples(struct buffer *text, const char *examples)
{
    buffer_add_text(text, "\nExamples:\n");
    for (struct str rest = str_of(examples); rest.len;) {
        struct str line = str_take_until(&rest, '\n');
        buffer_printf(text, "  %.*s\n", STR_ARGS(line));
    }
}

void help_print_command(struct buffer *text, const struct command *command, bool with_all_options)
{
    buffer_printf(text, "Usage: scorch %s %s\n\n", command->name, command->usage);
    print_wrapped(text, 0, command->description);
    print_examples(text, command->examples);
    if (command->usual_options && !with_all_options) {
        print_usual_options(text, command);
        return;
    }
    for (const struct option_use *use = command->options; use->group; use++)
        print_group(text, use->group);
    print_group(text, &common_option_group);
}

void help_print_overview(struct buffer *text)
{
    buffer_add_text(text,
                    "Usage: scorch COMMAND [OPTION...] [FILE...]\n\n"
                    "Records and reads profiles, draws flame graphs, and tells real differences\n"
                    "from noise.\n\n"
                    "Commands:\n");
    for (const struct command *const *command = commands; *command; command++) {
        buffer_printf(text, "  %s", (*command)->name);
        print_wrapped(text, LIST_COLUMN, (*command)->summary);
    }
    print_examples(text, help_first_examples);
    buffer_add_text(text, "\nFormats, found from the content, plain or under gzip or zstd:\n");
    FORMAT_EACH (format, FOR_READING) {
        buffer_printf(text, "  %s", (*format)->name);
        print_wrapped(text, LIST_COLUMN, (*format)->summary);
    }
    buffer_add_text(text, "\n'scorch COMMAND --help' gives a command's options and examples.\n");
}
