#include "record/sampling/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/process/proc.h"
#include "record/sampling/capabilities.h"

enum { WORD = sizeof(uint64_t) };

// The buffer belongs to an idle event on the recorder itself. One that belonged to a recorded
// thread would stop waking its reader when that thread ended.
// `size` is a power of two, and at least a page. Returns false and sets errno on failure.
static bool ring_open(struct ring *ring, uint32_t cpu, size_t size, size_t wake_at_bytes)
{
    struct perf_event_attr owner = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    owner.watermark = true;
    owner.wakeup_watermark = (uint32_t)wake_at_bytes;
    int fd = event_attr_open(&owner, 0, (int)cpu);
    if (fd < 0)
        return false;
    size_t page = (size_t)getpagesize();
    void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        int cause = errno;
        close(fd);
        errno = cause;
        return false;
    }
    *ring = (struct ring){fd, memory, (const char *)memory + page, size};
    return true;
}

static void ring_close(struct ring *ring)
{
    if (ring->control) {
        munmap(ring->control, (size_t)getpagesize() + ring->size);
        close(ring->fd);
    }
    *ring = (struct ring){0};
}

// The kernel reserves a fixed space for each sample's stack copy: the sample ends with the size of
// that space, the space itself, and how much of it is used. This writes the record to `out` without
// the unused part, and returns its new size. `out` may be where the record already is.
static size_t copy_shortened(const char *bytes, size_t size, const struct event_table *events,
                             char *out)
{
    struct record record = record_at(bytes);
    struct perf_sample sample;
    if (record.type != PERF_RECORD_SAMPLE || !record_read_sample(events, record, &sample) ||
        !sample.stack.len || sample.is_stack_copy_full) {
        memmove(out, bytes, size);
        return size;
    }
    size_t start = (size_t)(sample.stack.ptr - bytes);
    uint64_t used = sample.stack.len;
    uint64_t room = used / WORD * WORD + WORD; // with some to spare, to show that it wasn't full
    uint16_t new_size = (uint16_t)(start + room + WORD);
    memmove(out, bytes, start + room);
    memcpy(out + offsetof(struct perf_event_header, size), &new_size, sizeof new_size);
    memcpy(out + start - WORD, &room, WORD);
    memcpy(out + start + room, &used, WORD);
    return new_size;
}

void ring_drain(struct ring *ring, const struct event_table *events, struct buffer *out)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->control->data_tail; tail < head;) {
        // Records are whole words, so a header never wraps.
        size_t offset = tail & (ring->size - 1), before_end = ring->size - offset;
        const char *bytes = ring->data + offset;
        size_t size = record_size((struct str){bytes, before_end});
        if (size < RECORD_HEADER_SIZE)
            break;
        VEC_RESERVE(out, size);
        char *copy = out->items + out->len;
        if (size > before_end) {
            memcpy(copy + before_end, ring->data, size - before_end);
            bytes = memcpy(copy, bytes, before_end);
        }
        out->len += copy_shortened(bytes, size, events, copy);
        tail += size;
    }
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}

enum {
    MIN_RING_SIZE = 128 << 10, // two of the largest records
    TASK_RING_SHARE = 16,
    WAKE_SHARE = 4,
    ATTACH_ATTEMPTS = 3,
    EVERY_THREAD = -1,
};

static void close_rings(struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->task_rings.len; i++) {
        ring_close(&sampler->task_rings.items[i]);
        ring_close(&sampler->sample_rings.items[i]);
    }
}

static bool open_rings_of_size(struct sampler *sampler, size_t size)
{
    size_t task_size = MAX(size / TASK_RING_SHARE, MAX((size_t)getpagesize(), MIN_RING_SIZE / 4));
    for (size_t i = 0; i < sampler->cpus.len; i++) {
        uint32_t cpu = sampler->cpus.items[i];
        if (!ring_open(&sampler->sample_rings.items[i], cpu, size, size / WAKE_SHARE) ||
            !ring_open(&sampler->task_rings.items[i], cpu, task_size, 1))
            return false;
    }
    return true;
}

// The limit on locked memory is shared with the user's other recorders, so it is found by trying.
static struct error *open_rings(struct sampler *sampler, struct sampling_plan *plan)
{
    VEC_RESIZE(&sampler->task_rings, sampler->cpus.len, 0);
    VEC_RESIZE(&sampler->sample_rings, sampler->cpus.len, 0);
    size_t size = plan_ring_size(plan, sampler->cpus.len);
    for (; !open_rings_of_size(sampler, size); size /= 2) {
        if (errno != EPERM && errno != ENOMEM)
            return error_from_errno("can't set up the kernel's buffers");
        if (size <= MIN_RING_SIZE)
            return error_new("can't lock memory for the kernel's buffers; end this "
                             "user's other recordings, or raise 'ulimit -l'");
        close_rings(sampler);
    }
    plan_fit_stacks(plan, size);
    return NULL;
}

static struct error *refusal_error(const struct planned_event *event, int tid)
{
    if (is_file_shortage(errno))
        return error_from_errno("recording takes files for each thread on each CPU");
    if ((errno == EACCES || errno == EPERM) && event->role == ROLE_TASKS && tid != EVERY_THREAD)
        return error_new("process %" PRIu32 " is another user's, or is protected; use sudo",
                         proc_process_of((uint32_t)tid));
    return error_from_errno("the kernel refuses the event %.*s", STR_ARGS(event->name));
}

