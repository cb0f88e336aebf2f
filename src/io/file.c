#include "io/file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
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

static bool starts_with(const char *path, const char *magic, struct stat *status)
{
    if (stat(path, status) < 0 || !S_ISREG(status->st_mode))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char bytes[SELFMAG];
    ssize_t count = read(fd, bytes, sizeof bytes);
    close(fd);
    return str_starts_with((struct str){bytes, count < 0 ? 0 : (size_t)count}, magic);
}

bool path_is_elf(const char *path)
{
    struct stat status;
    return starts_with(path, ELFMAG, &status);
}

bool path_is_program(const char *path)
{
    struct stat status;
    return path_is_elf(path) || (starts_with(path, "#!", &status) && (status.st_mode & S_IXUSR));
}

void fd_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

char *path_made_absolute(const char *path)
{
    AUTO_FREE char *folder = *path == '/' ? NULL : getcwd(NULL, 0);
    return memory_printf("%s%s%s", folder ?: "", folder ? "/" : "", path);
}

static struct error *make_folders(const char *folder, mode_t mode)
{
    AUTO_FREE char *path = memory_printf("%s/", folder);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, mode) < 0 && errno != EEXIST)
            return error_from_errno("%s: can't make the folder", path);
    }
    return NULL;
}

struct error *folders_make(const char *folder)
{
    return make_folders(folder, ACCESSPERMS);
}

struct error *folders_make_private(const char *folder)
{
    return make_folders(folder, S_IRWXU);
}

// Some builds, such as Go's, leave folders that their owner may not write to.
static int unlock_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    if (S_ISDIR(status->st_mode) && (status->st_mode & S_IRWXU) != S_IRWXU)
        chmod(path, S_IRWXU);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    enum { MAX_OPEN_DIRECTORIES = 16 };
    nftw(path, unlock_entry, MAX_OPEN_DIRECTORIES, FTW_PHYS | FTW_MOUNT);
    nftw(path, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
