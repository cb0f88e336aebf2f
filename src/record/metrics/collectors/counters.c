#include "record/metrics/collectors/counters.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/setting.h"
#include "record/metrics/collector.h"
#include "record/process/proc.h"
#include "record/sampling/capabilities.h"
#include "record/sampling/core_kinds.h"

static void counted_event_close(struct counted_event *event)
{
    VEC_EACH (fd, &event->fds)
        close((int)*fd);
    VEC_FREE(&event->fds);
}

// Counts in each thread of `tids` and whatever that starts, or else on each of `cpus`. Returns 0 or
// an errno.
static int counted_event_open(struct counted_event *event, struct perf_event_attr attr,
                              const id_list *tids, const id_list *cpus)
{
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.inherit = tids->len > 0;
    int cause = ESRCH;
    event->copies++;
    const id_list *targets = tids->len ? tids : cpus;
    VEC_EACH (target, targets) {
        int fd = tids->len ? event_attr_open(&attr, (int)*target, -1)
                           : event_attr_open(&attr, -1, (int)*target);
        if (fd >= 0) {
            VEC_PUSH(&event->fds, (uint32_t)fd);
            continue;
        }
        // A thread may have ended, and a CPU be offline or of a kind that lacks the event.
        cause = errno;
        if (cause != ESRCH && (tids->len || (cause != ENODEV && cause != ENOENT))) {
            counted_event_close(event);
            break;
        }
    }
    return event->fds.len ? 0 : cause;
}

// The sum over its threads or CPUs. A thread's copies are all enabled together, and run in turn.
static struct event_reading counted_event_read(const struct counted_event *event)
{
    struct event_reading sum = {0}, part;
    VEC_EACH (fd, &event->fds) {
        if (read((int)*fd, &part, sizeof part) != sizeof part)
            continue;
        sum.count += part.count;
        sum.enabled_ns += part.enabled_ns;
        sum.running_ns += part.running_ns;
    }
    sum.enabled_ns /= event->copies;
    return sum;
}

// Each interval is scaled on its own, since the event's share of the time varies.
void counted_event_advance(struct counted_event *event, struct event_reading reading)
{
    struct event_reading last = event->last;
    event->last = reading;
    event->base = event->total;
    uint64_t enabled_ns = reading.enabled_ns - last.enabled_ns;
    uint64_t running_ns = reading.running_ns - last.running_ns;
    event->is_known = reading.count >= last.count && reading.enabled_ns >= last.enabled_ns &&
                      reading.running_ns >= last.running_ns && (running_ns || !enabled_ns);
    if (!event->is_known)
        return;
    __uint128_t rise = reading.count - last.count;
    event->total += (uint64_t)(running_ns < enabled_ns ? rise * enabled_ns / running_ns : rise);
}

// The CPU's and the kernel's event counters: for the recorded processes, or else the machine.

enum { SHARE_OF_FILES = 4 }; // of those that the sampler leaves

#define EVENT(name, good, help) COUNTER(name, UNIT_PER_SECOND, good, help)

// The names are those that events_parse takes.
static const struct declaration events[] = {
    EVENT("cycles", GOOD_LOW, "CPU cycles"),
    EVENT("instructions", GOOD_NEITHER, "Instructions completed"),
    EVENT("branch-misses", GOOD_LOW, "Branches that were predicted wrongly"),
    EVENT("cache-misses", GOOD_LOW, "Misses of the last level of cache, on most CPUs"),
    EVENT("L1-dcache-load-misses", GOOD_LOW, "Misses of the first level of data cache"),
    EVENT("L1-icache-load-misses", GOOD_LOW, "Misses of the first level of instruction cache"),
    EVENT("dTLB-load-misses", GOOD_LOW, "Misses of the cache of data addresses"),
    EVENT("iTLB-load-misses", GOOD_LOW, "Misses of the cache of instruction addresses"),
    EVENT("stalled-cycles-frontend", GOOD_LOW, "Cycles spent waiting for instructions"),
    EVENT("stalled-cycles-backend", GOOD_LOW, "Cycles spent waiting for data or for a unit"),
    COUNTER("task-clock", UNIT_CORES, GOOD_NEITHER, "CPUs that the recorded processes used", 1e-9),
    EVENT("page-faults", GOOD_LOW, "Page faults"),
    EVENT("context-switches", GOOD_LOW, "Times that a thread left its CPU"),
    EVENT("cpu-migrations", GOOD_LOW, "Times that a thread moved to another CPU"),
};

