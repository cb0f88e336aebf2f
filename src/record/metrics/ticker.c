// The source of system metrics: a thread that runs the scheduler once in each interval.
//
// With a thread of their own, ticks stay regular while the recorder reads a large binary's symbols,
// and a slow collector holds up nothing else.

#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/reserve.h"
#include "record/source.h"

#define HEAP_TICK_NS (100 * MILLISECOND_NS) // live memory is drawn at the ticks
#define DEFAULT_TICK_NS SECOND_NS

// The kernel counts much in hundredths of a second, so a last tick that came this soon after the
// one before would hold little but rounding.
#define SLIVER_NS (20 * MILLISECOND_NS)

enum { MAX_JOINED_TICKS = 4 };

struct ticker {
    struct recording *recording;
    struct scheduler *scheduler;
    pthread_t thread;
    int stop_fd;
    sem_t may_begin, step_done;
    bool is_running, is_wanted;
    int64_t start_ns, interval_ns;
};

// Returns false if the recording ends first.
static bool wait_until(const struct ticker *ticker, int64_t time_ns)
{
    struct pollfd fds[] = {{ticker->stop_fd, POLLIN}, {ticker->recording->ended_fd, POLLIN}};
    for (;;) {
        int64_t left_ns = time_ns - clock_now_ns();
        struct timespec left = {MAX(left_ns, 0) / SECOND_NS, MAX(left_ns, 0) % SECOND_NS};
        if (ppoll(fds, COUNT_OF(fds), &left, NULL) > 0)
            return false;
        if (clock_now_ns() >= time_ns)
            return true;
    }
}

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0 && errno == EINTR)
        continue;
}

// Ticks are due at multiples of the interval from the start, however long each takes. If the last
// one, which began at `last_ns`, was late and the next is under half an interval after it, that
// next one is skipped.
static int64_t next_due_ns(const struct ticker *ticker, int64_t last_ns, int64_t end_ns)
{
    int64_t now_ns = clock_now_ns(), interval_ns = ticker->interval_ns;
    int64_t left_ns = interval_ns - (now_ns - ticker->start_ns) % interval_ns;
    if (left_ns < interval_ns / 2 - (now_ns - last_ns))
        left_ns += MIN(interval_ns, INT64_MAX - left_ns);
    return now_ns + MIN(left_ns, end_ns - now_ns);
}

// A tick stays open for a moment after its readings, in case the recording ends and it becomes the
// last. A skewed tick stays open and is merged with the next, which makes the rates right and loses
// no count. At the end of the recording, that next tick is taken at once.
static void keep_ticking(struct ticker *ticker)
{
    int64_t start_ns = ticker->start_ns, interval_ns = ticker->interval_ns;
    int64_t duration_ns = ticker->recording->request->options->duration_ns;
    int64_t end_ns = start_ns + MIN(duration_ns ?: INT64_MAX, INT64_MAX - start_ns);
    int64_t sliver_ns = MIN(SLIVER_NS, interval_ns / 4);
    int64_t due_ns = next_due_ns(ticker, start_ns, end_ns), last_number = 0;
    for (int joined = 0;;) {
        bool is_last = !wait_until(ticker, due_ns) || clock_now_ns() >= end_ns;
        int64_t begun_ns = clock_now_ns(), number = (begun_ns - start_ns) / interval_ns;
        uint64_t missed = (uint64_t)MAX(number - last_number - 1, 0);
        int64_t settled_ns = scheduler_open_steady_tick(ticker->scheduler, missed) + sliver_ns;
        due_ns = next_due_ns(ticker, begun_ns, end_ns);
        if (scheduler_is_tick_skewed(ticker->scheduler) && ++joined < MAX_JOINED_TICKS)
            continue;
        if (is_last)
            return;
        joined = 0;
        last_number = number;
        is_last = !wait_until(ticker, MIN(settled_ns, due_ns)) || clock_now_ns() >= end_ns;
        if (is_last && clock_now_ns() < settled_ns)
            return;
        scheduler_close_tick(ticker->scheduler);
    }
}

