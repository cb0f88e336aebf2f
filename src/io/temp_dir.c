#include "io/temp_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/str.h"
#include "base/vec.h"
#include "io/file.h"

#define NAME_PREFIX "scorch-"
#define RESUMABLE_PREFIX NAME_PREFIX "resumable-"
#define LOCK_NAME ".scorch-lock"

enum { RESUMABLE_SECONDS = 7 * 24 * 3600 };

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

static bool is_private_folder(const char *path, struct stat *status)
{
    return lstat(path, status) == 0 && S_ISDIR(status->st_mode) && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IRWXG | S_IRWXO));
}

static void remove_if_abandoned(const char *path)
{
    struct stat status;
    if (!is_private_folder(path, &status) ||
        (str_starts_with(str_base_name(str_of(path)), RESUMABLE_PREFIX) &&
         time(NULL) - status.st_mtime < RESUMABLE_SECONDS))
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

static const char *parent_folder(void)
{
    const char *parent = getenv("TMPDIR");
    return parent && *parent ? parent : "/tmp";
}

// Returns a new string, and makes room first.
static char *path_in_parent(const char *prefix, const char *name)
{
    const char *parent = parent_folder();
    if (!existing.len)
        remove_abandoned(parent);
    AUTO_FREE char *absolute = realpath(parent, NULL);
    return memory_printf("%s/%s%s", absolute ?: parent, prefix, name);
}

struct error *temp_dir_new(char **path)
{
    const char *parent = parent_folder();
    AUTO_FREE char *made = path_in_parent(NAME_PREFIX, "XXXXXX");
    if (!mkdtemp(made))
        return error_from_errno("%s: can't make a temporary folder (TMPDIR chooses where)", parent);
    *path = memory_printf("%s", made);
    VEC_PUSH(&existing, {*path, lock(made)});
    return NULL;
}

// If the name is in use, or is another user's, this process gets an ordinary directory.
struct error *temp_dir_resume(const char *name, char **path, bool *was_there)
{
    AUTO_FREE char *wanted = path_in_parent(RESUMABLE_PREFIX, name);
    AUTO_FREE char *lock_name = memory_printf("%s/" LOCK_NAME, wanted);
    bool is_new = mkdir(wanted, S_IRWXU) == 0;
    struct stat status;
    int fd = is_private_folder(wanted, &status)
                 ? open(lock_name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR)
                 : -1;
    *was_there = false;
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0) {
        if (fd >= 0)
            close(fd);
        return temp_dir_new(path);
    }
    *was_there = !is_new;
    *path = memory_printf("%s", wanted);
    VEC_PUSH(&existing, {*path, fd});
    return NULL;
}

char *temp_dir_find_other(const char *start, const char *own)
{
    AUTO_FREE char *parent = path_in_parent("", "");
    AUTO_FREE char *wanted = memory_printf(RESUMABLE_PREFIX "%s", start);
    DIR *folder = opendir(parent);
    if (!folder)
        return NULL;
    char *newest = NULL;
    time_t newest_time = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        AUTO_FREE char *path = memory_printf("%s%s", parent, entry->d_name);
        struct stat status;
        if (!str_starts_with(str_of(entry->d_name), wanted) || !strcmp(path, own) ||
            !is_private_folder(path, &status) || status.st_mtime < newest_time)
            continue;
        free(newest);
        newest = memory_printf("%s", path);
        newest_time = status.st_mtime;
    }
    closedir(folder);
    return newest;
}

void temp_dir_keep(char **path)
{
    for (size_t at = existing.len; at--;)
        if (existing.items[at].path == *path) {
            close(existing.items[at].lock_fd);
            existing.items[at] = existing.items[--existing.len];
        }
    free(*path);
    *path = NULL;
}

// NFS can't remove a directory that has an open file, so the lock goes first.
static void remove_existing(size_t at)
{
    // Half of a directory must not be resumed, so it loses its name while it is still locked.
    const char *path = existing.items[at].path;
    struct str name = str_base_name(str_of(path));
    AUTO_FREE char *doomed =
        memory_printf("%.*s" NAME_PREFIX "ended-%d", (int)(name.ptr - path), path, getpid());
    if (str_starts_with(name, RESUMABLE_PREFIX) && rename(path, doomed) == 0)
        path = doomed;
    if (existing.items[at].lock_fd >= 0)
        close(existing.items[at].lock_fd);
    folder_remove(path);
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