#define PER_THOUSAND(name, help) RATIO(name, UNIT_RATIO, GOOD_LOW, help, 1000)
#define MISSES(event, name, what)                                                            \
    {                                                                                        \
        event, "instructions", PER_THOUSAND(name, what " misses in a thousand instructions") \
    }

static const struct figure {
    const char *event, *divisor;
    struct declaration series;
} figures[] = {
    {"instructions", "cycles", RATIO("ipc", UNIT_RATIO, GOOD_HIGH, "Instructions in a cycle")},
    MISSES("branch-misses", "branch-mpki", "Branch"),
    MISSES("cache-misses", "cache-mpki", "Last-level cache"),
    MISSES("L1-dcache-load-misses", "l1d-mpki", "First-level data cache"),
    MISSES("L1-icache-load-misses", "l1i-mpki", "First-level instruction cache"),
    MISSES("dTLB-load-misses", "dtlb-mpki", "Data TLB"),
    MISSES("iTLB-load-misses", "itlb-mpki", "Instruction TLB"),
    {"stalled-cycles-frontend", "cycles",
     RATIO("frontend-stalls", UNIT_PERCENT, GOOD_LOW, "Cycles without instructions", 100)},
    {"stalled-cycles-backend", "cycles",
     RATIO("backend-stalls", UNIT_PERCENT, GOOD_LOW, "Cycles without data or a free unit", 100)},
    {"page-faults", "task-clock",
     RATIO("faults-per-cpu-second", UNIT_RATIO, GOOD_LOW, "Page faults in a CPU second", 1e9)},
    {"cpu-migrations", "context-switches",
     RATIO("migrations-per-switch", UNIT_RATIO, GOOD_LOW, "Moves to another CPU for each switch")},
};

static const struct declaration scheduled =
    RATIO("scheduled", UNIT_PERCENT, GOOD_HIGH,
          "Time for which hardware events had a counter; they are scaled up for the rest", 100);

struct counters_state {
    struct counted_event counted[COUNT_OF(events)];
    const char *lacks[COUNT_OF(events)]; // why it isn't counted
    bool is_hardware[COUNT_OF(events)];
    char *hardware_refusal;
};

struct scope {
    id_list tids, cpus;        // one of them is empty
    core_kind_list core_kinds; // only with threads
    bool starts_at_exec, sees_kernel;
    const char *hardware_refusal; // why the hardware counters may not be used, or NULL
    size_t files_left;
};

static size_t index_of(const char *name)
{
    size_t index = 0;
    while (strcmp(events[index].name, name) != 0)
        index++;
    return index;
}

// A count from only some kinds of core would pass for the whole, so it is all of them or none.
static int open_on_each_kind(struct counted_event *counted, struct perf_event_attr attr,
                             const struct scope *scope)
{
    VEC_EACH (kind, &scope->core_kinds) {
        int refusal = counted_event_open(counted, core_kind_thread_event(kind, attr), &scope->tids,
                                         &scope->cpus);
        if (refusal)
            return refusal;
    }
    return 0;
}

// Returns why it can't be counted, or NULL.
static const char *open_event(struct counted_event *counted, const struct event_choice *event,
                              struct scope *scope)
{
    bool is_software = event->type == PERF_TYPE_SOFTWARE;
    bool is_hybrid = !is_software && scope->core_kinds.len;
    size_t files = (scope->tids.len + scope->cpus.len) * (is_hybrid ? scope->core_kinds.len : 1);
    if (!is_software && scope->hardware_refusal)
        return scope->hardware_refusal;
    if (event_is_clock(event) && !scope->tids.len)
        return "no process is being recorded";
    if (!scope->sees_kernel && is_software && !event_is_clock(event) &&
        event->config != PERF_COUNT_SW_PAGE_FAULTS)
        return "this user may not count in the kernel; see 'scorch doctor'";
    const char *too_many = "it would take too many open files; " FILE_SHORTAGE_REMEDY;
    if (files > scope->files_left)
        return too_many;
    struct perf_event_attr attr = event_attr_new(event->type, event->config);
    attr.exclude_kernel = !scope->sees_kernel;
    attr.disabled = attr.enable_on_exec = scope->starts_at_exec;
    int refusal = is_hybrid ? open_on_each_kind(counted, attr, scope)
                            : counted_event_open(counted, attr, &scope->tids, &scope->cpus);
    scope->files_left -= counted->fds.len;
    if (is_file_shortage(refusal))
        return too_many;
    if (refusal == EACCES || refusal == EPERM || refusal == ENOSYS)
        return "this user may not count events here; see 'scorch doctor'";
    if (refusal && is_hybrid)
        return "not every kind of core has a counter for it";
    return refusal ? "this machine has no counter for it" : NULL;
}

