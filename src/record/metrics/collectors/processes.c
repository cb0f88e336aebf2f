// The collector of processes: the CPU time and memory of the recorded ones, and of any other once
// it has been busy. Only their names are kept, never a command line or an environment.

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/vec.h"
#include "record/clock.h"
#include "record/metrics/collector.h"
#include "record/process/proc.h"

// The process table follows the CPU time of every process without opening a file for each. Reading
// a process's CPU clock takes one system call, and new processes are looked for only among the ids
// that the kernel gave out lately.

enum { MAX_PROCESS_NAME_LENGTH = 63 };

// From /proc/PID/stat. Times are in the kernel's clock ticks.
struct process_status {
    char name[MAX_PROCESS_NAME_LENGTH + 1];
    bool has_ended; // and has yet to be waited for
    uint32_t parent;
    uint64_t user, system, threads, start, virtual_bytes, resident_pages;
};

struct process {
    uint32_t pid;
    bool is_new; // it started since the last update
    uint64_t cpu_ns, rise_ns;
    struct process_detail *detail; // the caller's own, to set and to free
};

typedef VEC(struct process) process_list;

// All zeros is empty.
struct process_table {
    process_list living; // by pid
    process_list gone;   // since the last update
    uint64_t update_count;

    process_list spare;
    id_list candidates;
    bool has_clocks;
    uint32_t newest_pids[2]; // at the last update, and at the one before
};

// A process may be given an id out of turn, so /proc is listed now and then all the same.
enum { UPDATES_BETWEEN_LISTINGS = 64 };

// The fields of /proc/PID/stat, counted from 1 as proc(5) does.
enum {
    STAT_STATE = 3,
    STAT_PARENT,
    STAT_USER = 14,
    STAT_SYSTEM,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_VIRTUAL,
    STAT_RESIDENT
};

static bool process_read_status(struct host *host, uint32_t pid, struct process_status *status)
{
    struct str name, rest;
    if (!proc_split_stat(host_read_optional(host, "/proc/%" PRIu32 "/stat", pid), &name, &rest))
        return false;
    struct str state = str_take_word(&rest);
    uint64_t fields[STAT_RESIDENT + 1] = {0};
    for (int field = STAT_PARENT; field <= STAT_RESIDENT; field++)
        if (!text_take_count(&rest, &fields[field]) && !str_take_word(&rest).len)
            return false;
    *status = (struct process_status){
        .has_ended = str_is(state, "Z") || str_is(state, "X"),
        .parent = (uint32_t)fields[STAT_PARENT],
        .user = fields[STAT_USER],
        .system = fields[STAT_SYSTEM],
        .threads = fields[STAT_THREADS],
        .start = fields[STAT_START],
        .virtual_bytes = fields[STAT_VIRTUAL],
        .resident_pages = fields[STAT_RESIDENT],
    };
    memcpy(status->name, name.ptr, MIN(name.len, MAX_PROCESS_NAME_LENGTH));
    return true;
}

// Clocks go by the ids of this process's namespace, which those in /proc need not be.
static bool has_own_processes(struct host *host)
{
    char link[sizeof "4294967295"];
    ssize_t length = *host->root ? -1 : readlink("/proc/self", link, sizeof link);
    int64_t pid;
    return length > 0 && number_parse_int((struct str){link, (size_t)length}, &pid) &&
           pid == getpid();
}

// Fails for an id that is unused, or is a thread's.
static bool read_clock(uint32_t pid, uint64_t *cpu_ns)
{
    // What clock_getcpuclockid gives, without the system call by which that checks it.
    enum { SCHEDULER_CLOCK = 2 };
    struct timespec time;
    if (clock_gettime((clockid_t)(~pid << 3 | SCHEDULER_CLOCK), &time) < 0)
        return false;
    *cpu_ns = (uint64_t)(time.tv_sec * SECOND_NS + time.tv_nsec);
    return true;
}

