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
    HURRY_NS = 200 * 1000 * 1000,
    // With more CPUs than this, each wake would serve only the ring that caused it.
    MANY_CPUS = 8,
    GATHERING_PAUSE_MS = 1,
    // Beyond this the rings are left to overflow, and the kernel counts what is lost.
    MAX_BACKLOG_SIZE = 256 << 20,
    MAX_SPARES = 4,
    RELIEFS_AT_ONCE = 4, // a late drainer may not get a second chance in time
    MAX_RELIEFS = 16,
    // A thread that is preempted while it holds a ring waits in proportion to how long it ran, so
    // relief comes often and takes little.
    RELIEF_PAUSE_MS = 15,
    HIGHEST_PRIORITY = -20,
    MIN_SLICE_NS = 100000,
};

// A ring wakes its readers when it is a quarter full.
static const double late_fullness = 0.35, fullness_worth_relief = 0.04;

// Among many busy threads this one must still get its turn in time. A short slice, which Linux
// 6.12 lets anyone ask for, puts it early in the queue; a higher priority takes privilege.
void thread_ask_to_run_promptly(void)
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

static struct buffer take_spare(struct drainer *drainer)
{
    pthread_mutex_lock(&drainer->lock);
    struct buffer spare =
        drainer->spares.len ? drainer->spares.items[--drainer->spares.len] : (struct buffer){0};
    pthread_mutex_unlock(&drainer->lock);
    return spare;
}

static void add_part(struct drainer *drainer, struct buffer records)
{
    pthread_mutex_lock(&drainer->lock);
    buffer_list *list = records.len ? &drainer->parts : &drainer->spares;
    VEC_PUSH(list, records);
    drainer->backlog_bytes += records.len;
    pthread_mutex_unlock(&drainer->lock);
}

static bool has_room(struct drainer *drainer)
{
    pthread_mutex_lock(&drainer->lock);
    size_t backlog_bytes = drainer->backlog_bytes;
    pthread_mutex_unlock(&drainer->lock);
    return backlog_bytes < MAX_BACKLOG_SIZE;
}

// Returns an array of the request to stop, the rings of samples, and the rings of tasks.
static struct pollfd *list_descriptors(const struct drainer *drainer)
{
    size_t cpu_count = drainer->sampler->cpus.len;
    struct pollfd *fds = NEW(struct pollfd, 1 + 2 * cpu_count);
    fds[0] = (struct pollfd){drainer->stop_fd, POLLIN};
    for (size_t i = 0; i < cpu_count; i++) {
        fds[1 + i] = (struct pollfd){drainer->sampler->sample_rings.items[i].fd, POLLIN};
        fds[1 + cpu_count + i] = (struct pollfd){drainer->sampler->task_rings.items[i].fd, POLLIN};
    }
    return fds;
}

// The ring stays locked until its records are queued, so that no round can pass them by.
static void relieve_ring(struct drainer *drainer, size_t index)
{
    struct ring *ring = &drainer->sampler->sample_rings.items[index];
    if (ring_fullness(ring) < fullness_worth_relief || !has_room(drainer) ||
        pthread_mutex_trylock(&drainer->ring_locks[index]))
        return;
    struct buffer records = take_spare(drainer);
    ring_drain(ring, drainer->events, &records);
    add_part(drainer, records);
    pthread_mutex_unlock(&drainer->ring_locks[index]);
}

// It inherits the drainer's priority.
static void *relief_run(void *argument)
{
    struct drainer *drainer = argument;
    size_t cpu_count = drainer->sampler->cpus.len;
    AUTO_FREE struct pollfd *fds = list_descriptors(drainer);
    while (!fds[0].revents) {
        for (size_t i = 0; i < cpu_count; i++)
            relieve_ring(drainer, i);
        poll(fds, 1, GATHERING_PAUSE_MS);
        poll(fds, 1 + cpu_count, RELIEF_PAUSE_MS);
    }
    return NULL;
}

static void call_relief_if_late(struct drainer *drainer)
{
    bool is_late = false;
    VEC_EACH (ring, &drainer->sampler->sample_rings)
        is_late |= ring_fullness(ring) > late_fullness;
    if (!is_late || drainer->reliefs.len >= MAX_RELIEFS)
        return;
    pthread_t relief;
    for (int i = 0; i < RELIEFS_AT_ONCE && !pthread_create(&relief, NULL, relief_run, drainer); i++)
        VEC_PUSH(&drainer->reliefs, relief);
}

