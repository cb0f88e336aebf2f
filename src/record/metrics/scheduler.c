#include "record/metrics/scheduler.h"

#include <unistd.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/process/proc.h"

// A rate is a counter's increase divided by the time between two ticks. It is right only if the
// delay between the collector's reading and its tick was about the same both times. The two delays
// may differ by a tenth of the time between the ticks, or by 5 ms, which is about the error of the
// kernel's own accounting.
enum { SKEW_DIVISOR = 10 };
#define HARMLESS_SKEW_NS (5 * MILLISECOND_NS)

// When a collector began and finished reading, by the clock of held_up_ns and relative to its tick.
struct window {
    int64_t from_ns, to_ns;
};

struct job {
    struct scheduler *scheduler;
    const struct collector *collector;
    void *state;
    struct readings readings;
    bool is_named, has_worked, is_over;
    struct window reading, base; // of the open tick, and of the one before it
    struct error *refusal;       // from setting it up, which becomes the failure of its first call
};

void scheduler_init(struct scheduler *scheduler, struct schedule schedule, const struct host *host,
                    struct system *system)
{
    *scheduler = (struct scheduler){.schedule = schedule,
                                    .host = *host,
                                    .system = system,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .own_readings = readings_of(COLLECTOR_RECORDER)};
    for (size_t row = 0; collectors[row]; row++) {
        const struct collector *collector = collectors[row];
        bool is_named = schedule.named >> row & 1;
        if (!(schedule.chosen >> row & 1) || !collector->collect ||
            (collector->pace == FIRST_RUN && schedule.is_later_run && !is_named))
            continue;
        void *state = memory_new(1, MAX(collector->state_size, 1));
        VEC_PUSH(&scheduler->jobs,
                 {scheduler, collector, state, readings_of(collector->name), is_named});
    }
}

void scheduler_deinit(struct scheduler *scheduler)
{
    VEC_EACH (job, &scheduler->jobs) {
        if (job->collector->deinit)
            job->collector->deinit(job->state);
        free(job->state);
        error_free(job->refusal);
        readings_deinit(&job->readings);
    }
    VEC_FREE(&scheduler->jobs);
    readings_deinit(&scheduler->own_readings);
    host_deinit(&scheduler->host);
    warnings_deinit(&scheduler->warnings);
    *scheduler = (struct scheduler){0};
}

struct error *scheduler_time(struct scheduler *scheduler, const char *name, enum cost_phase phase,
                             struct error *(*work)(void *arg), void *arg)
{
    if (!scheduler->system)
        return work(arg);
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct error *err = work(arg);
    int64_t spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    pthread_mutex_lock(&scheduler->lock);
    system_add_cost(scheduler->system, name, phase, spent_ns, err);
    pthread_mutex_unlock(&scheduler->lock);
    return err;
}

// A collector takes a file that it can't open to be absent, and may blame the kernel for that.
static struct error *call(struct job *job, struct error *(*function)(void *state, struct host *host,
                                                                     struct readings *readings))
{
    struct host *host = &job->scheduler->host;
    host->lacks_files = false;
    struct error *err = function(job->state, host, &job->readings);
    if (!host->lacks_files && !(err && is_file_shortage(err->code)))
        return err;
    error_free(err);
    return error_new("too many open files; " FILE_SHORTAGE_REMEDY);
}

static struct error *set_up_all(void *untyped)
{
    struct scheduler *scheduler = untyped;
    VEC_EACH (job, &scheduler->jobs)
        if (job->collector->init)
            job->refusal = call(job, job->collector->init);
    return NULL;
}

static struct error *collect(void *untyped)
{
    struct job *job = untyped;
    struct error *refusal = job->refusal;
    job->refusal = NULL;
    return refusal ?: call(job, job->collector->collect);
}

static void write_readings(struct scheduler *scheduler, struct readings *readings, bool is_named)
{
    pthread_mutex_lock(&scheduler->lock);
    readings_write(readings, scheduler->system, scheduler->schedule.clock(),
                   is_named ? &scheduler->warnings : NULL);
    pthread_mutex_unlock(&scheduler->lock);
}

static struct error *write_step(void *untyped)
{
    struct job *job = untyped;
    write_readings(job->scheduler, &job->readings, job->is_named);
    return NULL;
}

// Returns whether it went well.
static bool run_step(struct job *job, enum cost_phase phase, struct error *(*step)(void *job))
{
    struct error *err = scheduler_time(job->scheduler, job->collector->name, phase, step, job);
    if (!err)
        return true;
    readings_note(&job->readings, "%s%s", job->has_worked ? "" : "not available: ", err->message);
    error_free(err);
    return false;
}

static void write_job(struct job *job)
{
    run_step(job, PHASE_WRITE, write_step);
    job->is_over = !job->has_worked || job->collector->pace != EACH_TICK;
}

void scheduler_prepare(struct scheduler *scheduler)
{
    error_free(scheduler_time(scheduler, "setup", PHASE_COLLECT, set_up_all, scheduler));
    VEC_EACH (job, &scheduler->jobs) {
        if (job->collector->pace == EACH_TICK)
            continue;
        job->has_worked = run_step(job, PHASE_COLLECT, collect);
        write_job(job);
    }
}

