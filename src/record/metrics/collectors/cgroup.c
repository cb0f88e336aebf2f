// The collectors of resource shortage: pressure stalls, and the use and limits of a cgroup.

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "record/metrics/collector.h"
#include "record/process/proc.h"

// Pressure stall information is the share of time for which threads were held up by a lack of CPU,
// memory or I/O. The machine and each cgroup report it in the same format.

// The kernel counts microseconds.
#define STALL(name, help) COUNTER(name, UNIT_PERCENT, GOOD_LOW, help, 1e-4)

static const struct {
    const char *resource;
    struct declaration some, full;
} stalls[] = {
    {"cpu", STALL("cpu-some", "Time in which some thread waited for a CPU"),
     STALL("cpu-full", "Time in which all work waited for a CPU")},
    {"memory", STALL("memory-some", "Time in which some thread waited for memory"),
     STALL("memory-full", "Time in which all work waited for memory")},
    {"io", STALL("io-some", "Time in which some thread waited for a disk"),
     STALL("io-full", "Time in which all work waited for a disk")},
    {"irq", .full = STALL("irq-full", "Time lost to interrupts")},
};

// Reads FOLDER/cpuSUFFIX, and the same for memory, io and irq. Returns whether any was there.
// A line is "some avg10=0.00 avg60=0.00 avg300=0.00 total=MICROSECONDS".
static bool pressure_put(struct host *host, struct readings *readings, const char *folder,
                         const char *suffix)
{
    bool is_found = false;
    for (size_t i = 0; i < COUNT_OF(stalls); i++) {
        struct str rest = host_read_optional(host, "%s/%s%s", folder, stalls[i].resource, suffix);
        while (rest.len) {
            struct str line = str_take_until(&rest, '\n');
            const struct declaration *series =
                str_starts_with(line, "some") ? &stalls[i].some : &stalls[i].full;
            struct str total = str_take_last_word(&line);
            uint64_t total_us;
            if (!series->name || !str_is(str_take_until(&total, '='), "total") ||
                !text_take_count(&total, &total_us))
                continue;
            readings_put(readings, series, total_us);
            is_found = true;
        }
    }
    return is_found;
}

static struct error *collect_pressure(void *state, struct host *host, struct readings *readings)
{
    if (pressure_put(host, readings, "/proc/pressure", ""))
        return NULL;
    return error_new("can't read /proc/pressure, which needs Linux 4.20 with "
                     "CONFIG_PSI, and on some systems psi=1 at boot");
}

const struct collector collector_pressure = {"pressure", collect_pressure};

// All zeros is empty.
struct cgroup_map {
    struct buffer memberships, mounts;
};

struct cgroup_folder {
    char *path;          // for the caller to free; NULL if there is no such folder
    size_t mount_length; // of the part of `path` above which nothing can be seen
};

// A `pid` of 0 is this process.
static struct error *cgroup_map_read(struct cgroup_map *map, struct host *host, uint32_t pid)
{
    struct str text;
    TRY(pid ? host_read(host, &text, "/proc/%" PRIu32 "/cgroup", pid)
            : host_read(host, &text, "/proc/self/cgroup"));
    buffer_add(&map->memberships, text);
    TRY(host_read(host, &text, "/proc/self/mountinfo"));
    buffer_add(&map->mounts, text);
    return NULL;
}

static void cgroup_map_deinit(struct cgroup_map *map)
{
    buffer_deinit(&map->memberships);
    buffer_deinit(&map->mounts);
}

// A line is "ID:CONTROLLERS:PATH"; version 2 lists no controllers.
static struct str find_membership(struct str rest, const char *controller)
{
    while (rest.len) {
        struct str line = str_take_until(&rest, '\n');
        str_take_until(&line, ':');
        struct str controllers = str_take_until(&line, ':');
        if (controller ? str_list_has(controllers, str_of(controller)) : !controllers.len)
            return line;
    }
    return STR("");
}

