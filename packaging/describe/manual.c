// Manual pages, in the macros of man(7).

#include <ctype.h>

#include "base/memory.h"
#include "cli/help.h"
#include "describe.h"
#include "formats/format.h"

// Dashes and quotes stay those of a keyboard, so that they can be searched for and pasted.
static void add_escaped(struct buffer *page, struct str text)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",
    };
    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = (unsigned char)text.ptr[i];
        if (byte < COUNT_OF(escapes) && escapes[byte])
            buffer_add_text(page, escapes[byte]);
        else
            buffer_add_char(page, text.ptr[i]);
    }
}

static void add_line(struct buffer *page, struct str text)
{
    if (str_starts_with(text, ".")) // which would start a request
        buffer_add_text(page, "\\&");
    add_escaped(page, text);
    buffer_add_char(page, '\n');
}

static void add_in_font(struct buffer *page, char font, const char *dashes, const char *word)
{
    buffer_printf(page, "\\f%c", font);
    add_escaped(page, str_of(dashes));
    add_escaped(page, str_of(word));
    buffer_add_text(page, "\\fR");
}

static void add_item(struct buffer *page, const char *name, const char *text)
{
    buffer_add_text(page, ".TP 18\n");
    add_in_font(page, 'B', "", name);
    buffer_add_char(page, '\n');
    add_line(page, str_of(text));
}

// `command` is "" for the overview.
static void add_head(struct buffer *page, const char *command, const char *summary,
                     const char *usage)
{
    const char *dash = *command ? "-" : "";
    buffer_printf(page, ".TH SCORCH%s", dash);
    for (const char *letter = command; *letter; letter++)
        buffer_add_char(page, (char)toupper(*letter));
    buffer_printf(page,
                  " 1 " SCORCH_DATE " \"scorch " SCORCH_VERSION "\"\n.nh\n.ad l\n"
                  ".SH NAME\nscorch%s%s \\- ",
                  dash, command);
    add_line(page, str_of(summary));
    buffer_printf(page, ".SH SYNOPSIS\n.B scorch%s%s\n", *command ? " " : "", command);
    add_line(page, str_of(usage));
    buffer_add_text(page, ".SH DESCRIPTION\n");
}

static void add_examples(struct buffer *page, const char *examples)
{
    buffer_add_text(page, ".SH EXAMPLES\n.nf\n");
    for (struct str rest = str_of(examples); rest.len;)
        add_line(page, str_trim(str_take_until(&rest, '\n')));
    buffer_add_text(page, ".fi\n");
}

static void add_option(struct buffer *page, const struct option_spec *spec)
{
    buffer_add_text(page, ".TP\n");
    if (spec->letter)
        buffer_printf(page, "\\fB\\-%c\\fR, ", spec->letter);
    add_in_font(page, 'B', "--", spec->name);
    if (spec->alias) {
        buffer_add_text(page, ", ");
        add_in_font(page, 'B', "--", spec->alias);
    }
    if (spec->argument) {
        buffer_add_char(page, ' ');
        add_in_font(page, 'I', "", spec->argument);
    }
    buffer_add_char(page, '\n');
    AUTO_FREE char *help = option_help(spec);
    add_line(page, str_of(help));
}

static void add_group(struct buffer *page, const struct option_group *group)
{
    if (group->title &&
        (strcmp(group->title, "Options") != 0 || !str_ends_with(buffer_str(page), "OPTIONS\n"))) {
        buffer_add_text(page, ".SS ");
        add_line(page, str_of(group->title));
    }
    for (const struct option_spec *spec = group->options; spec->name; spec++)
        add_option(page, spec);
}

void manual_print_command(struct buffer *page, const struct command *command)
{
    add_head(page, command->name, command->summary, command->usage);
    add_line(page, str_of(command->description));
    add_examples(page, command->examples);
    buffer_add_text(page, ".SH OPTIONS\n");
    for (const struct option_use *use = command->options; use->group; use++)
        add_group(page, use->group);
    add_group(page, &common_option_group);
    buffer_add_text(page, ".SH SEE ALSO\n.BR scorch (1),\nfor inputs, formats and exit statuses\n");
}

static void add_statuses(struct buffer *page)
{
    buffer_add_text(page, ".SH EXIT STATUS\n");
    add_item(page, "0", "done");
    add_item(page, "1", "the --fail-above gate tripped");
    add_item(page, "2", "an error, which one line on standard error explains");
    buffer_printf(page,
                  ".PP\n.B scorch record\nreturns its command's status, or %d when it fails "
                  "itself.\n",
                  EXIT_RECORDING_FAILED);
}

void manual_print_overview(struct buffer *page)
{
    add_head(page, "", "record profiles, draw flame graphs, and tell real changes from noise",
             "COMMAND [OPTION...] [FILE...]");
    add_line(page, STR("scorch shows where a program spends its time, and whether a change made it "
                       "slower. It records programs itself, and reads other profilers' files."));
    add_examples(page, help_first_examples);
    buffer_add_text(page, ".SH COMMANDS\n");
    for (const struct command *const *command = commands; *command; command++) {
        buffer_printf(page, ".TP\n.BR scorch\\-%s (1)\n", (*command)->name);
        add_line(page, str_of((*command)->summary));
    }
    buffer_add_text(page, ".SH OPTIONS\n");
    add_group(page, &common_option_group);

    buffer_add_text(page, ".SH INPUTS\n");
    add_line(page, STR("An input is a file, a folder of files, or - for standard input. With none, "
                       "scorch reads standard input if that is a pipe or a file, else "
                       "profile.scorch, else perf.data. The format is found from the content, "
                       "plain or under gzip or zstd:"));
    FORMAT_EACH (format, FOR_READING)
        add_item(page, (*format)->name, (*format)->summary);
    add_statuses(page);
    buffer_add_text(page, ".SH ENVIRONMENT\n");
    add_item(page, "NO_COLOR", "if not empty, text on a terminal has no colour");
    add_item(page, "SCORCH_STORE", "the store of runs, unless --store names one");
    add_item(page, "TMPDIR", "where runs that are not kept are stored meanwhile");
    buffer_add_text(page, ".SH SEE ALSO\n.BR perf (1).\nThe guides are installed beside these "
                          "pages, in\n.IR share/doc/scorch ;\nbegin with\n"
                          ".IR docs/guide/getting\\-started.md .\n");
}
