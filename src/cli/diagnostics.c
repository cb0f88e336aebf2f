#include "cli/diagnostics.h"

#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "render/text/table.h"
#include "text/utf8.h"

enum { MAX_OF_A_KIND = 10 };

bool terminal_wants_colour(void)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(no_colour && *no_colour) && !(terminal && !strcmp(terminal, "dumb"));
}

static void print_line(const char *kind, enum text_style style, const char *message)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};
    buffer_add_text(&line, "scorch: ");
    styled_print(&line, str_of(kind), style, isatty(STDERR_FILENO) && terminal_wants_colour());
    buffer_add_text(&line, ": ");
    styled_print(&line, str_of(message), STYLE_PLAIN, false);
    buffer_add_char(&line, '\n');
    (void)fputs(buffer_c_str(&line), stderr);
}

void diagnostics_print_error(const struct error *err)
{
    print_line("error", STYLE_BAD, err->message);
}

static void print_kind(const struct warnings *warnings, enum warning_kind kind, const char *word)
{
    size_t count = 0;
    VEC_EACH (warning, &warnings->list)
        if (warning->kind == kind && count++ < MAX_OF_A_KIND)
            print_line(word, STYLE_BOLD, warning->message);
    if (count > MAX_OF_A_KIND) {
        AUTO_FREE char *more = memory_printf("and %zu more", count - MAX_OF_A_KIND);
        print_line(word, STYLE_BOLD, more);
    }
}

void diagnostics_point_at(struct str text, size_t offset)
{
    CLEANUP(buffer_deinit) struct buffer lines = {0};
    buffer_add_text(&lines, "    ");
    utf8_add_printable(&lines, str_first(text, offset));
    size_t column = utf8_width(buffer_str(&lines));
    utf8_add_printable(&lines, str_skip(text, offset));
    buffer_add_char(&lines, '\n');
    buffer_add_repeated(&lines, ' ', column);
    (void)fprintf(stderr, "%s^\n", buffer_c_str(&lines));
}

// Tabs stay, and colours go.
static void add_output_line(struct buffer *lines, struct str line)
{
    while (line.len) {
        size_t skipped = colour_code_length(line);
        struct str character = utf8_first(line, 1);
        if (str_is(character, "\t"))
            buffer_add(lines, character);
        else if (!skipped)
            utf8_add_printable(lines, character);
        line = str_skip(line, skipped ? skipped : character.len);
    }
}

void diagnostics_quote_output(struct str output, bool is_cut)
{
    CLEANUP(buffer_deinit) struct buffer lines = {0};
    if (is_cut) {
        buffer_add_text(&lines, "[earlier output is left out]\n");
        if (str_find_char(str_trim_end(output), '\n'))
            str_take_until(&output, '\n');
    }
    while (output.len) {
        add_output_line(&lines, str_trim_end(str_take_until(&output, '\n')));
        buffer_add_char(&lines, '\n');
    }
    (void)fputs(buffer_c_str(&lines), stderr);
}

void diagnostics_print_warnings(const struct warnings *warnings, bool is_quiet)
{
    print_kind(warnings, WARNING_LOSS, "warning");
    print_kind(warnings, WARNING_DOUBT, "warning");
    if (!is_quiet)
        print_kind(warnings, WARNING_NOTE, "note");
}