// A line is "ID PARENT DEVICE ROOT MOUNT_POINT ... TYPE SOURCE OPTIONS". In a container, ROOT
// may be the container's own cgroup.
static struct cgroup_folder find_mount(struct str rest, const char *controller, struct str cgroup)
{
    while (rest.len && cgroup.len && !str_starts_with(cgroup, "/..")) {
        struct str line = str_take_until(&rest, '\n');
        struct str options = str_take_last_word(&line);
        str_take_last_word(&line);
        struct str type = str_take_last_word(&line);
        if (controller ? !str_is(type, "cgroup") || !str_list_has(options, str_of(controller))
                       : !str_is(type, "cgroup2"))
            continue;
        for (int i = 0; i < 3; i++)
            str_take_word(&line);
        struct str root = str_take_word(&line), point = str_take_word(&line);
        root.len -= str_is(root, "/");
        if (str_common_prefix(cgroup, root) < root.len)
            continue;
        struct str below = str_skip(cgroup, root.len);
        below.len -= str_is(below, "/");
        if (!below.len || below.ptr[0] == '/')
            return (struct cgroup_folder){
                memory_printf("%.*s%.*s", STR_ARGS(point), STR_ARGS(below)), point.len};
    }
    return (struct cgroup_folder){0};
}

// Looks in the controller's hierarchy of version 1, or else in that of version 2, as for NULL.
static struct cgroup_folder cgroup_map_find(const struct cgroup_map *map, const char *controller)
{
    struct str memberships = buffer_str(&map->memberships);
    if (!find_membership(memberships, controller).len)
        controller = NULL;
    return find_mount(buffer_str(&map->mounts), controller,
                      find_membership(memberships, controller));
}

// Moves up to the folder with the lowest limit, if any has a finite one.
static void cgroup_folder_climb(struct cgroup_folder *folder, struct host *host,
                                double (*limit_of)(struct host *host, const char *path))
{
    if (!folder->path)
        return;
    AUTO_FREE char *path = memory_printf("%s", folder->path);
    size_t best_length = strlen(path);
    double lowest = INFINITY;
    for (char *end = path + best_length; end; end = strrchr(path + folder->mount_length, '/')) {
        *end = '\0';
        double limit = limit_of(host, path);
        if (limit < lowest) {
            lowest = limit;
            best_length = (size_t)(end - path);
        }
    }
    folder->path[best_length] = '\0';
}

// Version 1 may keep a group's use in another hierarchy than its quota. If both have the same
// groups, this takes `tail` off the end of the path.
static void cgroup_folder_leave(struct cgroup_folder *folder, const char *tail)
{
    if (folder->path && str_ends_with(str_of(folder->path + folder->mount_length), tail))
        folder->path[strlen(folder->path) - strlen(tail)] = '\0';
}

// The use and the limits of the recorded process's cgroup, of version 1 or 2; without such a
// process, of the recorder's own. Its path, which may name a container, is not kept.

enum { CPU, CPU_LIMIT, PERIODS, THROTTLED, HELD_BACK, MEMORY, MEMORY_LIMIT, HITS, KILLS, CPUSET };

static const struct declaration cgroup_series[] = {
    COUNTER("cpu", UNIT_CORES, GOOD_NEITHER, "CPUs in use", 1e-6),
    GAUGE("cpu-limit", UNIT_CORES, GOOD_HIGH, "CPUs that the quota allows", 1e-3),
    COUNTER("throttled-periods", UNIT_PER_SECOND, GOOD_LOW, "Periods in which the quota ran out"),
    RATIO("throttled", UNIT_PERCENT, GOOD_LOW, "Share of periods in which the quota ran out", 100),
    COUNTER("throttled-time", UNIT_CORES, GOOD_LOW, "CPUs held back by the quota", 1e-6),
    GAUGE("memory", UNIT_BYTES, GOOD_LOW, "Memory in use, cached files included"),
    GAUGE("memory-limit", UNIT_BYTES, GOOD_HIGH, "The most memory that may be used"),
    COUNTER("memory-limit-hits", UNIT_PER_SECOND, GOOD_LOW, "Times that memory reached its limit"),
    COUNTER("oom-kills", UNIT_PER_SECOND, GOOD_LOW, "Processes killed for lack of memory"),
    GAUGE("cpuset", UNIT_CORES, GOOD_HIGH, "CPUs that the cpuset allows, if that is not all"),
};

