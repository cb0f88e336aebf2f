// The CPU time and memory of the recorded processes, and of any other once it has been busy. Only
// names are kept: never a command line or an environment.

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/sort.h"
#include "record/clock.h"
#include "record/metrics/collector.h"
#include "record/metrics/collectors/process_table.h"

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
    char instance[LONGEST_PROCESS_NAME + sizeof "/4294967295"];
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
