#include "io/file.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/str.h"

static bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_is_open_as(const struct stat *file, int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && file_is_same(&status, file);
}

bool path_leads_to(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && file_is_same(&status, file);
}

bool path_is_program(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char bytes[SELFMAG];
    ssize_t count = read(fd, bytes, sizeof bytes);
    close(fd);
    struct str head = {bytes, count < 0 ? 0 : (size_t)count};
    return str_is(head, ELFMAG) || (str_starts_with(head, "#!") && (status.st_mode & S_IXUSR));
}
