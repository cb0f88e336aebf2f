#include "experiment/occupancy.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "record/clock.h"
#include "record/process/proc.h"

// The pause between counts grows with the run, from the first of these to the second.
#define MIN_PAUSE_NS MILLISECOND_NS
#define MAX_PAUSE_NS (20 * MILLISECOND_NS)
enum { PAUSES_PER_RUN = 100 };

// Every program waits a little as it starts, and runtimes have helper threads. So a command may
// wait, or use more CPUs, for this share of its work and this much more. Both are rules of thumb.
static const double TOLERATED_SHARE = 0.15;
#define TOLERATED_NS (5 * MILLISECOND_NS)

static void add_children(uint32_t pid, uint32_t tid, struct buffer *text, id_list *family)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/task/%" PRIu32 "/children", pid, tid);
    if (!proc_read(path, text))
        return;
    int64_t child;
    for (struct str rest = buffer_str(text); rest.len;)
        if (number_parse_int(str_take_until(&rest, ' '), &child))
            VEC_PUSH(family, (uint32_t)child);
}

// Returns -1 if the command has ended.
static int count_runnable(uint32_t command)
{
    CLEANUP(id_list_deinit) id_list family = {0}, threads = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    int runnable = 0;
    VEC_PUSH(&family, command);
    for (size_t i = 0; i < family.len; i++) {
        uint32_t pid = family.items[i];
        threads.len = 0;
        proc_list_threads(pid, &threads);
        VEC_EACH (tid, &threads) {
            struct thread_status status;
            runnable += proc_read_thread(pid, *tid, &text, &status) && status.state == 'R';
            add_children(pid, *tid, &text, &family);
        }
    }
    return runnable || proc_is_alive(command) ? runnable : -1;
}

static void *count_until_stopped(void *untyped)
{
    struct occupancy_watch *watch = untyped;
    for (int64_t start_ns = clock_now_ns(); !watch->must_stop;) {
        int64_t pause_ns = (clock_now_ns() - start_ns) / PAUSES_PER_RUN;
        pause_ns = MIN(MAX(pause_ns, MIN_PAUSE_NS), MAX_PAUSE_NS);
        nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
        int runnable = count_runnable((uint32_t)watch->pid);
        if (runnable < 0)
            break;
        *(runnable > 1 ? &watch->crowded_ns
          : runnable   ? &watch->single_ns
                       : &watch->idle_ns) += pause_ns;
    }
    return NULL;
}

struct error *occupancy_watch_start(void *untyped, pid_t pid)
{
    struct occupancy_watch *watch = untyped;
    if (watch->has_started) // by an attempt that failed
        occupancy_watch_end(watch, &(struct child_exit){0});
    *watch = (struct occupancy_watch){.pid = pid};
    watch->has_started = proc_has_own_ids() && access("/proc/thread-self/children", R_OK) == 0 &&
                         !pthread_create(&watch->thread, NULL, count_until_stopped, watch);
    return NULL;
}

static bool is_notable(int64_t part_ns, int64_t work_ns)
{
    return (double)(part_ns - TOLERATED_NS) > TOLERATED_SHARE * (double)work_ns;
}

enum occupancy occupancy_watch_end(struct occupancy_watch *watch, const struct child_exit *end)
{
    if (!watch->has_started)
        return OCCUPANCY_UNKNOWN;
    watch->must_stop = true;
    pthread_join(watch->thread, NULL);
    watch->has_started = false;
    if (is_notable(end->cpu_ns - end->wall_ns, end->wall_ns) ||
        is_notable(watch->crowded_ns, watch->single_ns + watch->crowded_ns))
        return OCCUPANCY_SEVERAL_CPUS;
    int64_t idle_ns = MIN(watch->idle_ns, end->wall_ns - end->cpu_ns);
    return is_notable(idle_ns, end->cpu_ns) ? OCCUPANCY_WAITS : OCCUPANCY_ONE_CPU;
}
