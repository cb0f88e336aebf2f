#include "record/runtimes/leftovers.h"

#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "symbols/elf/file.h"

void leftovers_init(struct leftovers *leftovers)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now); // which files' times are taken from
    *leftovers = (struct leftovers){PTHREAD_MUTEX_INITIALIZER, .since_ns = file_time_ns(now)};
}

void leftovers_add(struct leftovers *leftovers, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *path = memory_vprintf(format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&leftovers->lock);
    intern_add(&leftovers->paths, str_of(path));
    pthread_mutex_unlock(&leftovers->lock);
}

void leftovers_remove_now(const struct leftovers *leftovers, const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    // Some file systems keep only whole seconds.
    int64_t rounding_ns = status.st_mtim.tv_nsec ? 0 : 1000000000;
    if (file_time_ns(status.st_mtim) + rounding_ns >= leftovers->since_ns)
        unlink(path);
}

void leftovers_close(struct leftovers *leftovers)
{
    for (uint32_t id = 1; id < intern_count(&leftovers->paths); id++)
        leftovers_remove_now(leftovers, intern_get(&leftovers->paths, id).ptr);
    intern_deinit(&leftovers->paths);
}
