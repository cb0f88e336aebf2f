#include "record/runtimes/python/watcher.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/process/proc.h"
#include "record/sampling/drainer.h"

#define MARGIN_NS 20000 // for the kernel to write a sample
#define SHORTEST_PAUSE_NS 100000
#define IDLE_PAUSE_NS (4 * MILLISECOND_NS) // once Python hasn't run for a while
#define IDLE_AFTER_NS SECOND_NS
#define PROCESS_MEMORY_NS (10 * SECOND_NS)

enum { MAX_WAITING_FRAMES = 4 << 20 }; // for a recorder that is stuck

struct watched_process {
    uint32_t pid;
    unsigned misses; // in a row
    uint64_t seen_ns;
    struct snapshot_reader reader; // zeroed unless it is known to run Python
};

struct python_watcher {
    const struct sampler *sampler;
    const struct event_table *events;
    uint64_t period_ns;
    int stop_fd;
    bool is_running;
    pthread_t thread;
    number_list positions; // by ring
    VEC(struct sighting) sightings;

    pthread_mutex_t reading_lock;
    VEC(const struct python_build *) builds;
    VEC(struct watched_process *) processes;
    struct function_table functions;

    // The recorder often takes this one, and may lose its CPU meanwhile, so it guards little.
    pthread_mutex_t list_lock;
    snapshot_list snapshots;
    size_t waiting_frames;
};

static void process_free(struct watched_process *process)
{
    snapshot_reader_deinit(&process->reader);
    free(process);
}

static struct watched_process *find_process(struct python_watcher *watcher, uint32_t pid)
{
    uint64_t now_ns = (uint64_t)clock_now_ns();
    for (size_t i = 0; i < watcher->processes.len;) {
        struct watched_process *process = watcher->processes.items[i];
        if (process->pid == pid) {
            process->seen_ns = now_ns;
            return process;
        }
        if (process->seen_ns + PROCESS_MEMORY_NS < now_ns) {
            process_free(process);
            watcher->processes.items[i] = watcher->processes.items[--watcher->processes.len];
        } else {
            i++;
        }
    }
    struct watched_process *process = NEW(struct watched_process, 1);
    *process = (struct watched_process){pid, .seen_ns = now_ns};
    VEC_PUSH(&watcher->processes, process);
    return process;
}

static void set_build(struct python_watcher *watcher, struct watched_process *process,
                      const struct python_build *build, uint64_t code_start)
{
    struct snapshot_reader *reader = &process->reader;
    if (reader->codes.build == build && reader->runtime == code_start + build->runtime &&
        reader->remote.state == REMOTE_READABLE)
        return;
    snapshot_reader_deinit(reader);
    snapshot_reader_init(reader, process->pid, build, code_start, &watcher->functions);
}

// The recorder may be too busy to tell of a fork or an exec in time.
static void look_for_build(struct python_watcher *watcher, struct watched_process *process)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    proc_read_process(process->pid, "maps", &text);
    for (struct str rest = buffer_str(&text); rest.len;) {
        struct mmap_record mapping;
        if (!proc_parse_mapping(str_take_until(&rest, '\n'), &mapping) || !mapping.is_code)
            continue;
        VEC_EACH (build, &watcher->builds)
            if (mapping.offset == (*build)->offset && str_is(mapping.path, (*build)->path))
                set_build(watcher, process, *build, mapping.start);
    }
}

static struct snapshot *try_snapshot(struct watched_process *process,
                                     const struct sighting *sighting)
{
    return process->reader.runtime ? snapshot_take(&process->reader, sighting) : NULL;
}

// Returns whether the thread runs Python code.
static bool look(struct python_watcher *watcher, const struct sighting *sighting)
{
    pthread_mutex_lock(&watcher->reading_lock);
    struct watched_process *process = find_process(watcher, sighting->pid);
    struct snapshot *snapshot = try_snapshot(process, sighting);
    if (!snapshot && is_worth_retrying(process->misses++)) {
        look_for_build(watcher, process);
        snapshot = try_snapshot(process, sighting);
    }
    if (snapshot) {
        process->misses = 0;
        pthread_mutex_lock(&watcher->list_lock);
        if ((watcher->waiting_frames += snapshot->count) < MAX_WAITING_FRAMES)
            VEC_PUSH(&watcher->snapshots, snapshot);
        else
            free(snapshot);
        pthread_mutex_unlock(&watcher->list_lock);
    }
    bool is_python = !process->misses;
    pthread_mutex_unlock(&watcher->reading_lock);
    return is_python;
}

struct sighting sighting_of(const struct perf_event_attr *attr, const struct perf_sample *sample)
{
    struct unwinder unwinder = {.architecture = OWN_ARCHITECTURE};
    walker_load_registers(attr, sample, &unwinder);
    return (struct sighting){sample->origin.pid, sample->origin.tid, sample->origin.time_ns,
                             unwinder.stack_address};
}

