#include "experiment/revisions/tool.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "experiment/runner.h"
#include "experiment/workplace.h"
#include "io/file.h"
#include "record/process/shell.h"
#include "record/process/supervisor.h"

static struct error *run(struct tool_call call, int output_fd, int errors_fd, const char *name)
{
    CLEANUP(fd_close) int input_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (input_fd < 0 || output_fd < 0 || errors_fd < 0)
        return error_from_errno("can't start %s", name);
    CLEANUP(signals_close) struct signals signals = {0};
    TRY(signals_open(&signals));
    CLEANUP(visit_end) struct visit visit = {0};
    TRY(visit_begin(&visit, call.folder));
    CLEANUP(supervisor_close) struct supervisor tool = {0};
    TRY(supervisor_open(&tool, &(struct supervised){(char *const *)call.words,
                                                    {input_fd, output_fd, errors_fd},
                                                    &signals.old_mask,
                                                    ENDS_WITH_FIRST,
                                                    call.environment}));
    supervisor_start(&tool);
    while (!supervisor_await(&tool, 0) && !signals_have_come(&signals))
        poll((struct pollfd[]){{tool.fd, POLLIN}, {signals.fd, POLLIN}}, 2, -1);
    supervisor_close(&tool);
    if (signals_have_come(&signals))
        return error_as(ERROR_INTERRUPTED, error_new("interrupted"));
    return command_failure(name, &tool.end);
}

static void read_all(int fd, struct buffer *text)
{
    char bytes[1 << 14];
    text->len = 0;
    for (ssize_t count; (count = pread(fd, bytes, sizeof bytes, (off_t)text->len)) > 0;)
        buffer_add_bytes(text, bytes, (size_t)count);
}

// git's advice and warnings may come before the line that matters.
static struct str find_complaint(struct str text)
{
    for (struct str rest = text; rest.len;) {
        struct str line = str_take_until(&rest, '\n');
        if (str_starts_with(line, "fatal: ") || str_starts_with(line, "error: "))
            return str_skip(line, strlen("fatal: "));
    }
    return str_take_until(&text, '\n');
}

struct error *tool_run(struct tool_call call, struct buffer *output)
{
    CLEANUP(fd_close) int output_fd = memfd_create("output", MFD_CLOEXEC);
    CLEANUP(fd_close) int errors_fd = memfd_create("errors", MFD_CLOEXEC);
    struct error *err = run(call, output_fd, errors_fd, call.words[0]);
    read_all(err ? errors_fd : output_fd, output);
    if (!error_is(err, ERROR_COMMAND_FAILED) || !output->len)
        return err;
    error_free(err);
    struct str complaint = find_complaint(buffer_str(output));
    return error_as(ERROR_COMMAND_FAILED, error_new("%.*s", STR_ARGS(complaint)));
}

struct error *tool_run_shell(const char *text, const char *name, const char *folder, int log_fd)
{
    CLEANUP(shell_call_deinit) struct shell_call shell = {0};
    shell_call_init_wary(&shell, text);
    return run((struct tool_call){(const char *const *)shell.words, folder}, log_fd, log_fd, name);
}
