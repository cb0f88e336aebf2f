#include "record/ticker.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "record/clock.h"

// The kernel counts much in hundredths of a second, so a last tick that came this soon after the
// one before would hold little but rounding.
#define SLIVER_NS (20 * MILLISECOND_NS)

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

// Ticks are due at whole intervals from the start, however long each takes.
static void keep_ticking(struct ticker *ticker)
{
    int64_t start_ns = ticker->start_ns, interval_ns = ticker->interval_ns;
    int64_t end_ns = MIN(ticker->duration_ns ?: INT64_MAX, INT64_MAX - start_ns);
    int64_t last_ns = 0, last_number = 0; // these times are from the start
    for (bool is_last = false; !is_last;) {
        int64_t due_ns = ((clock_now_ns() - start_ns) / interval_ns + 1) * interval_ns;
        is_last = !wait_until(ticker, start_ns + MIN(due_ns, end_ns));
        int64_t now_ns = clock_now_ns() - start_ns, number = now_ns / interval_ns;
        is_last |= now_ns >= end_ns;
        if (is_last && last_ns && now_ns - last_ns < MIN(SLIVER_NS, interval_ns / 4))
            return;
        uint64_t missed = (uint64_t)MAX(number - last_number - 1, 0);
        last_ns = scheduler_tick(ticker->scheduler, missed) - start_ns;
        last_number = number;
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
    ticker->start_ns = scheduler_tick(ticker->scheduler, 0);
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
