// Preloaded into scorch, it makes a fault strike at an exact moment. The environment chooses:
//   NO_TMPFILE        files without a name are refused, as on NFS
//   FULL_DISK         a file takes half of its first write, and no more
//   CTRL_C_AFTER      "write" (to a file) or "naming" (of a temporary file)
//   SHRINK            a file that is cut to SHRINK_TO bytes after SHRINK_AFTER: "read" or "mmap"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

__attribute__((constructor)) static void spare_children(void)
{
    unsetenv("LD_PRELOAD");
}

static bool is_chosen(const char *variable, const char *moment)
{
    const char *chosen = getenv(variable);
    return chosen && !strcmp(chosen, moment);
}

static void press_ctrl_c(const char *moment)
{
    if (is_chosen("CTRL_C_AFTER", moment))
        kill(getpid(), SIGINT);
}

static void shrink(const char *moment, int fd)
{
    const char *path = getenv("SHRINK"), *size = getenv("SHRINK_TO");
    struct stat used, wanted;
    if (path && size && is_chosen("SHRINK_AFTER", moment) && !fstat(fd, &used) &&
        !stat(path, &wanted) && used.st_ino == wanted.st_ino && used.st_dev == wanted.st_dev &&
        truncate(path, strtol(size, NULL, 10)))
        abort();
}

int open(const char *path, int flags, ...)
{
    bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
    if (is_nameless && getenv("NO_TMPFILE")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    va_list rest;
    va_start(rest, flags);
    mode_t mode = is_nameless || (flags & O_CREAT) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    if (fd >= 0 && (flags & O_EXCL))
        press_ctrl_c("naming");
    return fd;
}

int linkat(int old_folder, const char *old_path, int folder, const char *path, int flags)
{
    int status = (int)syscall(SYS_linkat, old_folder, old_path, folder, path, flags);
    if (!status)
        press_ctrl_c("naming");
    return status;
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    struct stat status;
    bool is_file = !fstat(fd, &status) && S_ISREG(status.st_mode);
    if (!is_file || !(getenv("FULL_DISK") || is_chosen("CTRL_C_AFTER", "write")))
        return syscall(SYS_write, fd, bytes, size);
    if (getenv("FULL_DISK") && status.st_size) {
        errno = ENOSPC;
        return -1;
    }
    ssize_t count = syscall(SYS_write, fd, bytes, (size + 1) / 2);
    press_ctrl_c("write");
    return count;
}

ssize_t read(int fd, void *bytes, size_t size)
{
    ssize_t count = syscall(SYS_read, fd, bytes, size);
    shrink("read", fd);
    return count;
}

void *mmap(void *start, size_t size, int protection, int flags, int fd, off_t offset)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void *mapped = (void *)syscall(SYS_mmap, start, size, protection, flags, fd, offset);
    if (fd >= 0)
        shrink("mmap", fd);
    return mapped;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
