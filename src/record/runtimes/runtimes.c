#include "record/runtimes/runtimes.h"

#include <inttypes.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/process/proc.h"
#include "record/process/supervisor.h"
#include "record/runtimes/dotnet.h"
#include "record/runtimes/hotspot/hotspot.h"
#include "record/runtimes/node/node.h"
#include "record/runtimes/python/python.h"

// A process may have several, which edit its samples in this order.
static const struct runtime *const table[] = {
    &runtime_hotspot,
    &runtime_node,
    &runtime_dotnet,
    &runtime_python,
};

enum { RUNTIME_COUNT = COUNT_OF(table) };

struct known_process {
    uint32_t pid;
    void *states[RUNTIME_COUNT]; // NULL for each runtime that it doesn't have
};

struct runtimes {
    struct runtime_host host;
    void *states[RUNTIME_COUNT];
    VEC(struct known_process) processes; // only those that have had a runtime
    struct index index;
};

struct runtimes *runtimes_new(struct profile *profile, struct warnings *warnings)
{
    struct runtimes *runtimes = NEW(struct runtimes, 1);
    runtimes->host = (struct runtime_host){.profile = profile, .warnings = warnings};
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        runtimes->states[i] = table[i]->open ? table[i]->open(&runtimes->host) : NULL;
    return runtimes;
}

void runtimes_free(struct runtimes *runtimes)
{
    if (!runtimes)
        return;
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (table[i]->close)
            table[i]->close(runtimes->states[i]);
    VEC_FREE(&runtimes->processes);
    index_deinit(&runtimes->index);
    VEC_FREE(&runtimes->host.folded);
    VEC_FREE(&runtimes->host.marked);
    intern_deinit(&runtimes->host.notes);
    free(runtimes);
}

void runtimes_prepare(struct runtimes *runtimes, char *const *command,
                      struct environment *environment)
{
    if (!runtimes)
        return;
    runtimes->host.command = command;
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (table[i]->prepare)
            table[i]->prepare(runtimes->states[i], environment);
}

static void preview_process(struct runtimes *runtimes, uint32_t pid)
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    if (!proc_read_process(pid, "maps", &maps))
        return;
    for (struct str rest = buffer_str(&maps); rest.len;) {
        struct mmap_record mapping = {0};
        if (!proc_parse_mapping(str_take_until(&rest, '\n'), &mapping) || !mapping.is_code)
            continue;
        mapping.pid = pid;
        mapping.path = mapping.path.len ? mapping.path : STR("//anon");
        for (size_t i = 0; i < RUNTIME_COUNT; i++)
            if (table[i]->preview_server)
                table[i]->preview_server(runtimes->states[i], &mapping);
    }
}

void runtimes_preview_command(struct runtimes *runtimes, const struct supervisor *command)
{
    CLEANUP(id_list_deinit) id_list pids = {0};
    if (runtimes && command->pid)
        supervisor_list(command, &pids);
    VEC_EACH (pid, &pids)
        preview_process(runtimes, *pid);
}

static bool preview_record(struct runtimes *runtimes, const struct event_table *events,
                           struct record record)
{
    struct mmap_record mapping;
    struct perf_sample sample;
    bool is_mapping = record.type == PERF_RECORD_MMAP2 && record_read_mmap(record, &mapping);
    bool is_sample =
        record.type == PERF_RECORD_SAMPLE && record_read_sample(events, record, &sample);
    bool is_wanted = false;
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        if (is_mapping && table[i]->preview_mapping)
            is_wanted |= table[i]->preview_mapping(runtimes->states[i], &mapping);
        if (is_sample && table[i]->preview_sample)
            is_wanted |= table[i]->preview_sample(
                runtimes->states[i], &events->list.items[sample.origin.event].attr, &sample);
    }
    return is_wanted;
}

bool runtimes_preview(struct runtimes *runtimes, const struct event_table *events,
                      struct str records)
{
    enum { BUDGET_NS = 10 * 1000 * 1000 }; // the rings go on filling meanwhile
    bool is_wanted = false;
    int64_t limit_ns = clock_now_ns() + BUDGET_NS;
    for (; runtimes && records.len; records = str_skip(records, record_size(records))) {
        struct record record = record_at(records.ptr);
        if (record.type != PERF_RECORD_SAMPLE || !is_wanted || clock_now_ns() < limit_ns)
            is_wanted |= preview_record(runtimes, events, record);
    }
    return is_wanted;
}