static void *ticker_run(void *argument)
{
    struct ticker *ticker = argument;
    scheduler_prepare(ticker->scheduler);
    sem_post(&ticker->step_done);
    await(&ticker->may_begin);
    if (!ticker->is_wanted)
        return NULL;
    // The first rates depend on this tick, and no later one can make up for it.
    int count = 0;
    do
        ticker->start_ns = scheduler_open_tick(ticker->scheduler, 0);
    while (ticker->scheduler->was_held_up && ++count < MAX_JOINED_TICKS);
    scheduler_close_tick(ticker->scheduler);
    sem_post(&ticker->step_done);
    keep_ticking(ticker);
    return NULL;
}

static void choose_collectors(struct recording *recording)
{
    const struct record_request *request = recording->request;
    const struct record_options *options = request->options;
    struct host host = host_of("", recording->pids, target_is_command(&request->target));
    host.slab_caches = request->reserve ? &request->reserve->slab_caches : NULL;
    VEC_EACH (event, &options->events)
        host.samples_hardware |=
            event->type != PERF_TYPE_SOFTWARE && event->type != PERF_TYPE_TRACEPOINT;
    collector_set counters = 0;
    error_free(collectors_parse(STR("counters"), &counters));
    host.spares_hardware = request->place.experiment && !(options->collected & counters);
    // Beside the user's events there is one for tasks, and waiting takes two.
    if (request->path && record_options_choice(options) & COLLECT_STACKS)
        host.sampled_events = 1 + MAX(options->events.len, 1) + (options->records_waiting ? 2 : 0);
    struct schedule schedule = {.chosen = record_options_choice(options),
                                .named = options->collected,
                                .is_later_run = request->is_later_run,
                                .clock = clock_now_ns};
    scheduler_init(&recording->scheduler, schedule, &host, &recording->profile.system);
}

// The thread prepares the collectors while the recorder opens the other sources.
static struct error *ticker_open(struct recording *recording, void **state)
{
    choose_collectors(recording);
    if (!recording->scheduler.jobs.len) {
        scheduler_deinit(&recording->scheduler);
        return NULL;
    }
    struct ticker *ticker = *state = NEW(struct ticker, 1);
    ticker->recording = recording;
    ticker->scheduler = &recording->scheduler;
    const struct record_options *options = recording->request->options;
    ticker->interval_ns =
        options->interval_ns ?: (options->records_allocations ? HEAP_TICK_NS : DEFAULT_TICK_NS);
    recording->profile.system.interval_ns = ticker->interval_ns;
    sem_init(&ticker->may_begin, 0, 0);
    sem_init(&ticker->step_done, 0, 0);
    if ((ticker->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return error_from_errno("can't start a thread");
    int cause = pthread_create(&ticker->thread, NULL, ticker_run, ticker);
    ticker->is_running = !cause;
    if (!cause)
        return NULL;
    close(ticker->stop_fd);
    errno = cause;
    return error_from_errno("can't start a thread");
}

static void ticker_await_open(void *state)
{
    struct ticker *ticker = state;
    await(&ticker->step_done);
}

static void ticker_start(void *state)
{
    struct ticker *ticker = state;
    ticker->is_wanted = true;
    sem_post(&ticker->may_begin);
    await(&ticker->step_done);
    ticker->recording->profile.samples.start_ns = ticker->start_ns;
}

// Waits for the last tick, if there was a first. It stays open, to take the cost of the last save.
static void join_thread(struct ticker *ticker)
{
    if (!ticker->is_running)
        return;
    sem_post(&ticker->may_begin);
    eventfd_write(ticker->stop_fd, 1);
    pthread_join(ticker->thread, NULL);
    close(ticker->stop_fd);
    sem_destroy(&ticker->may_begin);
    sem_destroy(&ticker->step_done);
    ticker->is_running = false;
}

static void ticker_stop(void *state)
{
    struct ticker *ticker = state;
    join_thread(ticker);
    warnings_move(&ticker->recording->context->warnings, NULL, &ticker->scheduler->warnings);
}

static void ticker_free(void *state)
{
    join_thread(state);
    free(state);
}

const struct record_source source_system_metrics = {
    .name = "system",
    .open = ticker_open,
    .await_open = ticker_await_open,
    .start = ticker_start,
    .stop = ticker_stop,
    .free = ticker_free,
};
