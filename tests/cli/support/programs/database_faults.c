// Preloaded, it counts the calls by which SQLite changes files. At the one that KILL_AT numbers the
// process is killed, and from the one that FULL_FROM numbers the disk is full.

#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static long calls;

static bool has_reached(const char *variable)
{
    const char *number = getenv(variable);
    return number && calls >= strtol(number, NULL, 10);
}

static void count_call(void)
{
    calls++;
    if (has_reached("KILL_AT"))
        raise(SIGKILL);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    count_call();
    if (!has_reached("FULL_FROM"))
        return syscall(SYS_pwrite64, fd, bytes, size, offset);
    errno = ENOSPC;
    return -1;
}

// Only a power cut would show the difference, and the tests are quicker without it.
int fdatasync(int fd)
{
    count_call();
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