void runtimes_preview_wait(struct runtimes *runtimes, const struct event_table *events,
                           struct record record)
{
    struct perf_sample sample;
    if (!runtimes || !record_read_sample(events, record, &sample))
        return;
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (table[i]->preview_wait)
            table[i]->preview_wait(runtimes->states[i],
                                   &events->list.items[sample.origin.event].attr, &sample);
}

// The pointer lasts until a process is added.
static struct known_process *find_process(struct runtimes *runtimes, uint32_t pid, bool may_add)
{
    struct index_probe probe = index_probe(&runtimes->index, hash_integer(pid));
    for (uint32_t id; index_next(&runtimes->index, &probe, &id);)
        if (runtimes->processes.items[id].pid == pid)
            return &runtimes->processes.items[id];
    if (!may_add)
        return NULL;
    index_insert(&runtimes->index, &probe, runtimes->processes.len);
    VEC_PUSH(&runtimes->processes, {.pid = pid});
    return &VEC_LAST(&runtimes->processes);
}

static void *state_of(struct runtimes *runtimes, uint32_t pid, size_t runtime)
{
    const struct known_process *process = find_process(runtimes, pid, false);
    return process ? process->states[runtime] : NULL;
}

static void forget_process(struct runtimes *runtimes, struct known_process *process)
{
    for (size_t i = 0; process && i < RUNTIME_COUNT; i++) {
        if (process->states[i] && table[i]->forget)
            table[i]->forget(runtimes->states[i], process->states[i]);
        process->states[i] = NULL;
    }
}

static void take_mapping(void *arg, const struct mmap_record *record, uint32_t module,
                         struct binary *binary)
{
    struct runtimes *runtimes = arg;
    struct runtime_mapping mapping = {record, binary ? module : NO_ID, binary};
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        if (!table[i]->notice)
            continue;
        void *state =
            table[i]->notice(runtimes->states[i], state_of(runtimes, record->pid, i), &mapping);
        if (state)
            find_process(runtimes, record->pid, true)->states[i] = state;
    }
}

static void take_process(void *arg, enum process_change change, uint32_t pid, uint32_t parent_pid)
{
    struct runtimes *runtimes = arg;
    struct known_process *process = find_process(runtimes, pid, false);
    // A process can outlive its first thread.
    if (process && (change != PROCESS_EXITED || !proc_is_alive(pid)))
        forget_process(runtimes, process);
    for (size_t i = 0; change == PROCESS_FORKED && i < RUNTIME_COUNT; i++) {
        void *parent = state_of(runtimes, parent_pid, i);
        void *child =
            parent && table[i]->fork ? table[i]->fork(runtimes->states[i], parent, pid) : NULL;
        if (child)
            find_process(runtimes, pid, true)->states[i] = child;
    }
}

static bool edits_process(void *arg, uint32_t pid)
{
    const struct known_process *process = find_process(arg, pid, false);
    for (size_t i = 0; process && i < RUNTIME_COUNT; i++)
        if (process->states[i] && table[i]->edit)
            return true;
    return false;
}

static bool unwind_generated(void *arg, const struct perf_sample *sample, struct unwinder *unwinder,
                             struct unwound_stack *stack)
{
    struct runtimes *runtimes = arg;
    const struct known_process *process = find_process(runtimes, sample->origin.pid, false);
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (process->states[i] && table[i]->unwind &&
            table[i]->unwind(runtimes->states[i], process->states[i], sample, unwinder, stack))
            return true;
    return false;
}

static void edit_stack(void *arg, struct stack_walker *walker, const struct perf_event_attr *attr,
                       const struct perf_sample *sample, const struct address_space *space)
{
    struct runtimes *runtimes = arg;
    const struct known_process *process = find_process(runtimes, sample->origin.pid, false);
    struct runtime_sample edited = {attr, sample, space, walker, &walker->unwound};
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (process->states[i] && table[i]->edit)
            table[i]->edit(runtimes->states[i], process->states[i], &edited);
}

void runtimes_attach(struct runtimes *runtimes, struct decoder *decoder,
                     const struct sampler *sampler, unsigned frequency)
{
    if (!runtimes)
        return;
    runtimes->host.decoder = decoder;
    runtimes->host.sampler = sampler;
    runtimes->host.period_ns = (uint64_t)SECOND_NS / frequency;
    decoder_set_editor(decoder,
                       (struct decoder_editor){runtimes, take_mapping, take_process, edits_process,
                                               unwind_generated, edit_stack});
}

void runtimes_detach(struct runtimes *runtimes)
{
    if (!runtimes)
        return;
    VEC_EACH (process, &runtimes->processes)
        forget_process(runtimes, process);
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (table[i]->stop)
            table[i]->stop(runtimes->states[i]);
    runtimes->host.decoder = NULL;
}
