// Writes the manual pages and the completions into the current folder, while scorch is built.

#include "base/memory.h"
#include "cli/diagnostics.h"
#include "describe.h"

static struct error *write_file(const char *path, void (*print)(struct buffer *text))
{
    CLEANUP(output_discard) struct output output = {0};
    TRY(output_open(&output, path));
    print(&output.buffer);
    return output_commit(&output);
}

static struct error *write_page(const struct command *command)
{
    AUTO_FREE char *path = memory_printf("man1/scorch-%s.1", command->name);
    CLEANUP(output_discard) struct output output = {0};
    TRY(output_open(&output, path));
    manual_print_command(&output.buffer, command);
    return output_commit(&output);
}

static struct error *write_all(void)
{
    for (const struct command *const *command = commands; *command; command++)
        TRY(write_page(*command));
    TRY(write_file("scorch.bash", completion_print_bash));
    TRY(write_file("_scorch", completion_print_zsh));
    TRY(write_file("scorch.fish", completion_print_fish));
    return write_file("man1/scorch.1", manual_print_overview);
}

int main(void)
{
    struct error *err = write_all();
    if (!err)
        return EXIT_DONE;
    diagnostics_print_error(err);
    error_free(err);
    return EXIT_ERROR;
}
