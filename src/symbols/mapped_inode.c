#include "symbols/mapped_inode.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "base/kernel_clock.h"
#include "base/number.h"
#include "symbols/elf/file.h"
#include "symbols/lines.h"

static const double SLACK_SECONDS = 0.05; // for the scheduler's tick, and for clocks that drift

static double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds_now(clockid_t clock)
{
    return (double)clock_read_ns(clock) / 1e9;
}

// perf's clock is the scheduler's, which no system call reads. A task's statistics give a time that
// is no later than that clock's. Returns 0 if they can't be had.
static double scheduler_seconds(void)
{
    struct stat status;
    CLEANUP(line_reader_deinit)
    struct line_reader reader =
        line_reader_of(open_regular_file("/proc/thread-self/sched", &status));
    if (reader.fd < 0)
        return 0;
    int64_t ms = 0;
    for (struct str line; !ms && line_reader_next(&reader, &line);) {
        bool is_time = str_starts_with(line, "se.exec_start");
        struct str value = str_take_last_word(&line);
        if (is_time && !number_parse_int(str_take_until(&value, '.'), &ms))
            break;
    }
    close(reader.fd);
    return (double)ms / 1e3;
}

// Each doubt makes the mapping seem later than it was, and so does a restart of the machine. A file
// is therefore never taken for newer than it is.
static bool was_written_since(const struct stat *status, uint64_t mapped_ns)
{
    double clock = MIN(scheduler_seconds(),
                       MIN(seconds_now(CLOCK_MONOTONIC), seconds_now(CLOCK_MONOTONIC_RAW)));
    double now = seconds_now(CLOCK_REALTIME), written = seconds_of(status->st_mtim);
    return written <= now && written > now - clock + (double)mapped_ns / 1e9 + SLACK_SECONDS;
}

bool mapped_inode_was_replaced(const struct mapped_inode *mapped, const char *path)
{
    struct stat status;
    int fd = mapped->inode ? open_regular_file(path, &status) : -1;
    if (fd < 0)
        return false;
    // A linker's new file often gets the number of the one that it deleted, but a new generation.
    long generation = 0;
    bool is_reused = mapped->generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
                     (uint32_t)generation != (uint32_t)mapped->generation;
    close(fd);
    // On overlayfs and btrfs, stat and the kernel's record may disagree about both numbers.
    uint64_t device = major(status.st_dev) | (uint64_t)minor(status.st_dev) << 32;
    if (device == mapped->device && (status.st_ino != mapped->inode || is_reused))
        return true;
    return mapped->time_ns && was_written_since(&status, mapped->time_ns);
}

// Here each doubt makes the time seem earlier. One from before this boot can't be placed at all,
// and neither can such a file.
bool file_is_older_than(const struct stat *status, uint64_t time_ns)
{
    double clock = MAX(scheduler_seconds(),
                       MAX(seconds_now(CLOCK_BOOTTIME), seconds_now(CLOCK_MONOTONIC_RAW)));
    double time = (double)time_ns / 1e9;
    double written = seconds_of(status->st_mtim) - (seconds_now(CLOCK_REALTIME) - clock);
    return time <= clock && written > 0 && written < time - SLACK_SECONDS;
}