static bool read_cpu_time(const struct process_table *table, struct host *host, uint32_t pid,
                          uint64_t *cpu_ns)
{
    if (table->has_clocks)
        return read_clock(pid, cpu_ns);
    struct process_status status;
    if (!process_read_status(host, pid, &status))
        return false;
    *cpu_ns = (status.user + status.system) * (uint64_t)(SECOND_NS / sysconf(_SC_CLK_TCK));
    return true;
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

// Finds the ids, in order, that may be those of new processes. An id is given out a moment before
// its process can be seen, so each is tried in two updates.
static struct error *find_candidates(struct process_table *table, struct host *host)
{
    struct str loads = host_read_optional(host, "/proc/loadavg");
    struct str word = str_take_last_word(&loads);
    uint64_t newest = 0;
    text_take_count(&word, &newest);
    uint32_t last = table->newest_pids[0],
             from = table->update_count > 1 ? table->newest_pids[1] : last;
    table->newest_pids[1] = last;
    table->newest_pids[0] = (uint32_t)newest;
    id_list *ids = &table->candidates;
    ids->len = 0;
    if (table->has_clocks && table->update_count % UPDATES_BETWEEN_LISTINGS && from &&
        from <= last && last <= newest && newest - from <= table->living.len) {
        while (from < newest)
            VEC_PUSH(ids, ++from);
        return NULL;
    }
    if (!proc_list_numbered(host_path(host, "/proc"), ids))
        return error_from_errno("can't read /proc");
    if (!ids->len)
        return error_new("/proc lists no process");
    if (!table->has_clocks) // or else they come in order
        qsort(ids->items, ids->len, sizeof *ids->items, compare_ids);
    return NULL;
}

// `known` is NULL for an id that had no process at the last update.
static void look_at(struct process_table *table, struct host *host, uint32_t pid,
                    const struct process *known)
{
    uint64_t cpu_ns = 0;
    bool exists = read_cpu_time(table, host, pid, &cpu_ns);
    if (known && exists && cpu_ns >= known->cpu_ns) {
        VEC_PUSH(&table->living, {pid, false, cpu_ns, cpu_ns - known->cpu_ns, known->detail});
        return;
    }
    if (known)
        VEC_PUSH(&table->gone, *known);
    bool is_new = table->update_count > 0;
    if (exists)
        VEC_PUSH(&table->living, {pid, is_new, cpu_ns, is_new ? cpu_ns : 0});
}

static struct error *process_table_update(struct process_table *table, struct host *host)
{
    if (!table->update_count)
        table->has_clocks = has_own_processes(host);
    TRY(find_candidates(table, host));
    process_list known = table->living;
    table->living = table->spare;
    table->spare = known;
    table->living.len = table->gone.len = 0;
    const id_list *ids = &table->candidates;
    for (size_t i = 0, j = 0; i < known.len || j < ids->len;) {
        uint32_t known_pid = i < known.len ? known.items[i].pid : NO_ID;
        uint32_t pid = MIN(known_pid, j < ids->len ? ids->items[j] : NO_ID);
        j += j < ids->len && ids->items[j] == pid;
        look_at(table, host, pid, pid == known_pid ? &known.items[i++] : NULL);
    }
    table->update_count++;
    return NULL;
}

// A process starts with its pid.
static struct process *process_table_find(const struct process_table *table, uint32_t pid)
{
    if (!table->living.len)
        return NULL;
    return bsearch(&pid, table->living.items, table->living.len, sizeof(struct process),
                   compare_ids);
}

static void process_table_deinit(struct process_table *table)
{
    VEC_FREE(&table->living);
    VEC_FREE(&table->gone);
    VEC_FREE(&table->spare);
    VEC_FREE(&table->candidates);
}

// A process gets series once it has used a hundredth of a CPU in a tick, the busiest first.
enum { BUSY_DIVISOR = 100, MAX_NEW_IN_TICK = 16 };

enum { CPU, USER, SYSTEM, RESIDENT, VIRTUAL, THREADS };

static const struct declaration declared[] = {
    COUNTER("cpu", UNIT_CORES, GOOD_NEITHER, "CPUs that the process used", 1e-9, .holds = true),
    COUNTER("user", UNIT_CORES, GOOD_NEITHER, "CPUs that it used outside the kernel", 1e-3,
            .holds = true),
    COUNTER("system", UNIT_CORES, GOOD_NEITHER, "CPUs that it used in the kernel", 1e-3,
            .holds = true),
    GAUGE("rss", UNIT_BYTES, GOOD_LOW, "Its resident memory", .holds = true),
    GAUGE("virtual", UNIT_BYTES, GOOD_NEITHER, "Its address space", .holds = true),
    GAUGE("threads", UNIT_COUNT, GOOD_NEITHER, "Its threads", .holds = true),
};

enum { RECORDED, OTHERS, COUNT };

static const struct declaration totals[] = {
    COUNTER("recorded-cpu", UNIT_CORES, GOOD_NEITHER,
            "CPUs used by the recorded processes and those that they start", 1e-9),
    COUNTER("other-cpu", UNIT_CORES, GOOD_LOW, "CPUs used by all other processes but the recorder",
            1e-9),
    GAUGE("count", UNIT_COUNT, GOOD_NEITHER, "Processes that exist"),
};

struct process_detail {
    struct process_status status;
    uint64_t status_cpu_ns; // the process's CPU time when that was read
    bool is_recorded, is_shown;
};

struct newcomer {
    uint64_t rank;
    struct process *process;
};

struct processes_state {
    struct process_table table;
    uint64_t cpu_ns[COUNT];
    VEC(struct newcomer) newcomers;
};

static void select_process(struct readings *readings, const struct process *process)
{
    char instance[MAX_PROCESS_NAME_LENGTH + sizeof "/4294967295"];
    snprintf(instance, sizeof instance, "%s/%" PRIu32, process->detail->status.name, process->pid);
    readings_select(readings, str_of(instance), true);
}

static void hide(struct readings *readings, const struct process *process)
{
    if (!process->detail || !process->detail->is_shown)
        return;
    select_process(readings, process);
    for (size_t i = 0; i < COUNT_OF(declared); i++)
        readings_end(readings, &declared[i]);
    process->detail->is_shown = false;
}

static void put_times(struct readings *readings, const struct process_status *status)
{
    uint64_t ticks_in_second = (uint64_t)sysconf(_SC_CLK_TCK);
    readings_put(readings, &declared[USER], status->user * 1000 / ticks_in_second);
    readings_put(readings, &declared[SYSTEM], status->system * 1000 / ticks_in_second);
}

static struct process_detail *detail_of(struct process *process)
{
    if (!process->detail)
        process->detail = NEW(struct process_detail, 1);
    return process->detail;
}

static void show(struct host *host, struct readings *readings, struct process *process)
{
    struct process_status status;
    if (!process_read_status(host, process->pid, &status))
        return;
    struct process_detail *detail = detail_of(process), before = *detail;
    if (before.status.start && before.status.start != status.start) { // the id was used again
        hide(readings, process);
        before = *detail = (struct process_detail){0};
        process->rise_ns = process->cpu_ns;
    } else if (strcmp(before.status.name, status.name) != 0) {
        hide(readings, process);
    }
    detail->status = status;
    detail->status_cpu_ns = process->cpu_ns;
    select_process(readings, process);
    if (!detail->is_shown && readings->elapsed_ns) {
        uint64_t base_ns = process->cpu_ns - process->rise_ns;
        readings_put(readings, &declared[CPU], base_ns);
        if (before.status_cpu_ns == base_ns)
            put_times(readings, &before.status);
    }
    detail->is_shown = true;
    readings_put(readings, &declared[CPU], process->cpu_ns);
    put_times(readings, &status);
    // A first thread that has ended tells nothing of memory, even while others run on.
    for (int i = RESIDENT; i <= THREADS && status.has_ended; i++)
        readings_end(readings, &declared[i]);
    if (status.has_ended)
        return;
    readings_put(readings, &declared[RESIDENT], status.resident_pages * (uint64_t)getpagesize());
    readings_put(readings, &declared[VIRTUAL], status.virtual_bytes);
    readings_put(readings, &declared[THREADS], status.threads);
}

static bool is_recorded(const struct process *process)
{
    return process && process->detail && process->detail->is_recorded;
}

// Until its exec, the command is a copy of the recorder, and is not shown.
static void find_recorded(struct processes_state *state, struct host *host,
                          struct readings *readings)
{
    VEC_EACH (pid, &host->recorded) {
        struct process *process = process_table_find(&state->table, *pid);
        if (!process || !process_read_status(host, *pid, &detail_of(process)->status))
            continue;
        process->detail->is_recorded = true;
        process->detail->status_cpu_ns = process->cpu_ns;
        if (!host->is_command)
            show(host, readings, process);
    }
}

// Parents have the lower ids, except where those have wrapped around.
static void find_descendants(struct processes_state *state, struct host *host)
{
    for (bool has_grown = host->recorded.len; has_grown;) {
        has_grown = false;
        VEC_EACH (process, &state->table.living) {
            struct process_status status;
            if (!process->is_new || is_recorded(process))
                continue;
            if (!process->detail && process_read_status(host, process->pid, &status))
                detail_of(process)->status.parent = status.parent;
            if (process->detail &&
                is_recorded(process_table_find(&state->table, process->detail->status.parent)))
                has_grown = process->detail->is_recorded = true;
        }
    }
}

static void put_processes(struct processes_state *state, struct host *host,
                          struct readings *readings)
{
    uint64_t busy_ns = (uint64_t)MAX(readings->elapsed_ns / BUSY_DIVISOR, MILLISECOND_NS);
    uint32_t own_pid = state->table.has_clocks ? (uint32_t)getpid() : 0;
    state->newcomers.len = 0;
    VEC_EACH (process, &state->table.living) {
        if (!process->rise_ns || process->pid == own_pid)
            continue;
        if ((process->detail && process->detail->is_shown) ||
            (is_recorded(process) && process->pid == host->recorded.items[0]))
            show(host, readings, process);
        else if (process->rise_ns >= busy_ns)
            VEC_PUSH(&state->newcomers, {~process->rise_ns, process});
        state->cpu_ns[is_recorded(process) ? RECORDED : OTHERS] += process->rise_ns;
    }
    VEC_SORT_BY_KEY(&state->newcomers);
    for (size_t i = 0; i < MIN(state->newcomers.len, MAX_NEW_IN_TICK); i++)
        show(host, readings, state->newcomers.items[i].process);
}

static struct error *collect(void *untyped, struct host *host, struct readings *readings)
{
    struct processes_state *state = untyped;
    TRY(process_table_update(&state->table, host));
    VEC_EACH (process, &state->table.gone) {
        hide(readings, process);
        free(process->detail);
    }
    if (state->table.update_count == 1)
        find_recorded(state, host, readings);
    find_descendants(state, host);
    put_processes(state, host, readings);

    readings_select(readings, STR(""), true);
    readings_put(readings, &totals[COUNT], state->table.living.len);
    for (int i = RECORDED; i <= OTHERS && host->recorded.len; i++)
        readings_put(readings, &totals[i], state->cpu_ns[i]);
    return NULL;
}

static void deinit(void *untyped)
{
    struct processes_state *state = untyped;
    VEC_EACH (process, &state->table.living)
        free(process->detail);
    process_table_deinit(&state->table);
    VEC_FREE(&state->newcomers);
}

const struct collector collector_processes = {"processes", collect, sizeof(struct processes_state),
                                              .deinit = deinit};
