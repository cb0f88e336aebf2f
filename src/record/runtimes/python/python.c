#include "record/runtimes/python/python.h"

#include <pthread.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/process/proc.h"
#include "record/runtimes/python/join.h"
#include "symbols/elf/file.h"

#define TRAIL_MEMORY_NS (30 * SECOND_NS)

struct python {
    struct runtime_host *host;
    VEC(struct interpreter *) interpreters;
    id_list other_modules; // those that were looked at in vain
    // Whichever thread first sees a Python starts the watcher, and holds the lock for that.
    pthread_mutex_t start_lock;
    struct python_watcher *_Atomic watcher;
    struct python_build first_build; // if that was the drainer
    VEC(struct trail) trails;
    uint64_t snapshot_count;
    struct joiner joiner;
};

// ---- Processes.

static void *python_open(struct runtime_host *host)
{
    struct python *python = NEW(struct python, 1);
    python->host = python->joiner.host = host;
    pthread_mutex_init(&python->start_lock, NULL);
    return python;
}

// On a busy machine, a short script could be over before the recorder's thread came to its start.
static bool python_preview_mapping(void *state, const struct mmap_record *mapping)
{
    struct python *python = state;
    struct str name = str_base_name(mapping->path);
    if (!(str_starts_with(name, "python") || str_starts_with(name, "libpython")) ||
        pthread_mutex_trylock(&python->start_lock))
        return false;
    struct elf_file *file = python->watcher ? NULL : runtime_open_mapped(mapping);
    if (file && python_build_read(&python->first_build, file, mapping)) {
        python->watcher = python_watcher_new(python->host);
        python_watcher_add(python->watcher, mapping->pid, &python->first_build, mapping->start);
    }
    pthread_mutex_unlock(&python->start_lock);
    elf_file_free(file);
    return false;
}

static struct interpreter *find_interpreter(struct python *python,
                                            const struct runtime_mapping *mapping)
{
    VEC_EACH (known, &python->interpreters)
        if ((*known)->build.module == mapping->module)
            return (*known)->build.offset == mapping->record->offset ? *known : NULL;
    if (id_list_has(&python->other_modules, mapping->module))
        return NULL;
    struct python_build build;
    if (!python_build_init(&build, mapping, python->host)) {
        VEC_PUSH(&python->other_modules, mapping->module);
        return NULL;
    }
    VEC_PUSH(&python->interpreters, NEW(struct interpreter, 1));
    VEC_LAST(&python->interpreters)->build = build;
    return VEC_LAST(&python->interpreters);
}

// A process can also become unreadable later, as by changing its user.
static bool may_read(struct python *python, struct python_process *process)
{
    uint64_t word;
    remote_read_word(&process->remote, process->code_start + process->interpreter->build.runtime,
                     &word);
    runtime_note_refusal(python->host, &process->remote, "Python");
    return process->remote.state != REMOTE_REFUSED;
}

static struct python_process *add_process(struct python *python, uint32_t pid,
                                          struct interpreter *interpreter, uint64_t code_start)
{
    struct python_process *process = NEW(struct python_process, 1);
    *process = (struct python_process){interpreter, code_start, {pid}};
    if (may_read(python, process)) {
        pthread_mutex_lock(&python->start_lock);
        if (!python->watcher)
            python->watcher = python_watcher_new(python->host);
        pthread_mutex_unlock(&python->start_lock);
        python_watcher_add(python->watcher, pid, &interpreter->build, code_start);
    }
    return process;
}

static void *python_notice(void *state, void *process, const struct runtime_mapping *mapping)
{
    struct interpreter *interpreter =
        !process && mapping->binary ? find_interpreter(state, mapping) : NULL;
    return interpreter
               ? add_process(state, mapping->record->pid, interpreter, mapping->record->start)
               : process;
}

static void *python_fork(void *state, void *parent, uint32_t child_pid)
{
    const struct python_process *process = parent;
    return add_process(state, child_pid, process->interpreter, process->code_start);
}

static void python_forget(void *state, void *process)
{
    (void)state;
    free(process);
}

static void drop_oldest(struct trail *trail, size_t count)
{
    snapshot_list *snapshots = &trail->snapshots;
    for (size_t i = 0; i < count; i++)
        free(snapshots->items[i]);
    snapshots->len -= count;
    if (snapshots->len)
        memmove(snapshots->items, snapshots->items + count, snapshots->len * sizeof(void *));
    else
        VEC_FREE(snapshots);
}