static void put_own_cost(struct scheduler *scheduler, uint64_t missed)
{
    static const struct declaration declared[] = {
        COUNTER(RECORDER_CPU, UNIT_CORES, GOOD_LOW, "CPUs that the recorder used in all", 1e-9),
        COUNTER("collectors-cpu", UNIT_CORES, GOOD_LOW, "CPUs that the collectors used", 1e-9),
        GAUGE(RECORDER_MEMORY, UNIT_BYTES, GOOD_LOW, "The recorder's resident memory"),
        GAUGE(RECORDER_MISSED_TICKS, UNIT_COUNT, GOOD_LOW, "Ticks that were due, and not taken"),
    };
    enum { CPU, COLLECTORS_CPU, MEMORY, MISSED };
    struct readings *readings = &scheduler->own_readings;
    readings_put(readings, &declared[CPU], (uint64_t)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID));
    readings_put(readings, &declared[COLLECTORS_CPU],
                 (uint64_t)clock_read_ns(CLOCK_THREAD_CPUTIME_ID));
    struct str text = host_read_optional(&scheduler->host, "/proc/self/statm");
    uint64_t pages[2]; // mapped, and resident
    if (text_take_counts(&text, pages, COUNT_OF(pages)) == COUNT_OF(pages))
        readings_put(readings, &declared[MEMORY], pages[1] * (uint64_t)getpagesize());
    readings_put(readings, &declared[MISSED], missed);
    if (missed)
        readings_note(readings,
                      "ticks were missed, as the recorder was held up or the interval is too "
                      "short; no counts are lost");
}

// A clock that advances only while this thread is not running.
static int64_t held_up_ns(const struct scheduler *scheduler)
{
    return scheduler->schedule.clock() - clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

// All collectors read before any of them writes, so that their readings are as close in time as
// possible.
int64_t scheduler_open_tick(struct scheduler *scheduler, uint64_t missed)
{
    int64_t last_ns = scheduler->last_tick_ns;
    int64_t elapsed_ns = last_ns ? MAX(scheduler->schedule.clock() - last_ns, 1) : 0;
    int64_t begun_ns = held_up_ns(scheduler), latest_ns = begun_ns;
    VEC_EACH (job, &scheduler->jobs) {
        if (job->is_over)
            continue;
        job->readings.elapsed_ns = elapsed_ns;
        job->has_worked |= run_step(job, PHASE_COLLECT, collect);
        job->reading = (struct window){latest_ns, held_up_ns(scheduler)};
        latest_ns = job->reading.to_ns;
    }
    put_own_cost(scheduler, missed);
    int64_t ended_ns = held_up_ns(scheduler);
    scheduler->last_tick_ns = MAX(scheduler->schedule.clock(), last_ns + 1);
    scheduler->was_held_up = ended_ns - begun_ns > HARMLESS_SKEW_NS;
    VEC_EACH (job, &scheduler->jobs) {
        if (job->is_over)
            continue;
        job->reading.from_ns -= ended_ns;
        job->reading.to_ns -= ended_ns;
        write_job(job);
    }
    write_readings(scheduler, &scheduler->own_readings, false);
    scheduler->has_open_tick = true;
    return scheduler->last_tick_ns;
}

static bool is_skewed(const struct job *job)
{
    const struct scheduler *scheduler = job->scheduler;
    if (job->is_over || !scheduler->closed_tick_ns)
        return false;
    int64_t span_ns = scheduler->last_tick_ns - scheduler->closed_tick_ns;
    int64_t skew_ns = MAX(llabs(job->reading.from_ns - job->base.from_ns),
                          llabs(job->reading.to_ns - job->base.to_ns));
    return skew_ns > MAX(span_ns / SKEW_DIVISOR, HARMLESS_SKEW_NS);
}

bool scheduler_is_tick_skewed(const struct scheduler *scheduler)
{
    VEC_EACH (job, &scheduler->jobs)
        if (is_skewed(job))
            return true;
    return false;
}

// Reading again is no use if it was the tick before that was held up.
int64_t scheduler_open_steady_tick(struct scheduler *scheduler, uint64_t missed)
{
    int64_t time_ns = scheduler_open_tick(scheduler, missed);
    if (scheduler->was_held_up && scheduler_is_tick_skewed(scheduler))
        time_ns = scheduler_open_tick(scheduler, missed);
    return time_ns;
}

void scheduler_close_tick(struct scheduler *scheduler)
{
    if (!scheduler->has_open_tick)
        return;
    scheduler->has_open_tick = false;
    if (scheduler_is_tick_skewed(scheduler)) {
        readings_note(&scheduler->own_readings,
                      "some rates have gaps, as the recorder was held up while it read them");
        write_readings(scheduler, &scheduler->own_readings, false);
    }
    pthread_mutex_lock(&scheduler->lock);
    VEC_EACH (job, &scheduler->jobs) {
        if (is_skewed(job) || !scheduler->closed_tick_ns)
            readings_withdraw_rises(&job->readings, scheduler->system);
        job->base = job->reading;
    }
    if (!scheduler->closed_tick_ns)
        readings_withdraw_rises(&scheduler->own_readings, scheduler->system);
    system_end_tick(scheduler->system, scheduler->last_tick_ns);
    pthread_mutex_unlock(&scheduler->lock);
    scheduler->closed_tick_ns = scheduler->last_tick_ns;
}
