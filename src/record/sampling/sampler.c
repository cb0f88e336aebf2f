#include "record/sampling/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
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
    *ring = (struct ring){fd, memory, (const char *)memory + page, size, cpu};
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

double ring_fullness(const struct ring *ring)
{
    uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    return (double)(head - tail) / (double)ring->size;
}

// Each record's room is given back at once, as this thread may lose its CPU half-way.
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
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}

// Records that were drained stay as they are until the kernel comes round again.
void ring_peek_records(const struct ring *ring, uint64_t *position, uint32_t type,
                       void (*see)(void *arg, struct record record), void *arg)
{
    enum { BEFORE_STACK = 2048 }; // with a call chain of the usual length
    char copy[UINT16_MAX];
    uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    struct perf_event_header header;
    *position = MAX(*position, ring->start);
    for (uint64_t at = head - *position > ring->size / 2 ? tail : *position; at < head;
         at += header.size) {
        size_t offset = at & (ring->size - 1);
        memcpy(&header, ring->data + offset, sizeof header);
        if (header.size < RECORD_HEADER_SIZE || header.size % WORD)
            break;
        if (header.type != type)
            continue;
        size_t size = MIN(header.size, BEFORE_STACK), part = MIN(ring->size - offset, size);
        memcpy(copy, ring->data + offset, part);
        memcpy(copy + part, ring->data, size - part);
        memset(copy + size, 0, header.size - size);
        memcpy(copy, &header, sizeof header); // it may have been overwritten meanwhile
        see(arg, record_at(copy));
    }
    *position = head;
}

enum {
    MIN_RING_SIZE = 128 << 10, // two of the largest records
    TASK_RING_SHARE = 16,
    WAKE_SHARE = 4,
    ATTACH_ATTEMPTS = 3,
    RINGS_FOR_CPU = 2,
    OTHER_FILES = 128, // for binaries, their debug files and the collectors
    EVERY_THREAD = -1,
};

static void close_rings(struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->task_rings.len; i++) {
        ring_close(&sampler->task_rings.items[i]);
        ring_close(&sampler->sample_rings.items[i]);
    }
}

static size_t ring_size_for(uint32_t cpu, const id_list *likely, size_t usual_size)
{
    return id_list_has(likely, cpu) ? usual_size : MIN_RING_SIZE;
}

static bool has_rings_of_size(const struct sampler *sampler, const id_list *likely,
                              size_t usual_size)
{
    if (sampler->sample_rings.len != sampler->cpus.len)
        return false;
    for (size_t i = 0; i < sampler->cpus.len; i++) {
        const struct ring *ring = &sampler->sample_rings.items[i];
        if (ring->cpu != sampler->cpus.items[i] ||
            ring->size != ring_size_for(ring->cpu, likely, usual_size))
            return false;
    }
    return true;
}

static bool open_rings_of_size(struct sampler *sampler, const id_list *likely, size_t usual_size)
{
    if (has_rings_of_size(sampler, likely, usual_size))
        return true;
    close_rings(sampler);
    VEC_RESIZE(&sampler->task_rings, sampler->cpus.len, 0);
    VEC_RESIZE(&sampler->sample_rings, sampler->cpus.len, 0);
    for (size_t i = 0; i < sampler->cpus.len; i++) {
        uint32_t cpu = sampler->cpus.items[i];
        size_t size = ring_size_for(cpu, likely, usual_size);
        size_t task_size =
            MAX(size / TASK_RING_SHARE, MAX((size_t)getpagesize(), MIN_RING_SIZE / 4));
        if (!ring_open(&sampler->sample_rings.items[i], cpu, size, size / WAKE_SHARE) ||
            !ring_open(&sampler->task_rings.items[i], cpu, task_size, 1))
            return false;
    }
    return true;
}

// The limit on locked memory is shared with the user's other recorders, so it is found by trying.
static struct error *open_rings(struct sampler *sampler, struct sampling_plan *plan)
{
    // A command starts in the recorder's cpuset and seldom leaves it, so those CPUs get the memory.
    CLEANUP(id_list_deinit) id_list usable = {0};
    if (plan->is_for_command)
        proc_list_usable_cpus(&usable);
    const id_list *likely = usable.len ? &usable : &sampler->cpus;
    size_t size = plan_ring_size(plan, likely->len);
    for (; !open_rings_of_size(sampler, likely, size); size /= 2) {
        if (errno != EPERM && errno != ENOMEM)
            return error_from_errno("can't set up the kernel's buffers");
        if (size <= MIN_RING_SIZE)
            return error_new("can't lock memory for the kernel's buffers; end this "
                             "user's other recordings, or raise 'ulimit -l'");
        sampler->is_short_of_memory = true;
    }
    plan_fit_copies(plan, size);
    return NULL;
}

