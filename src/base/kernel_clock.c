#include "base/kernel_clock.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/number.h"

static int64_t offset_ns;

// The file's first line is "monotonic SECONDS NANOSECONDS". A kernel without it has no offsets.
static void read_offset(void)
{
    int fd = open("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    char text[128];
    ssize_t length = read(fd, text, sizeof text);
    close(fd);
    struct str rest = {text, length > 0 ? (size_t)length : 0};
    struct str line = str_take_until(&rest, '\n');
    str_take_word(&line);
    int64_t seconds, nanoseconds;
    if (number_parse_int(str_take_word(&line), &seconds) &&
        number_parse_int(str_take_word(&line), &nanoseconds))
        offset_ns = seconds * SECOND_NS + nanoseconds;
}

int64_t kernel_clock_shift_ns(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_offset);
    return -offset_ns;
}

int64_t kernel_clock_ns(void)
{
    int64_t shift_ns = kernel_clock_shift_ns();
    return clock_read_ns(CLOCK_MONOTONIC) + shift_ns;
}

int64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}