static struct error *find_scope(struct scope *scope, const struct host *host)
{
    int refusal = capability_try(CAN_SAMPLE_KERNEL);
    VEC_EACH (pid, &host->recorded)
        if (!proc_list_threads(*pid, &scope->tids) && is_file_shortage(errno))
            refusal = errno;
    errno = refusal;
    if (is_file_shortage(refusal))
        return error_from_errno("can't open the counters");
    proc_list_cpus(&scope->cpus);
    size_t for_sampler = host->sampled_events * scope->cpus.len * MAX(scope->tids.len, 1);
    if (host->recorded.len) {
        scope->cpus.len = 0;
        core_kinds_find(&scope->core_kinds);
    }
    scope->starts_at_exec = host->is_command;
    scope->sees_kernel = !refusal;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    scope->files_left = (limit.rlim_cur - MIN(for_sampler, limit.rlim_cur)) / SHARE_OF_FILES;
    return NULL;
}

static void scope_deinit(struct scope *scope)
{
    VEC_FREE(&scope->tids);
    VEC_FREE(&scope->cpus);
    core_kinds_deinit(&scope->core_kinds);
}

static struct error *init(void *untyped, struct host *host, struct readings *readings)
{
    struct counters_state *state = untyped;
    if (host->samples_hardware)
        state->hardware_refusal = memory_printf(
            "the hardware's counters are left to the events of %s", setting_name(SETTING_EVENT));
    else if (host->spares_hardware)
        state->hardware_refusal = memory_printf("hardware counters would slow the runs that are "
                                                "timed; name this collector to have them");
    CLEANUP(scope_deinit) struct scope scope = {.hardware_refusal = state->hardware_refusal};
    TRY(find_scope(&scope, host));
    event_list choices = {0};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        error_free(events_parse(str_of(events[i].name), &choices));
    for (size_t i = 0; i < choices.len; i++) {
        state->is_hardware[i] = choices.items[i].type != PERF_TYPE_SOFTWARE;
        state->lacks[i] = open_event(&state->counted[i], &choices.items[i], &scope);
        if (state->lacks[i])
            readings_put_unavailable(readings, &events[i], state->lacks[i]);
    }
    for (const struct figure *figure = figures; figure < figures + COUNT_OF(figures); figure++) {
        const char *lack =
            state->lacks[index_of(figure->event)] ?: state->lacks[index_of(figure->divisor)];
        if (lack)
            readings_put_unavailable(readings, &figure->series, lack);
    }
    if (state->lacks[0])
        readings_note(readings, "%s: not available: %s", events[0].name, state->lacks[0]);
    VEC_FREE(&choices);
    return NULL;
}

// The base is put again, so that an interval in which the event didn't run leaves a gap of just
// that length.
static void put_known(struct readings *readings, const struct declaration *series,
                      const struct counted_event *event, const struct counted_event *divisor)
{
    if (!event->is_known || !divisor->is_known)
        return;
    if (readings->elapsed_ns)
        readings_put_ratio(readings, series, event->base, divisor->base);
    readings_put_ratio(readings, series, event->total, divisor->total);
}

static struct error *collect(void *untyped, struct host *host, struct readings *readings)
{
    struct counters_state *state = untyped;
    struct event_reading hardware = {0};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        struct counted_event *counted = &state->counted[i];
        if (state->lacks[i])
            continue;
        counted_event_advance(counted, counted_event_read(counted));
        put_known(readings, &events[i], counted, &(struct counted_event){.is_known = true});
        hardware.count += state->is_hardware[i];
        hardware.enabled_ns += state->is_hardware[i] ? counted->last.enabled_ns : 0;
        hardware.running_ns += state->is_hardware[i] ? counted->last.running_ns : 0;
    }
    for (const struct figure *figure = figures; figure < figures + COUNT_OF(figures); figure++)
        put_known(readings, &figure->series, &state->counted[index_of(figure->event)],
                  &state->counted[index_of(figure->divisor)]);
    if (hardware.count)
        readings_put_ratio(readings, &scheduled, MIN(hardware.running_ns, hardware.enabled_ns),
                           hardware.enabled_ns);
    return NULL;
}

static void deinit(void *untyped)
{
    struct counters_state *state = untyped;
    for (size_t i = 0; i < COUNT_OF(events); i++)
        counted_event_close(&state->counted[i]);
    free(state->hardware_refusal);
}

const struct collector collector_counters = {"counters", collect, sizeof(struct counters_state),
                                             .init = init, .deinit = deinit};