// Returns whether the next round should follow soon.
static bool drain_round(struct drainer *drainer)
{
    struct sampler *sampler = drainer->sampler;
    int64_t time_ns = clock_now_ns();
    struct buffer records = take_spare(drainer);
    VEC_EACH (ring, &sampler->task_rings)
        ring_drain(ring, drainer->events, &records);
    bool has_task_news = records.len;
    command_lines_notice(drainer->command_lines, drainer->events, buffer_str(&records));
    for (size_t i = 0; i < sampler->sample_rings.len; i++) {
        pthread_mutex_lock(&drainer->ring_locks[i]);
        ring_drain(&sampler->sample_rings.items[i], drainer->events, &records);
        pthread_mutex_unlock(&drainer->ring_locks[i]);
    }
    wait_watcher_take(drainer->wait_watcher, &records);
    listener_drain(drainer->listener, &records);
    if (runtimes_preview(drainer->runtimes, drainer->events, buffer_str(&records)))
        drainer->hurry_until_ns = time_ns + HURRY_NS;
    add_part(drainer, records);

    pthread_mutex_lock(&drainer->lock);
    VEC_PUSH(&drainer->rounds, {time_ns, drainer->parts});
    drainer->parts = (buffer_list){0};
    pthread_mutex_unlock(&drainer->lock);
    eventfd_write(drainer->ready_fd, 1);
    return has_task_news || time_ns < drainer->hurry_until_ns;
}

static void *drainer_run(void *argument)
{
    struct drainer *drainer = argument;
    thread_ask_to_run_promptly();
    size_t cpu_count = drainer->sampler->cpus.len;
    AUTO_FREE struct pollfd *fds = list_descriptors(drainer);
    for (bool is_in_burst = false;;) {
        if (cpu_count > MANY_CPUS)
            poll(fds, 1, GATHERING_PAUSE_MS);
        if (is_in_burst)
            poll(fds, 1 + cpu_count, BURST_PAUSE_MS);
        else
            poll(fds, 1 + 2 * cpu_count, MAX_PAUSE_MS);
        if (fds[0].revents)
            break;
        is_in_burst = false;
        if (has_room(drainer)) {
            call_relief_if_late(drainer);
            is_in_burst = drain_round(drainer);
        }
    }
    VEC_EACH (relief, &drainer->reliefs)
        pthread_join(*relief, NULL);
    drain_round(drainer);
    return NULL;
}

struct error *drainer_start(struct drainer *drainer, struct sampler *sampler,
                            struct listener *listener, const struct event_table *events,
                            struct command_lines *command_lines, struct runtimes *runtimes,
                            struct wait_watcher *wait_watcher)
{
    *drainer = (struct drainer){.ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                .stop_fd = eventfd(0, EFD_CLOEXEC),
                                .sampler = sampler,
                                .listener = listener,
                                .events = events,
                                .command_lines = command_lines,
                                .runtimes = runtimes,
                                .wait_watcher = wait_watcher,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    drainer->ring_locks = NEW(pthread_mutex_t, sampler->cpus.len);
    for (size_t i = 0; i < sampler->cpus.len; i++)
        pthread_mutex_init(&drainer->ring_locks[i], NULL);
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

static void free_buffers(buffer_list *buffers)
{
    VEC_EACH (buffer, buffers)
        buffer_deinit(buffer);
    VEC_FREE(buffers);
}

void drainer_give_back(struct drainer *drainer, struct round round)
{
    pthread_mutex_lock(&drainer->lock);
    VEC_EACH (part, &round.parts) {
        drainer->backlog_bytes -= part->len;
        part->len = 0;
    }
    while (round.parts.len && drainer->spares.len < MAX_SPARES)
        VEC_PUSH(&drainer->spares, round.parts.items[--round.parts.len]);
    pthread_mutex_unlock(&drainer->lock);
    free_buffers(&round.parts);
}

void drainer_deinit(struct drainer *drainer)
{
    drainer_stop(drainer);
    if (drainer->sampler) {
        close(drainer->ready_fd);
        close(drainer->stop_fd);
    }
    VEC_EACH (round, &drainer->rounds)
        free_buffers(&round->parts);
    VEC_FREE(&drainer->rounds);
    free_buffers(&drainer->spares);
    VEC_FREE(&drainer->reliefs);
    free(drainer->ring_locks);
    *drainer = (struct drainer){0};
}
