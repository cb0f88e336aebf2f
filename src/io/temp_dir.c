#include "io/temp_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/str.h"
#include "base/vec.h"
#include "io/file.h"

#define NAME_PREFIX "scorch-"
#define LOCK_NAME ".scorch-lock"

static VEC(struct temp_dir {
    const char *path;
    int lock_fd;
}) existing;

// The file gets its name only once it is locked, so the directory never looks abandoned.
static int lock(const char *path)
{
    AUTO_FREE char *name = memory_printf("%s/" LOCK_NAME, path);
    AUTO_FREE char *first_name = memory_printf("%s.new", name);
    int fd = open(first_name, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        (void)rename(first_name, name);
    return fd;
}

static void remove_if_abandoned(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IRWXG | S_IRWXO)))
        return;
    AUTO_FREE char *name = memory_printf("%s/" LOCK_NAME, path);
    int fd = open(name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return;
    bool is_abandoned = flock(fd, LOCK_EX | LOCK_NB) == 0;
    close(fd);
    if (is_abandoned)
        folder_remove(path);
}

static void remove_abandoned(const char *parent)
{
    DIR *folder = opendir(parent);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!str_starts_with(str_of(entry->d_name), NAME_PREFIX))
            continue;
        AUTO_FREE char *path = memory_printf("%s/%s", parent, entry->d_name);
        remove_if_abandoned(path);
    }
    closedir(folder);
}

struct error *temp_dir_new(char **path)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    if (!existing.len)
        remove_abandoned(parent);
    AUTO_FREE char *absolute = realpath(parent, NULL);
    AUTO_FREE char *made = memory_printf("%s/" NAME_PREFIX "XXXXXX", absolute ? absolute : parent);
    if (!mkdtemp(made))
        return error_from_errno("%s: can't make a temporary folder (TMPDIR chooses where)", parent);
    *path = memory_printf("%s", made);
    VEC_PUSH(&existing, {*path, lock(made)});
    return NULL;
}

// NFS can't remove a directory that has an open file, so the lock goes first.
static void remove_existing(size_t at)
{
    if (existing.items[at].lock_fd >= 0)
        close(existing.items[at].lock_fd);
    folder_remove(existing.items[at].path);
    existing.items[at] = existing.items[--existing.len];
}

void temp_dir_free(char **path)
{
    for (size_t at = existing.len; at--;)
        if (existing.items[at].path == *path)
            remove_existing(at);
    free(*path);
    *path = NULL;
}

void temp_dirs_remove_all(void)
{
    while (existing.len)
        remove_existing(existing.len - 1);
}