struct cgroup_state {
    struct cgroup_folder cpu, cpu_time, cpuset, memory, unified;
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

static struct error *init_cgroup(void *untyped, struct host *host, struct readings *readings)
{
    struct cgroup_state *state = untyped;
    CLEANUP(cgroup_map_deinit) struct cgroup_map map = {0};
    TRY(cgroup_map_read(&map, host, host->recorded.len ? host->recorded.items[0] : 0));
    state->unified = cgroup_map_find(&map, NULL);
    state->cpu = cgroup_map_find(&map, "cpu");
    state->cpu_time = cgroup_map_find(&map, "cpuacct");
    state->cpuset = cgroup_map_find(&map, "cpuset");
    state->memory = cgroup_map_find(&map, "memory");
    if (!state->cpu.path && !state->cpu_time.path && !state->memory.path)
        return error_new("the process's cgroup is not mounted");
    // Use is measured where its limit is enforced.
    if (state->cpu.path) {
        AUTO_FREE char *own = memory_printf("%s", state->cpu.path);
        cgroup_folder_climb(&state->cpu, host, cpu_limit);
        cgroup_folder_leave(&state->cpu_time, own + strlen(state->cpu.path));
    }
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
        readings_put(readings, &cgroup_series[PERIODS], throttled);
        readings_put_ratio(readings, &cgroup_series[THROTTLED], throttled, periods);
    }
    // Version 1 counts nanoseconds.
    if (text_find_count(stat, "throttled_usec", &time))
        readings_put(readings, &cgroup_series[HELD_BACK], time);
    else if (text_find_count(stat, "throttled_time", &time))
        readings_put(readings, &cgroup_series[HELD_BACK], time / 1000);
    if (text_find_count(stat, "usage_usec", &time))
        readings_put(readings, &cgroup_series[CPU], time);
    else if (state->cpu_time.path && read_count(host, state->cpu_time.path, "cpuacct.usage", &time))
        readings_put(readings, &cgroup_series[CPU], time / 1000);
    if (state->cpu.path)
        put_limit(readings, &cgroup_series[CPU_LIMIT], cpu_limit(host, state->cpu.path));
}

static size_t count_cpus(struct str ranges)
{
    CLEANUP(id_list_deinit) id_list cpus = {0};
    proc_parse_ranges(ranges, &cpus);
    return cpus.len;
}

// Version 2 has one hierarchy, so there it is the cpuset of the group whose use is measured.
static void put_cpuset(const struct cgroup_state *state, struct host *host,
                       struct readings *readings)
{
    if (!state->cpu.path || !state->cpuset.path)
        return;
    size_t count =
        count_cpus(host_read_optional(host, "%s/cpuset.cpus.effective", state->cpu.path))
            ?: count_cpus(host_read_optional(host, "%s/cpuset.effective_cpus", state->cpuset.path));
    if (count && count < count_cpus(host_read_optional(host, "/sys/devices/system/cpu/online")))
        readings_put(readings, &cgroup_series[CPUSET], count);
}

static void put_memory(const char *folder, struct host *host, struct readings *readings)
{
    uint64_t count;
    if (read_count(host, folder, "memory.current", &count)) {
        readings_put(readings, &cgroup_series[MEMORY], count);
        struct str events = host_read_optional(host, "%s/memory.events", folder);
        readings_put_found(readings, &cgroup_series[HITS], events, "max");
        readings_put_found(readings, &cgroup_series[KILLS], events, "oom_kill");
    } else if (read_count(host, folder, "memory.usage_in_bytes", &count)) {
        readings_put(readings, &cgroup_series[MEMORY], count);
        if (read_count(host, folder, "memory.failcnt", &count))
            readings_put(readings, &cgroup_series[HITS], count);
        readings_put_found(readings, &cgroup_series[KILLS],
                           host_read_optional(host, "%s/memory.oom_control", folder), "oom_kill");
    }
    put_limit(readings, &cgroup_series[MEMORY_LIMIT], memory_limit(host, folder));
}

static struct error *collect_cgroup(void *untyped, struct host *host, struct readings *readings)
{
    const struct cgroup_state *state = untyped;
    put_cpu(state, host, readings);
    put_cpuset(state, host, readings);
    if (state->memory.path)
        put_memory(state->memory.path, host, readings);
    if (state->unified.path)
        pressure_put(host, readings, state->unified.path, ".pressure");
    return NULL;
}

static void deinit_cgroup(void *untyped)
{
    struct cgroup_state *state = untyped;
    free(state->cpu.path);
    free(state->cpu_time.path);
    free(state->cpuset.path);
    free(state->memory.path);
    free(state->unified.path);
}

const struct collector collector_cgroup = {"cgroup", collect_cgroup, sizeof(struct cgroup_state),
                                           .init = init_cgroup, .deinit = deinit_cgroup};
