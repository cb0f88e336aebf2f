#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum { DRAIN_SIZE = 64 << 10, NEW_FILE_MODE = 0666 };

static struct error *output_error(const struct output *output)
{
    return error_from_errno("%s: can't write", output->path ? output->path : "standard output");
}

// Gives the file a name beside its target: by linking it if it is open, else by creating it.
static bool output_name_temporary(struct output *output)
{
    AUTO_FREE char *folder = memory_printf("%s", output->target);
    const char *parent = dirname(folder);
    AUTO_FREE char *self = memory_printf("/proc/self/fd/%d", output->fd);
    for (unsigned attempt = 0;; attempt++) {
        char *name = memory_printf("%s/.scorch-%d-%u.tmp", parent, getpid(), attempt);
        int status =
            output->fd >= 0
                ? linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW)
                : (output->fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE));
        if (status >= 0) {
            output->temporary = name;
            return true;
        }
        free(name);
        if (errno != EEXIST)
            return false;
    }
}

// A file without a name leaves nothing behind, however the process ends.
static bool output_open_replacement(struct output *output)
{
    output->target = realpath(output->path, NULL); // so that a symbolic link stays one
    if (!output->target)
        output->target = memory_printf("%s", output->path);
    AUTO_FREE char *folder = memory_printf("%s", output->target);
    if (access("/proc/self/fd", X_OK) == 0)
        output->fd = open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    return output->fd >= 0 || output_name_temporary(output);
}

static bool output_open_file(struct output *output)
{
    struct stat existing;
    if (stat(output->path, &existing) < 0)
        return errno == ENOENT && output_open_replacement(output);
    if (!S_ISREG(existing.st_mode))
        return (output->fd = open(output->path, O_WRONLY | O_CLOEXEC)) >= 0;
    if (access(output->path, W_OK) < 0 || !output_open_replacement(output))
        return false;
    fchmod(output->fd, existing.st_mode & ACCESSPERMS);
    return true;
}

struct error *output_open(struct output *output, const char *path)
{
    bool is_standard = !path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
    *output = (struct output){.path = is_standard ? NULL : path, .fd = -1};
    if (is_standard)
        output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (is_standard ? output->fd < 0 : !output_open_file(output))
        return output_error(output);
    output->is_open = true;
    output->is_terminal = isatty(output->fd);
    return NULL;
}

static void output_write_now(struct output *output, struct str bytes)
{
    while (bytes.len && !output->failure) {
        ssize_t count = write(output->fd, bytes.ptr, bytes.len);
        if (count >= 0)
            bytes = str_skip(bytes, (size_t)count);
        else if (errno == EAGAIN) // an inherited pipe may be non-blocking
            poll(&(struct pollfd){.fd = output->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            output->failure = errno;
    }
}

static void output_flush(struct output *output)
{
    output_write_now(output, buffer_str(&output->buffer));
    output->buffer.len = 0;
}

void output_drain(struct output *output)
{
    if (output->buffer.len >= DRAIN_SIZE)
        output_flush(output);
}

void output_write(struct output *output, struct str bytes)
{
    if (bytes.len < DRAIN_SIZE) {
        buffer_add(&output->buffer, bytes);
        output_drain(output);
    } else {
        output_flush(output);
        output_write_now(output, bytes);
    }
}

struct error *output_commit(struct output *output)
{
    output_flush(output);
    errno = output->failure;
    if (output->failure || (output->target && !output->temporary && !output_name_temporary(output)))
        return output_error(output);
    output->is_open = false;
    if (close(output->fd) < 0 || (output->target && rename(output->temporary, output->target) < 0))
        return output_error(output);
    free(output->temporary);
    output->temporary = NULL;
    return NULL;
}

void output_discard(struct output *output)
{
    if (output->is_open)
        close(output->fd);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->target);
    buffer_deinit(&output->buffer);
    *output = (struct output){0};
}
