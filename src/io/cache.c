// An entry is a file of its contents and then their checksum.
//
// A reader often wants a small part of a large entry, and the checksum would make it read all. So a
// checked file gets a seal: the nanoseconds of its time of modification are set to a hash. Writing
// to the file breaks the seal, and so does a restart, which may have lost part of the file.
#include "io/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "io/file.h"
#include "io/output.h"

#define SUFFIX ".scorch-cache" // no other file is ever removed

enum {
    MAX_TOTAL_SIZE = 1 << 30,
    SHARE_OF_FREE_SPACE = 10,
    MAX_ID_DIGITS = 64,
    HOUR_SECONDS = 3600,
    MAX_IDLE_SECONDS = 30 * 24 * HOUR_SECONDS,
    CHECKSUM_SIZE = sizeof(uint64_t),
};

uint64_t boot_number(void)
{
    char text[64];
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t size = read(fd, text, sizeof text);
    close(fd);
    return size > 0 ? hash_bytes(text, (size_t)size) : 0;
}

// The folder.

static bool is_absolute(const char *path)
{
    return path && *path == '/';
}

// Under sudo the environment may name another user's home, where root must leave nothing.
static bool is_own_folder(const char *path)
{
    struct stat status;
    return is_absolute(path) && stat(path, &status) == 0 && status.st_uid == geteuid();
}

// Returns a new string, or NULL if there is to be no cache.
static char *find_folder(bool makes_parent)
{
    const char *chosen = getenv("SCORCH_CACHE_DIR"), *caches = getenv("XDG_CACHE_HOME");
    if (chosen)
        return is_absolute(chosen) ? memory_printf("%s", chosen) : NULL;
    AUTO_FREE char *usual = NULL;
    if (!is_absolute(caches) && is_own_folder(getenv("HOME"))) {
        caches = usual = memory_printf("%s/.cache", getenv("HOME"));
        if (makes_parent)
            mkdir(usual, S_IRWXU);
    }
    return is_own_folder(caches) ? memory_printf("%s/scorch", caches) : NULL;
}

static bool only_we_may_write(int fd, struct stat *status)
{
    return fstat(fd, status) == 0 && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

// Returns -1 on failure.
static int open_folder(bool makes_it)
{
    AUTO_FREE char *path = find_folder(makes_it);
    if (path && makes_it)
        mkdir(path, S_IRWXU);
    int fd = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    struct stat status;
    if (fd < 0 || only_we_may_write(fd, &status))
        return fd;
    close(fd);
    return -1;
}

// Entries.

static char *name_of(struct cache_key key)
{
    struct str id = str_first(key.build_id, MIN(key.build_id.len, (size_t)MAX_ID_DIGITS));
    return memory_printf("%.*s-%016" PRIx64 SUFFIX, STR_ARGS(id), key.variety);
}

static uint64_t checksum_of(const char *name, struct str contents)
{
    return hash_bytes(contents.ptr, contents.len) ^ hash_bytes(name, strlen(name));
}

// Returns -1, which no file has, if a restart can't be noticed.
static long seal_of(const char *name, off_t size, time_t seconds)
{
    uint64_t facts[] = {boot_number(), hash_bytes(name, strlen(name)), (uint64_t)size,
                        (uint64_t)seconds};
    return facts[0] ? (long)(hash_bytes(facts, sizeof facts) % 1000000000) : -1;
}

// The seconds say when the entry was last used.
static void seal(int fd, const char *name, off_t size)
{
    time_t now = time(NULL);
    futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {now, seal_of(name, size, now)}});
}

struct str cache_map(struct cache_key key)
{
    CLEANUP(fd_close) int folder = key.build_id.len ? open_folder(false) : -1;
    if (folder < 0)
        return STR("");
    AUTO_FREE char *name = name_of(key);
    CLEANUP(fd_close)
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || !only_we_may_write(fd, &status) || status.st_size <= CHECKSUM_SIZE)
        return STR("");
    const char *start = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (start == MAP_FAILED)
        return STR("");

    struct str contents = {start, (size_t)status.st_size - CHECKSUM_SIZE};
    bool is_sealed = status.st_mtim.tv_nsec == seal_of(name, status.st_size, status.st_mtime);
    if (!is_sealed &&
        memcmp(str_end(contents), &(uint64_t){checksum_of(name, contents)}, CHECKSUM_SIZE) != 0) {
        cache_unmap(contents);
        return STR("");
    }
    if (!is_sealed || time(NULL) - status.st_mtime > HOUR_SECONDS)
        seal(fd, name, status.st_size);
    return contents;
}

void cache_unmap(struct str contents)
{
    if (contents.len)
        munmap((void *)contents.ptr, contents.len + CHECKSUM_SIZE);
}

struct listed_entry {
    uint64_t used; // in seconds
    uint64_t size;
    char *name;
};

typedef VEC(struct listed_entry) entry_list;

static void entry_list_deinit(entry_list *entries)
{
    VEC_EACH (entry, entries)
        free(entry->name);
    VEC_FREE(entries);
}

// Returns their total size.
static uint64_t list_entries(int folder, entry_list *entries)
{
    struct dirent **found = NULL;
    uint64_t total = 0;
    for (int i = 0, count = scandirat(folder, ".", &found, NULL, NULL); i < count; i++) {
        const char *name = found[i]->d_name;
        struct stat status;
        if (str_ends_with(str_of(name), SUFFIX) &&
            fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            VEC_PUSH(entries, {(uint64_t)MAX(status.st_mtime, 0), (uint64_t)status.st_size,
                               memory_printf("%s", name)});
            total += (uint64_t)status.st_size;
        }
        free(found[i]);
    }
    free(found);
    VEC_SORT_BY_KEY(entries);
    return total;
}

static bool make_room(int folder, uint64_t size)
{
    CLEANUP(entry_list_deinit) entry_list entries = {0};
    uint64_t total = list_entries(folder, &entries);
    struct statvfs disk;
    if (fstatvfs(folder, &disk) < 0)
        return false;
    uint64_t limit = MIN((disk.f_bavail * disk.f_frsize + total) / SHARE_OF_FREE_SPACE,
                         (uint64_t)MAX_TOTAL_SIZE);
    if (size > limit)
        return false;
    VEC_EACH (entry, &entries) {
        bool is_idle = entry->used + MAX_IDLE_SECONDS < (uint64_t)time(NULL);
        if ((is_idle || total + size > limit) && unlinkat(folder, entry->name, 0) == 0)
            total -= entry->size;
    }
    return total + size <= limit;
}

// The file gets its name only when it is whole, so a process that is killed leaves nothing.
void cache_add(struct cache_key key, struct str contents)
{
    CLEANUP(fd_close) int folder = key.build_id.len ? open_folder(true) : -1;
    if (folder < 0)
        return;
    AUTO_FREE char *name = name_of(key);
    unlinkat(folder, name, 0);
    CLEANUP(fd_close)
    int fd = openat(folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, S_IRUSR | S_IWUSR);
    size_t size = contents.len + CHECKSUM_SIZE;
    if (fd < 0 || !make_room(folder, size))
        return;
    uint64_t checksum = checksum_of(name, contents);
    if (!fd_write_all(fd, contents) ||
        !fd_write_all(fd, (struct str){(const char *)&checksum, sizeof checksum}))
        return;
    seal(fd, name, (off_t)size);
    AUTO_FREE char *self = memory_printf("/proc/self/fd/%d", fd);
    (void)!linkat(AT_FDCWD, self, folder, name, AT_SYMLINK_FOLLOW);
}