static void python_stop(void *state)
{
    struct python *python = state;
    VEC_EACH (trail, &python->trails)
        drop_oldest(trail, trail->snapshots.len);
    python_watcher_free(python->watcher);
}

static void python_close(void *state)
{
    struct python *python = state;
    VEC_EACH (interpreter, &python->interpreters) {
        python_build_deinit(&(*interpreter)->build);
        free(*interpreter);
    }
    python_build_deinit(&python->first_build);
    VEC_FREE(&python->interpreters);
    VEC_FREE(&python->other_modules);
    VEC_FREE(&python->trails);
    joiner_deinit(&python->joiner);
    free(python);
}

// ---- Trails.

// The pointer lasts until the next call. Threads that were last seen long before the sample at
// `time_ns` are forgotten on the way.
static struct trail *find_trail(struct python *python, uint32_t tid, uint64_t time_ns)
{
    for (size_t i = 0; i < python->trails.len;) {
        struct trail *trail = &python->trails.items[i];
        if (trail->tid == tid)
            return trail;
        if (!trail->snapshots.len ||
            VEC_LAST(&trail->snapshots)->time_ns + TRAIL_MEMORY_NS < time_ns) {
            drop_oldest(trail, trail->snapshots.len);
            *trail = python->trails.items[--python->trails.len];
        } else {
            i++;
        }
    }
    VEC_PUSH(&python->trails, {tid});
    return &VEC_LAST(&python->trails);
}

static void take_snapshots(struct python *python, uint64_t time_ns)
{
    snapshot_list fresh = python_watcher_take(python->watcher);
    VEC_EACH (item, &fresh) {
        struct snapshot *snapshot = *item;
        uint64_t number = ++python->snapshot_count;
        uint64_t last = snapshot->frames[snapshot->count - 1].code.function->last_snapshot;
        snapshot->is_novel = !last || number - last > TRAIL_LENGTH;
        for (size_t i = 0; i < snapshot->count; i++)
            snapshot->frames[i].code.function->last_snapshot = number;
        VEC_PUSH(&find_trail(python, snapshot->cause.tid, time_ns)->snapshots, snapshot);
    }
    VEC_FREE(&fresh);
}

// Makes sure of a snapshot from after the sample, if one can be had.
static const struct trail *trail_around(struct python *python, const struct runtime_sample *sample)
{
    const struct record_origin *origin = &sample->sample->origin;
    uint64_t time_ns = origin->time_ns;
    take_snapshots(python, time_ns);
    struct trail *trail = find_trail(python, origin->tid, time_ns);
    size_t next = trail_find(trail, time_ns);
    if (next > 2 * (size_t)TRAIL_LENGTH) {
        drop_oldest(trail, next - TRAIL_LENGTH);
        next = TRAIL_LENGTH;
    }
    if (next < trail->snapshots.len)
        return trail;
    python_watcher_look(python->watcher,
                        &(struct sighting){origin->pid, origin->tid, (uint64_t)clock_now_ns(),
                                           sample->stack->copy_address});
    take_snapshots(python, time_ns);
    return find_trail(python, origin->tid, time_ns);
}

static void python_preview_wait(void *state, const struct perf_event_attr *attr,
                                const struct perf_sample *sample)
{
    struct python *python = state;
    struct sighting sighting = sighting_of(attr, sample);
    if (python->watcher)
        python_watcher_look(python->watcher, &sighting);
}

static void python_edit(void *state, void *untyped, const struct runtime_sample *sample)
{
    struct python *python = state;
    struct python_process *process = untyped;
    if (process->remote.state == REMOTE_REFUSED)
        return;
    if (!python_may_be_in(process, sample)) {
        python_fold(&python->joiner, process, sample);
        return;
    }
    const struct trail *trail = trail_around(python, sample);
    if (trail_find(trail, sample->sample->origin.time_ns) < trail->snapshots.len ||
        may_read(python, process))
        python_join(&python->joiner, process, sample, trail);
}

const struct runtime runtime_python = {
    .name = "python",
    .open = python_open,
    .preview_mapping = python_preview_mapping,
    .preview_wait = python_preview_wait,
    .notice = python_notice,
    .fork = python_fork,
    .edit = python_edit,
    .forget = python_forget,
    .stop = python_stop,
    .close = python_close,
};
