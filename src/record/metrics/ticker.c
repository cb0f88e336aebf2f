#include "record/metrics/ticker.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "record/clock.h"

// The kernel counts much in hundredths of a second, so a last tick that came this soon after the
// one before would hold little but rounding.
#define SLIVER_NS (20 * MILLISECOND_NS)

enum { MAX_JOINED_TICKS = 4 };

// Returns false if the recording ends first.
static bool wait_until(const struct ticker *ticker, int64_t time_ns)
{
    struct pollfd fds[] = {{ticker->stop_fd, POLLIN}, {ticker->ended_fd, POLLIN}};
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

// Ticks are due at whole intervals from the start, however long each takes. One that would come
// hard on the heels of a late one, which began at `last_ns`, is left out.
static int64_t next_due_ns(const struct ticker *ticker, int64_t last_ns, int64_t end_ns)
{
    int64_t now_ns = clock_now_ns(), interval_ns = ticker->interval_ns;
    int64_t left_ns = interval_ns - (now_ns - ticker->start_ns) % interval_ns;
    if (left_ns < interval_ns / 2 - (now_ns - last_ns))
        left_ns += MIN(interval_ns, INT64_MAX - left_ns);
    return now_ns + MIN(left_ns, end_ns - now_ns);
}

// A tick stays open for as long as it may turn out to be the last. A skewed one stays open for the
// next to take in, which makes the rates right and loses no count; at the end that comes at once.
static void keep_ticking(struct ticker *ticker)
{
    int64_t start_ns = ticker->start_ns, interval_ns = ticker->interval_ns;
    int64_t end_ns = start_ns + MIN(ticker->duration_ns ?: INT64_MAX, INT64_MAX - start_ns);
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

struct error *ticker_start(struct ticker *ticker)
{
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

void ticker_await_preparing(struct ticker *ticker)
{
    if (ticker->is_running)
        await(&ticker->step_done);
}

int64_t ticker_begin(struct ticker *ticker)
{
    ticker->is_wanted = true;
    sem_post(&ticker->may_begin);
    await(&ticker->step_done);
    return ticker->start_ns;
}

void ticker_stop(struct ticker *ticker)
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
