#include "cli/progress_meter.h"

#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "profile/profile.h"
#include "render/text/amount.h"

enum { FIRST_DELAY_MS = 1000, REDRAW_MS = 200 };

#define ERASE_LINE "\r\033[K"

static void meter_draw(const struct progress *progress)
{
    uint64_t done = progress->done_bytes;
    uint64_t total = progress->total_bytes;
    CLEANUP(buffer_deinit) struct buffer line = {0};
    buffer_add_text(&line, ERASE_LINE "scorch: read ");
    amount_print_integer(&line, (int64_t)done, UNIT_BYTES);
    if (total && done <= total)
        buffer_printf(&line, " (%.0f%%)", 100.0 * (double)done / (double)total);
    (void)fputs(buffer_c_str(&line), stderr);
}

// Returns false once the meter is to stop.
static bool meter_wait(struct progress_meter *meter, long delay_ms)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += delay_ms * 1000000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    while (!meter->should_stop &&
           pthread_cond_clockwait(&meter->stopped, &meter->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    return !meter->should_stop;
}

static void *meter_run(void *argument)
{
    struct progress_meter *meter = argument;
    bool has_drawn = false;
    pthread_mutex_lock(&meter->lock);
    for (; meter_wait(meter, has_drawn ? REDRAW_MS : FIRST_DELAY_MS); has_drawn = true)
        meter_draw(&meter->progress);
    pthread_mutex_unlock(&meter->lock);
    if (has_drawn)
        (void)fputs(ERASE_LINE, stderr);
    return NULL;
}

void progress_meter_start(struct progress_meter *meter)
{
    if (!isatty(STDERR_FILENO))
        return;
    pthread_mutex_init(&meter->lock, NULL);
    pthread_cond_init(&meter->stopped, NULL);
    meter->is_running = pthread_create(&meter->thread, NULL, meter_run, meter) == 0;
}

void progress_meter_stop(struct progress_meter *meter)
{
    if (!meter->is_running)
        return;
    pthread_mutex_lock(&meter->lock);
    meter->should_stop = true;
    pthread_cond_signal(&meter->stopped);
    pthread_mutex_unlock(&meter->lock);
    pthread_join(meter->thread, NULL);
    meter->is_running = false;
}

void progress_show_step(const char *step, int64_t left_ns)
{
    if (!isatty(STDERR_FILENO))
        return;
    CLEANUP(buffer_deinit) struct buffer line = {0};
    buffer_printf(&line, ERASE_LINE "scorch: %s", step);
    double seconds = ceil((double)left_ns / 1e9);
    if (seconds >= 100)
        buffer_printf(&line, ", about %.0f min left", seconds / 60);
    else if (seconds > 0)
        buffer_printf(&line, ", about %.0f s left", seconds);
    (void)fputs(buffer_c_str(&line), stderr);
}

void progress_erase(void)
{
    if (isatty(STDERR_FILENO))
        (void)fputs(ERASE_LINE, stderr);
}
