// The use and the limits of the recorded process's cgroup, of version 1 or 2; without such a
// process, of the recorder's own. Its path, which may name a container, is not kept.

#include <math.h>

#include "record/metrics/collectors/cgroup_folder.h"
#include "record/metrics/collectors/pressure.h"

enum { CPU, CPU_LIMIT, PERIODS, THROTTLED, HELD_BACK, MEMORY, MEMORY_LIMIT, HITS, KILLS };

static const struct declaration declared[] = {
    COUNTER("cpu", UNIT_CORES, GOOD_NEITHER, "CPUs in use", 1e-6),
    GAUGE("cpu-limit", UNIT_CORES, GOOD_HIGH, "CPUs that the quota allows", 1e-3),
    COUNTER("throttled-periods", UNIT_PER_SECOND, GOOD_LOW, "Periods in which the quota ran out"),
    RATIO("throttled", UNIT_PERCENT, GOOD_LOW, "Share of periods in which the quota ran out", 100),
    COUNTER("throttled-time", UNIT_CORES, GOOD_LOW, "CPUs held back by the quota", 1e-6),
    GAUGE("memory", UNIT_BYTES, GOOD_LOW, "Memory in use, cached files included"),
    GAUGE("memory-limit", UNIT_BYTES, GOOD_HIGH, "The most memory that may be used"),
    COUNTER("memory-limit-hits", UNIT_PER_SECOND, GOOD_LOW, "Times that memory reached its limit"),
    COUNTER("oom-kills", UNIT_PER_SECOND, GOOD_LOW, "Processes killed for lack of memory"),
};

struct cgroup_state {
    struct cgroup_folder cpu, cpu_time, memory, unified;
};

static bool read_count(struct host *host, const char *folder, const char *file, uint64_t *count)
{
    struct str text = host_read_optional(host, "%s/%s", folder, file);
    return text_take_count(&text, count);
}

// In thousandths of a CPU. Without a limit the files hold "max" or -1.
static double cpu_limit(struct host *host, const char *folder)
{
    struct str text = host_read_optional(host, "%s/cpu.max", folder);
    uint64_t quota, period;
    bool is_limited = text.len ? text_take_count(&text, &quota) && text_take_count(&text, &period)
                               : read_count(host, folder, "cpu.cfs_quota_us", &quota) &&
                                     read_count(host, folder, "cpu.cfs_period_us", &period);
    return is_limited && period ? 1000 * (double)quota / (double)period : INFINITY;
}

// Without a limit, version 1 gives nearly 2^63.
static double memory_limit(struct host *host, const char *folder)
{
    uint64_t bytes;
    bool is_limited = read_count(host, folder, "memory.max", &bytes) ||
                      read_count(host, folder, "memory.limit_in_bytes", &bytes);
    return is_limited && bytes < INT64_MAX / 2 ? (double)bytes : INFINITY;
}

static struct error *init(void *untyped, struct host *host, struct readings *readings)
{
    struct cgroup_state *state = untyped;
    CLEANUP(cgroup_map_deinit) struct cgroup_map map = {0};
    TRY(cgroup_map_read(&map, host, host->recorded.len ? host->recorded.items[0] : 0));
    state->unified = cgroup_map_find(&map, NULL);
    state->cpu = cgroup_map_find(&map, "cpu");
    state->cpu_time = cgroup_map_find(&map, "cpuacct");
    state->memory = cgroup_map_find(&map, "memory");
    if (!state->cpu.path && !state->cpu_time.path && !state->memory.path)
        return error_new(ERROR_SYSTEM, "the process's cgroup is not mounted");
    // Use is measured where its limit is enforced.
    cgroup_folder_climb(&state->cpu, host, cpu_limit);
    cgroup_folder_climb(&state->memory, host, memory_limit);
    return NULL;
}

static void put_limit(struct readings *readings, const struct declaration *series, double limit)
{
    if (isfinite(limit))
        readings_put(readings, series, (uint64_t)limit);
}

static void put_cpu(const struct cgroup_state *state, struct host *host, struct readings *readings)
{
    struct str stat =
        state->cpu.path ? host_read_optional(host, "%s/cpu.stat", state->cpu.path) : STR("");
    uint64_t periods, throttled, time;
    if (text_find_count(stat, "nr_periods", &periods) &&
        text_find_count(stat, "nr_throttled", &throttled)) {
        readings_put(readings, &declared[PERIODS], throttled);
        readings_put_ratio(readings, &declared[THROTTLED], throttled, periods);
    }
    // Version 1 counts nanoseconds.
    if (text_find_count(stat, "throttled_usec", &time))
        readings_put(readings, &declared[HELD_BACK], time);
    else if (text_find_count(stat, "throttled_time", &time))
        readings_put(readings, &declared[HELD_BACK], time / 1000);
    if (text_find_count(stat, "usage_usec", &time))
        readings_put(readings, &declared[CPU], time);
    else if (state->cpu_time.path && read_count(host, state->cpu_time.path, "cpuacct.usage", &time))
        readings_put(readings, &declared[CPU], time / 1000);
    if (state->cpu.path)
        put_limit(readings, &declared[CPU_LIMIT], cpu_limit(host, state->cpu.path));
}

static void put_memory(const char *folder, struct host *host, struct readings *readings)
{
    uint64_t count;
    if (read_count(host, folder, "memory.current", &count)) {
        readings_put(readings, &declared[MEMORY], count);
        struct str events = host_read_optional(host, "%s/memory.events", folder);
        readings_put_found(readings, &declared[HITS], events, "max");
        readings_put_found(readings, &declared[KILLS], events, "oom_kill");
    } else if (read_count(host, folder, "memory.usage_in_bytes", &count)) {
        readings_put(readings, &declared[MEMORY], count);
        if (read_count(host, folder, "memory.failcnt", &count))
            readings_put(readings, &declared[HITS], count);
        readings_put_found(readings, &declared[KILLS],
                           host_read_optional(host, "%s/memory.oom_control", folder), "oom_kill");
    }
    put_limit(readings, &declared[MEMORY_LIMIT], memory_limit(host, folder));
}

static struct error *collect(void *untyped, struct host *host, struct readings *readings)
{
    const struct cgroup_state *state = untyped;
    put_cpu(state, host, readings);
    if (state->memory.path)
        put_memory(state->memory.path, host, readings);
    if (state->unified.path)
        pressure_put(host, readings, state->unified.path, ".pressure");
    return NULL;
}

static void deinit(void *untyped)
{
    struct cgroup_state *state = untyped;
    free(state->cpu.path);
    free(state->cpu_time.path);
    free(state->memory.path);
    free(state->unified.path);
}

const struct collector collector_cgroup = {"cgroup", collect, sizeof(struct cgroup_state), init,
                                           deinit};
