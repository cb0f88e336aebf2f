#include "record/metrics/collectors/process_table.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/number.h"
#include "record/clock.h"
#include "record/process/proc.h"

// A process may be given an id out of turn, so /proc is listed now and then all the same.
enum { UPDATES_BETWEEN_LISTINGS = 64 };

// The fields of /proc/PID/stat, counted from 1 as proc(5) does.
enum { STATE = 3, PARENT, USER = 14, SYSTEM, THREADS = 20, START = 22, VIRTUAL, RESIDENT };

bool process_read_status(struct host *host, uint32_t pid, struct process_status *status)
{
    struct str name, rest;
    if (!proc_split_stat(host_read_optional(host, "/proc/%" PRIu32 "/stat", pid), &name, &rest))
        return false;
    struct str state = str_take_word(&rest);
    uint64_t fields[RESIDENT + 1] = {0};
    for (int field = PARENT; field <= RESIDENT; field++)
        if (!text_take_count(&rest, &fields[field]) && !str_take_word(&rest).len)
            return false;
    *status = (struct process_status){
        .has_ended = str_is(state, "Z") || str_is(state, "X"),
        .parent = (uint32_t)fields[PARENT],
        .user = fields[USER],
        .system = fields[SYSTEM],
        .threads = fields[THREADS],
        .start = fields[START],
        .virtual_bytes = fields[VIRTUAL],
        .resident_pages = fields[RESIDENT],
    };
    memcpy(status->name, name.ptr, MIN(name.len, LONGEST_PROCESS_NAME));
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
        return error_new(ERROR_SYSTEM, "/proc lists no process");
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

struct error *process_table_update(struct process_table *table, struct host *host)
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
struct process *process_table_find(const struct process_table *table, uint32_t pid)
{
    if (!table->living.len)
        return NULL;
    return bsearch(&pid, table->living.items, table->living.len, sizeof(struct process),
                   compare_ids);
}

void process_table_deinit(struct process_table *table)
{
    VEC_FREE(&table->living);
    VEC_FREE(&table->gone);
    VEC_FREE(&table->spare);
    VEC_FREE(&table->candidates);
}