// Keeps the latest sighting of each thread.
static void note_sample(void *arg, struct record record)
{
    struct python_watcher *watcher = arg;
    struct perf_sample sample;
    if (!record_read_sample(watcher->events, record, &sample))
        return;
    struct sighting sighting =
        sighting_of(&watcher->events->list.items[sample.origin.event].attr, &sample);
    VEC_EACH (known, &watcher->sightings) {
        if (known->tid == sighting.tid) {
            *known = known->time_ns < sighting.time_ns ? sighting : *known;
            return;
        }
    }
    VEC_PUSH(&watcher->sightings, sighting);
}

// Returns the time of the latest sample of Python code, or 0.
static uint64_t look_at_sampled_threads(struct python_watcher *watcher)
{
    watcher->sightings.len = 0;
    for (size_t i = 0; i < watcher->positions.len; i++)
        ring_peek_records(&watcher->sampler->sample_rings.items[i], &watcher->positions.items[i],
                          PERF_RECORD_SAMPLE, note_sample, watcher);
    uint64_t latest_ns = 0;
    VEC_EACH (sighting, &watcher->sightings)
        if (sighting->pid && look(watcher, sighting))
            latest_ns = MAX(latest_ns, sighting->time_ns);
    return latest_ns;
}

static void *watch(void *argument)
{
    struct python_watcher *watcher = argument;
    thread_ask_to_run_promptly();
    prctl(PR_SET_TIMERSLACK, 1);
    uint64_t period_ns = watcher->period_ns, latest_ns = (uint64_t)clock_now_ns();
    for (struct timespec pause = {0};
         ppoll(&(struct pollfd){watcher->stop_fd, POLLIN}, 1, &pause, NULL) <= 0;) {
        uint64_t sampled_ns = look_at_sampled_threads(watcher);
        latest_ns = MAX(latest_ns, sampled_ns);
        // A thread that keeps its CPU is sampled again after exactly one period.
        uint64_t since_ns = (uint64_t)clock_now_ns() - latest_ns;
        uint64_t pause_ns = period_ns - since_ns % period_ns + MARGIN_NS;
        if (since_ns > IDLE_AFTER_NS)
            pause_ns = MAX(pause_ns, IDLE_PAUSE_NS);
        pause_ns = MIN(MAX(pause_ns, SHORTEST_PAUSE_NS), SECOND_NS - 1);
        pause.tv_nsec = (long)pause_ns;
    }
    return NULL;
}

struct python_watcher *python_watcher_new(const struct runtime_host *host)
{
    struct python_watcher *watcher = NEW(struct python_watcher, 1);
    *watcher = (struct python_watcher){.sampler = host->sampler,
                                       .events = decoder_events(host->decoder),
                                       .period_ns = host->period_ns,
                                       .stop_fd = eventfd(0, EFD_CLOEXEC),
                                       .reading_lock = PTHREAD_MUTEX_INITIALIZER,
                                       .list_lock = PTHREAD_MUTEX_INITIALIZER};
    VEC_RESIZE(&watcher->positions, host->sampler->sample_rings.len, 0);
    // Without the thread, the recorder takes snapshots itself, though late.
    watcher->is_running =
        watcher->stop_fd >= 0 && !pthread_create(&watcher->thread, NULL, watch, watcher);
    return watcher;
}

void python_watcher_free(struct python_watcher *watcher)
{
    if (!watcher)
        return;
    if (watcher->is_running) {
        eventfd_write(watcher->stop_fd, 1);
        pthread_join(watcher->thread, NULL);
    }
    close(watcher->stop_fd);
    VEC_EACH (process, &watcher->processes)
        process_free(*process);
    VEC_EACH (snapshot, &watcher->snapshots)
        free(*snapshot);
    VEC_FREE(&watcher->snapshots);
    VEC_FREE(&watcher->processes);
    VEC_FREE(&watcher->builds);
    VEC_FREE(&watcher->sightings);
    VEC_FREE(&watcher->positions);
    function_table_deinit(&watcher->functions);
    free(watcher);
}

void python_watcher_add(struct python_watcher *watcher, uint32_t pid,
                        const struct python_build *build, uint64_t code_start)
{
    pthread_mutex_lock(&watcher->reading_lock);
    bool is_new = true;
    VEC_EACH (known, &watcher->builds)
        is_new &= *known != build;
    if (is_new)
        VEC_PUSH(&watcher->builds, build);
    struct watched_process *process = find_process(watcher, pid);
    process->misses = 0;
    set_build(watcher, process, build, code_start);
    pthread_mutex_unlock(&watcher->reading_lock);
}

void python_watcher_look(struct python_watcher *watcher, const struct sighting *sighting)
{
    look(watcher, sighting);
}

snapshot_list python_watcher_take(struct python_watcher *watcher)
{
    pthread_mutex_lock(&watcher->list_lock);
    snapshot_list snapshots = watcher->snapshots;
    watcher->snapshots = (snapshot_list){0};
    watcher->waiting_frames = 0;
    pthread_mutex_unlock(&watcher->list_lock);
    return snapshots;
}
