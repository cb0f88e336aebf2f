#include "io/source.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static struct error *open_path(const struct source *source, int *fd)
{
    *fd = open(source->path, O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? error_from_errno("can't open") : NULL;
}

static struct error *duplicate(const struct source *source, int *fd)
{
    *fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
    return *fd < 0 ? error_from_errno("can't open") : NULL;
}

static struct error *rewind_and_duplicate(const struct source *source, int *fd)
{
    if (lseek(source->fd, 0, SEEK_SET) < 0)
        return error_from_errno("can't open");
    return duplicate(source, fd);
}

struct source source_of_path(const char *path)
{
    if (!strcmp(path, "-"))
        return (struct source){.name = "standard input", .open = duplicate, .fd = STDIN_FILENO};
    return (struct source){.name = path, .open = open_path, .path = path, .fd = -1};
}

struct source source_of_descriptor(int fd, const char *name)
{
    return (struct source){.name = name, .open = rewind_and_duplicate, .fd = fd};
}
