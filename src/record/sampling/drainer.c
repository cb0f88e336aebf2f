#include "record/sampling/drainer.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/clock.h"

enum {
    MAX_PAUSE_MS = 50,
    BURST_PAUSE_MS = 2, // a starting process maps file after file
    // Beyond this the rings are left to overflow, and the kernel counts what is lost.
    MAX_BACKLOG_SIZE = 256 << 20,
    MAX_SPARES = 3,
    HIGHEST_PRIORITY = -20,
    MIN_SLICE_NS = 100000,
};

// Among many busy threads this one must still get its turn in time. A short slice, which Linux
// 6.12 lets anyone ask for, puts it early in the queue; a higher priority takes privilege.
static void ask_to_run_promptly(void)
{
    struct { // struct sched_attr, which few C libraries declare
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } wish = {sizeof wish, SCHED_OTHER, .nice = HIGHEST_PRIORITY, .runtime_ns = MIN_SLICE_NS};
    if (syscall(SYS_sched_setattr, 0, &wish, 0) == 0)
        return;
    wish.nice = getpriority(PRIO_PROCESS, 0);
    syscall(SYS_sched_setattr, 0, &wish, 0);
}

// Returns whether anything happened to a task.
static bool drain_round(struct drainer *drainer)
{
    struct round round = {.time_ns = clock_now_ns()};
    pthread_mutex_lock(&drainer->lock);
    if (drainer->spares.len)
        round.records = drainer->spares.items[--drainer->spares.len];
    pthread_mutex_unlock(&drainer->lock);

    VEC_EACH (ring, &drainer->sampler->task_rings)
        ring_drain(ring, drainer->events, &round.records);
    bool has_task_news = round.records.len;
    VEC_EACH (ring, &drainer->sampler->sample_rings)
        ring_drain(ring, drainer->events, &round.records);

    pthread_mutex_lock(&drainer->lock);
    VEC_PUSH(&drainer->rounds, round);
    drainer->backlog_bytes += round.records.len;
    pthread_mutex_unlock(&drainer->lock);
    eventfd_write(drainer->ready_fd, 1);
    return has_task_news;
}

static bool has_room(struct drainer *drainer)
{
    pthread_mutex_lock(&drainer->lock);
    size_t backlog_bytes = drainer->backlog_bytes;
    pthread_mutex_unlock(&drainer->lock);
    return backlog_bytes < MAX_BACKLOG_SIZE;
}

static void *drainer_run(void *argument)
{
    struct drainer *drainer = argument;
    ask_to_run_promptly();
    size_t cpu_count = drainer->sampler->cpus.len;
    AUTO_FREE struct pollfd *fds = NEW(struct pollfd, 1 + 2 * cpu_count);
    fds[0] = (struct pollfd){drainer->stop_fd, POLLIN};
    for (size_t i = 0; i < cpu_count; i++) {
        fds[1 + i] = (struct pollfd){drainer->sampler->sample_rings.items[i].fd, POLLIN};
        fds[1 + cpu_count + i] = (struct pollfd){drainer->sampler->task_rings.items[i].fd, POLLIN};
    }
    for (bool is_in_burst = false; !fds[0].revents;) {
        if (is_in_burst)
            poll(fds, 1 + cpu_count, BURST_PAUSE_MS);
        else
            poll(fds, 1 + 2 * cpu_count, MAX_PAUSE_MS);
        is_in_burst = (fds[0].revents || has_room(drainer)) && drain_round(drainer);
    }
    return NULL;
}

struct error *drainer_start(struct drainer *drainer, struct sampler *sampler,
                            const struct event_table *events)
{
    *drainer = (struct drainer){.ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                .stop_fd = eventfd(0, EFD_CLOEXEC),
                                .sampler = sampler,
                                .events = events,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    if (drainer->ready_fd < 0 || drainer->stop_fd < 0 ||
        (errno = pthread_create(&drainer->thread, NULL, drainer_run, drainer)))
        return error_from_errno("can't start a thread");
    drainer->is_running = true;
    return NULL;
}

void drainer_stop(struct drainer *drainer)
{
    if (!drainer->is_running)
        return;
    eventfd_write(drainer->stop_fd, 1);
    pthread_join(drainer->thread, NULL);
    drainer->is_running = false;
}

round_list drainer_take(struct drainer *drainer)
{
    eventfd_t count;
    eventfd_read(drainer->ready_fd, &count);
    pthread_mutex_lock(&drainer->lock);
    round_list rounds = drainer->rounds;
    drainer->rounds = (round_list){0};
    pthread_mutex_unlock(&drainer->lock);
    return rounds;
}

void drainer_give_back(struct drainer *drainer, struct round round)
{
    pthread_mutex_lock(&drainer->lock);
    drainer->backlog_bytes -= round.records.len;
    round.records.len = 0;
    bool is_wanted = drainer->spares.len < MAX_SPARES;
    if (is_wanted)
        VEC_PUSH(&drainer->spares, round.records);
    pthread_mutex_unlock(&drainer->lock);
    if (!is_wanted)
        buffer_deinit(&round.records);
}

void drainer_deinit(struct drainer *drainer)
{
    drainer_stop(drainer);
    if (drainer->sampler) {
        close(drainer->ready_fd);
        close(drainer->stop_fd);
    }
    VEC_EACH (round, &drainer->rounds)
        buffer_deinit(&round->records);
    VEC_FREE(&drainer->rounds);
    VEC_EACH (spare, &drainer->spares)
        buffer_deinit(spare);
    VEC_FREE(&drainer->spares);
    *drainer = (struct drainer){0};
}
