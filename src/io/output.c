#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "text/utf8.h"

enum { DRAIN_SIZE = 64 << 10, NEW_FILE_FLAGS = O_RDWR | O_CLOEXEC, NEW_FILE_MODE = 0666 };

static struct error *output_error(const struct output *output)
{
    return error_from_errno("%s: can't write", output->path ? output->path : "standard output");
}

// Between giving a file a temporary name and taking that away, nothing may end the process.
static sigset_t signals_hold(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

// Until the end of the block.
#define HOLD_SIGNALS() \
    CLEANUP(signals_release) __attribute__((unused)) const sigset_t before_ = signals_hold()

static void signals_release(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

static char *folder_of(const char *path)
{
    AUTO_FREE char *copy = memory_printf("%s", path);
    return memory_printf("%s", dirname(copy));
}

// Makes a name beside `target`: for the open file `*fd`, or if that is -1 for a new one. Returns
// NULL on failure.
static char *name_temporary(const char *target, int *fd)
{
    AUTO_FREE char *folder = folder_of(target);
    AUTO_FREE char *self = memory_printf("/proc/self/fd/%d", *fd);
    for (unsigned attempt = 0;; attempt++) {
        char *name = memory_printf("%s/.scorch-%d-%u.tmp", folder, getpid(), attempt);
        if (*fd >= 0 ? linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0
                     : (*fd = open(name, NEW_FILE_FLAGS | O_CREAT | O_EXCL, NEW_FILE_MODE)) >= 0)
            return name;
        free(name);
        if (errno != EEXIST)
            return NULL;
    }
}

// A file without a name leaves nothing behind, however the process ends.
static bool output_open_replacement(struct output *output)
{
    output->target = realpath(output->path, NULL); // so that a symbolic link stays one
    if (!output->target)
        output->target = memory_printf("%s", output->path);
    AUTO_FREE char *folder = folder_of(output->target);
    output->fd = open(folder, NEW_FILE_FLAGS | O_TMPFILE, NEW_FILE_MODE);
    if (output->fd >= 0)
        return true;
    HOLD_SIGNALS();
    AUTO_FREE char *name = name_temporary(output->target, &output->fd); // NFS and FAT come here
    if (name)
        unlink(name);
    return name;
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

bool fd_write_all(int fd, struct str bytes)
{
    while (bytes.len) {
        ssize_t count = write(fd, bytes.ptr, bytes.len);
        if (count >= 0)
            bytes = str_skip(bytes, (size_t)count);
        else if (errno == EAGAIN) // an inherited pipe may be non-blocking
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

static void output_write_raw(struct output *output, struct str bytes)
{
    if (!output->failure && !fd_write_all(output->fd, bytes))
        output->failure = errno;
}

static void output_write_now(struct output *output, struct str bytes)
{
    CLEANUP(buffer_deinit) struct buffer shown = {0};
    while (output->is_terminal && bytes.len) {
        size_t kept = bytes.ptr[0] == '\n' ? 1 : output->has_colour ? colour_code_length(bytes) : 0;
        struct str piece = kept ? str_first(bytes, kept) : utf8_first(bytes, 1);
        (kept ? buffer_add : utf8_add_printable)(&shown, piece);
        bytes = str_skip(bytes, piece.len);
    }
    output_write_raw(output, output->is_terminal ? buffer_str(&shown) : bytes);
}

static void output_flush(struct output *output)
{
    output_write_now(output, buffer_str(&output->buffer));
    output->buffer.len = 0;
}

void output_drain(struct output *output)
{
    if (output->is_open && output->buffer.len >= DRAIN_SIZE)
        output_flush(output);
}

void output_write(struct output *output, struct str bytes)
{
    if (!output->is_open || bytes.len < DRAIN_SIZE) {
        buffer_add(&output->buffer, bytes);
        output_drain(output);
    } else {
        output_flush(output);
        output_write_now(output, bytes);
    }
}

// Where the nameless file can't be linked into its folder, copies it to a named file and continues
// with that. Returns the name, or NULL. A failure while copying is kept in `output->failure`.
static char *output_move_to_copy(struct output *output)
{
    int original = output->fd, copy = -1;
    struct stat status;
    char *name = fstat(original, &status) == 0 ? name_temporary(output->target, &copy) : NULL;
    if (!name)
        return NULL;
    output->fd = copy;
    fchmod(copy, status.st_mode & ACCESSPERMS);
    char block[DRAIN_SIZE];
    ssize_t count = 0;
    for (off_t at = 0; !output->failure && (count = pread(original, block, sizeof block, at)) > 0;
         at += count)
        output_write_raw(output, (struct str){block, (size_t)count});
    if (count < 0)
        output->failure = errno;
    close(original);
    return name;
}

static void output_close(struct output *output)
{
    output->is_open = false;
    if (close(output->fd) < 0 && !output->failure)
        output->failure = errno;
}

static void output_replace_target(struct output *output)
{
    HOLD_SIGNALS();
    AUTO_FREE char *name = name_temporary(output->target, &output->fd);
    if (!name && !(name = output_move_to_copy(output)))
        output->failure = errno;
    output_close(output);
    if (!output->failure && rename(name, output->target) < 0)
        output->failure = errno;
    if (output->failure && name)
        unlink(name);
}

struct error *output_commit(struct output *output)
{
    output_flush(output);
    if (output->target && !output->failure)
        output_replace_target(output);
    else
        output_close(output);
    errno = output->failure;
    return output->failure ? output_error(output) : NULL;
}

void output_discard(struct output *output)
{
    if (output->is_open)
        close(output->fd);
    free(output->target);
    buffer_deinit(&output->buffer);
    *output = (struct output){0};
}