static struct error *attach_thread(struct sampler *sampler, const struct sampling_plan *plan,
                                   int tid)
{
    for (uint32_t number = 0; number < plan->events.len; number++) {
        const struct planned_event *event = &plan->events.items[number];
        const struct ring *rings =
            event->role == ROLE_TASKS ? sampler->task_rings.items : sampler->sample_rings.items;
        for (size_t i = 0; i < sampler->cpus.len; i++) {
            int fd = event_attr_open(&event->attr, tid, (int)sampler->cpus.items[i]);
            if (fd < 0 && errno == ESRCH)
                return NULL;
            // A CPU may have gone offline, or be of a kind that lacks the event.
            if (fd < 0 && (errno == ENODEV || errno == ENOENT))
                continue;
            if (fd < 0)
                return refusal_error(event, tid);
            VEC_PUSH(&sampler->opened, {fd, number});
            if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings[i].fd) < 0)
                return error_from_errno("can't send the event %.*s to its buffer",
                                        STR_ARGS(event->name));
        }
    }
    return NULL;
}

static void detach(struct sampler *sampler)
{
    VEC_EACH (event, &sampler->opened)
        close(event->fd);
    sampler->opened.len = 0;
}

static struct error *list_threads(const id_list *pids, id_list *tids)
{
    tids->len = 0;
    VEC_EACH (pid, pids)
        if (!proc_list_threads(*pid, tids) && is_file_shortage(errno))
            return error_from_errno("can't list the threads of process %" PRIu32, *pid);
    return NULL;
}

// A thread that starts meanwhile may or may not have inherited the events, and adding it could
// count it twice. So if the threads change, all is done again.
static struct error *attach_processes(struct sampler *sampler, const struct sampling_plan *plan,
                                      const id_list *pids)
{
    CLEANUP(id_list_deinit) id_list before = {0}, after = {0};
    for (int attempt = 0; attempt < ATTACH_ATTEMPTS; attempt++) {
        detach(sampler);
        TRY(list_threads(pids, &before));
        VEC_EACH (tid, &before)
            TRY(attach_thread(sampler, plan, (int)*tid));
        if (!before.len || !sampler->opened.len)
            return error_new("process %" PRIu32 " has ended", pids->items[0]);
        TRY(list_threads(pids, &after));
        if (before.len == after.len &&
            !memcmp(before.items, after.items, after.len * sizeof *after.items))
            break;
    }
    return NULL;
}

static struct error *describe_events(const struct sampler *sampler,
                                     const struct sampling_plan *plan, struct event_table *events)
{
    VEC_EACH (event, &plan->events) {
        struct str attr = {(const char *)&event->attr, sizeof event->attr};
        events_rename(events, events_add(events, attr), event->name);
    }
    VEC_EACH (event, &sampler->opened) {
        uint64_t id;
        if (ioctl(event->fd, PERF_EVENT_IOC_ID, &id) < 0)
            return error_from_errno("can't identify an event");
        events_add_id(events, event->event, id);
    }
    return NULL;
}

struct error *sampler_open(struct sampler *sampler, struct sampling_plan *plan, const id_list *pids,
                           struct event_table *events)
{
    proc_list_cpus(&sampler->cpus);
    TRY(open_rings(sampler, plan));
    TRY(pids->len ? attach_processes(sampler, plan, pids)
                  : attach_thread(sampler, plan, EVERY_THREAD));
    return describe_events(sampler, plan, events);
}

void sampler_close(struct sampler *sampler)
{
    detach(sampler);
    close_rings(sampler);
    VEC_FREE(&sampler->opened);
    VEC_FREE(&sampler->task_rings);
    VEC_FREE(&sampler->sample_rings);
    VEC_FREE(&sampler->cpus);
    *sampler = (struct sampler){0};
}

void sampler_set_enabled(const struct sampler *sampler, bool is_enabled)
{
    VEC_EACH (event, &sampler->opened)
        ioctl(event->fd, is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool sampler_has_ended(struct sampler *sampler)
{
    for (; sampler->ended_count < sampler->opened.len; sampler->ended_count++) {
        struct pollfd event = {.fd = sampler->opened.items[sampler->ended_count].fd};
        if (poll(&event, 1, 0) <= 0 || !(event.revents & POLLHUP))
            return false;
    }
    return true;
}

struct event_totals sampler_read_totals(const struct sampler *sampler, uint32_t event)
{
    struct event_totals totals = {0};
    VEC_EACH (opened, &sampler->opened) {
        struct event_totals part = {0};
        if (opened->event == event && read(opened->fd, &part, sizeof part) > 0) {
            totals.count += part.count;
            totals.lost += part.lost;
        }
    }
    return totals;
}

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
    command_lines_notice(drainer->command_lines, drainer->events, buffer_str(&round.records));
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
                            const struct event_table *events, struct command_lines *command_lines)
{
    *drainer = (struct drainer){.ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                .stop_fd = eventfd(0, EFD_CLOEXEC),
                                .sampler = sampler,
                                .events = events,
                                .command_lines = command_lines,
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
