#include "record/sampling/wait_watcher.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/sampling/drainer.h"
#include "record/sampling/waiting_thread.h"

enum {
    // A wait is read within the sum of these, which leaves half of WATCHED_WAIT_MS for delays.
    PAUSE_MS = 3,
    MIN_AGE_MS = 2,
    MAX_BACKLOG_SIZE = 64 << 20, // for a recorder that is stuck
};

// A thread's latest context switch.
struct last_switch {
    uint32_t pid, tid;
    uint64_t time_ns;
    bool is_unread_wait;
};

struct wait_watcher {
    const struct sampler *sampler;
    const struct event_table *events;
    struct runtimes *runtimes;
    int stop_fd;
    bool is_running;
    pthread_t thread;
    number_list positions; // by ring
    VEC(struct last_switch) switches;
    struct index index;
    struct buffer sample;

    pthread_mutex_t lock;
    struct buffer records;
};

static void note_switch(void *arg, struct record record)
{
    struct wait_watcher *watcher = arg;
    struct record_origin origin;
    if (!record_read_origin(watcher->events, record, &origin))
        return;
    bool is_wait = (record.misc & PERF_RECORD_MISC_SWITCH_OUT) &&
                   !(record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    struct last_switch latest = {origin.pid, origin.tid, origin.time_ns, is_wait};
    struct index_probe probe = index_probe(&watcher->index, hash_integer(origin.tid));
    for (uint32_t id; index_next(&watcher->index, &probe, &id);) {
        struct last_switch *known = &watcher->switches.items[id];
        if (known->tid == origin.tid) {
            *known = known->time_ns < origin.time_ns ? latest : *known;
            return;
        }
    }
    index_insert(&watcher->index, &probe, watcher->switches.len);
    VEC_PUSH(&watcher->switches, latest);
}

static void follow_switches(struct wait_watcher *watcher)
{
    for (size_t i = 0; i < watcher->positions.len; i++)
        ring_peek_records(&watcher->sampler->sample_rings.items[i], &watcher->positions.items[i],
                          PERF_RECORD_SWITCH, note_switch, watcher);
}

static void read_wait(struct wait_watcher *watcher, size_t index)
{
    struct last_switch wait = watcher->switches.items[index];
    watcher->switches.items[index].is_unread_wait = false;
    struct record_origin origin = {
        .pid = wait.pid, .tid = wait.tid, .time_ns = (uint64_t)clock_now_ns()};
    watcher->sample.len = 0;
    if (!waiting_thread_sample(&origin, &watcher->sample))
        return;
    runtimes_preview_wait(watcher->runtimes, watcher->events, record_at(watcher->sample.items));
    follow_switches(watcher);
    if (watcher->switches.items[index].time_ns != wait.time_ns)
        return;
    pthread_mutex_lock(&watcher->lock);
    if (watcher->records.len < MAX_BACKLOG_SIZE)
        buffer_add(&watcher->records, buffer_str(&watcher->sample));
    pthread_mutex_unlock(&watcher->lock);
}

// Keeps only the waits that are yet to be read, so that threads long gone cost nothing.
static void forget_the_rest(struct wait_watcher *watcher)
{
    index_deinit(&watcher->index);
    watcher->index = (struct index){0};
    size_t kept = 0;
    VEC_EACH (known, &watcher->switches) {
        if (!known->is_unread_wait)
            continue;
        struct index_probe probe = index_probe(&watcher->index, hash_integer(known->tid));
        for (uint32_t id; index_next(&watcher->index, &probe, &id);)
            continue;
        index_insert(&watcher->index, &probe, kept);
        watcher->switches.items[kept++] = *known;
    }
    watcher->switches.len = kept;
}

static void *watch(void *argument)
{
    enum { MANY_THREADS = 4096 };
    struct wait_watcher *watcher = argument;
    thread_ask_to_run_promptly();
    while (poll(&(struct pollfd){watcher->stop_fd, POLLIN}, 1, PAUSE_MS) <= 0) {
        uint64_t due_ns = (uint64_t)(clock_now_ns() - MIN_AGE_MS * MILLISECOND_NS);
        follow_switches(watcher);
        for (size_t i = 0; i < watcher->switches.len; i++)
            if (watcher->switches.items[i].is_unread_wait &&
                watcher->switches.items[i].time_ns <= due_ns)
                read_wait(watcher, i);
        if (watcher->switches.len > MANY_THREADS)
            forget_the_rest(watcher);
    }
    return NULL;
}

struct error *wait_watcher_start(const struct sampler *sampler, const struct event_table *events,
                                 struct runtimes *runtimes, struct wait_watcher **result)
{
    struct wait_watcher *watcher = *result = NEW(struct wait_watcher, 1);
    *watcher = (struct wait_watcher){.sampler = sampler,
                                     .events = events,
                                     .runtimes = runtimes,
                                     .stop_fd = eventfd(0, EFD_CLOEXEC),
                                     .lock = PTHREAD_MUTEX_INITIALIZER};
    VEC_RESIZE(&watcher->positions, sampler->sample_rings.len, 0);
    if (watcher->stop_fd < 0 || (errno = pthread_create(&watcher->thread, NULL, watch, watcher)))
        return error_from_errno("can't start a thread");
    watcher->is_running = true;
    return NULL;
}

void wait_watcher_take(struct wait_watcher *watcher, struct buffer *records)
{
    if (!watcher)
        return;
    pthread_mutex_lock(&watcher->lock);
    buffer_add(records, buffer_str(&watcher->records));
    watcher->records.len = 0;
    pthread_mutex_unlock(&watcher->lock);
}

void wait_watcher_free(struct wait_watcher *watcher)
{
    if (!watcher)
        return;
    if (watcher->is_running) {
        eventfd_write(watcher->stop_fd, 1);
        pthread_join(watcher->thread, NULL);
    }
    close(watcher->stop_fd);
    VEC_FREE(&watcher->positions);
    VEC_FREE(&watcher->switches);
    index_deinit(&watcher->index);
    buffer_deinit(&watcher->sample);
    buffer_deinit(&watcher->records);
    free(watcher);
}