static struct error *refusal_error(const struct planned_event *event, int tid)
{
    if (is_file_shortage(errno))
        return error_from_errno("recording takes files for each thread on each CPU");
    if ((errno == EACCES || errno == EPERM) && event->role == ROLE_TASKS && tid != EVERY_THREAD)
        return error_new("process %" PRIu32 " is another user's, or is protected; %s",
                         proc_process_of((uint32_t)tid),
                         geteuid() ? "use sudo"
                                   : "in a container, root needs --cap-add SYS_PTRACE");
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
            uint32_t cpu = sampler->cpus.items[i];
            if (id_list_has(&event->lacking_cpus, cpu))
                continue;
            struct perf_event_attr attr = core_kinds_cpu_event(&plan->core_kinds, cpu, event->attr);
            int fd = event_attr_open(&attr, tid, (int)cpu);
            if (fd < 0 && errno == ESRCH)
                return NULL;
            // A CPU may have gone offline.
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

// Keeps the CPUs on which any of the threads may run at present.
static void keep_allowed_cpus(id_list *cpus, const id_list *tids)
{
    cpu_set_t allowed = {0}, own;
    VEC_EACH (tid, tids) {
        if (sched_getaffinity((pid_t)*tid, sizeof own, &own) == 0)
            CPU_OR(&allowed, &allowed, &own);
        else if (errno != ESRCH)
            return;
    }
    size_t kept = 0;
    VEC_EACH (cpu, cpus)
        if (CPU_ISSET(*cpu, &allowed))
            cpus->items[kept++] = *cpu;
    cpus->len = kept ?: cpus->len;
}

// Threads may be moved to any CPU, so all are watched if the limit on open files allows. But a
// server in a cpuset has many threads and few of the machine's CPUs, and then those have to do.
static struct error *fit_file_limit(struct sampler *sampler, const struct sampling_plan *plan,
                                    const id_list *pids)
{
    CLEANUP(id_list_deinit) id_list tids = {0};
    TRY(list_threads(pids, &tids));
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t for_each_cpu = tids.len * plan->events.len + RINGS_FOR_CPU, all = sampler->cpus.len;
    if (for_each_cpu * all + OTHER_FILES <= limit.rlim_cur)
        return NULL;
    keep_allowed_cpus(&sampler->cpus, &tids);
    sampler->is_short_of_files = sampler->cpus.len < all;
    size_t needed = for_each_cpu * sampler->cpus.len;
    if (needed < limit.rlim_cur)
        return NULL;
    // With room for the collectors, and for threads that start meanwhile.
    return error_new("recording %zu thread%s on %zu CPU%s takes too many open files; raise "
                     "'ulimit -Hn', with: sudo prlimit -p $$ --nofile=%zu",
                     tids.len, number_plural(tids.len), sampler->cpus.len,
                     number_plural(sampler->cpus.len), needed + needed / 2 + OTHER_FILES);
}

struct error *sampler_open(struct sampler *sampler, struct sampling_plan *plan, const id_list *pids,
                           struct event_table *events)
{
    proc_list_cpus(&sampler->cpus);
    if (pids->len && !plan->is_for_command)
        TRY(fit_file_limit(sampler, plan, pids));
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

// A ring that has been full may still owe a report of its losses, which the next recording would
// take for its own.
static bool ring_restart(struct ring *ring)
{
    if (!ring->control)
        return false;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    bool had_room = head - ring->start < ring->size / 2;
    __atomic_store_n(&ring->control->data_tail, ring->start = head, __ATOMIC_RELEASE);
    return had_room;
}

void sampler_pass_rings(struct sampler *from, struct sampler *to)
{
    detach(from);
    bool are_fit = !from->is_short_of_memory && from->sample_rings.len;
    for (size_t i = 0; are_fit && i < from->sample_rings.len; i++)
        are_fit =
            ring_restart(&from->sample_rings.items[i]) && ring_restart(&from->task_rings.items[i]);
    if (are_fit) {
        sampler_close(to);
        *to = (struct sampler){.task_rings = from->task_rings, .sample_rings = from->sample_rings};
        from->task_rings = (ring_list){0};
        from->sample_rings = (ring_list){0};
    }
    sampler_close(from);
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
