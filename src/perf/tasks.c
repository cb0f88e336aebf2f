#include "perf/tasks.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

struct task *tasks_get(struct task_table *tasks, uint32_t tid)
{
    struct index_probe probe = index_probe(&tasks->index, hash_integer(tid));
    for (uint32_t id; index_next(&tasks->index, &probe, &id);)
        if (tasks->list.items[id]->tid == tid)
            return tasks->list.items[id];
    index_insert(&tasks->index, &probe, tasks->list.len);
    struct task *task = NEW(struct task, 1);
    *task = (struct task){.tid = tid, .labels = NO_ID};
    VEC_PUSH(&tasks->list, task);
    return task;
}

void address_space_inherit(struct address_space *space, const struct address_space *parent)
{
    space->mappings.len = 0;
    space->version = parent ? parent->version : 0;
    space->has_stale = parent && parent->has_stale;
    if (parent)
        VEC_EACH (mapping, &parent->mappings)
            VEC_PUSH(&space->mappings, *mapping);
}

static size_t count_ended_by(const struct address_space *space, uint64_t address)
{
    size_t low = 0, high = space->mappings.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->mappings.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void address_space_splice(struct address_space *space, size_t first, size_t end,
                                 const struct mapping *parts, size_t count)
{
    VEC_RESERVE(&space->mappings, count);
    struct mapping *all = space->mappings.items;
    memmove(all + first + count, all + end, (space->mappings.len - end) * sizeof *all);
    memcpy(all + first, parts, count * sizeof *all);
    space->mappings.len += count - (end - first);
}

void address_space_map(struct task_table *tasks, struct address_space *space,
                       struct mapping mapping)
{
    const struct mapping *all = space->mappings.items;
    size_t first = count_ended_by(space, mapping.start), end = first;
    while (end < space->mappings.len && all[end].start < mapping.end)
        end++;
    if (mapping.start >= mapping.end || (first == end && mapping.file == NO_ID))
        return;

    struct mapping parts[3];
    size_t count = 0;
    if (first < end && all[first].start < mapping.start) {
        parts[count] = all[first];
        parts[count++].end = mapping.start;
    }
    if (mapping.file != NO_ID)
        parts[count++] = mapping;
    if (first < end && all[end - 1].end > mapping.end) {
        parts[count] = all[end - 1];
        parts[count].offset += mapping.end - parts[count].start;
        parts[count++].start = mapping.end;
    }
    address_space_splice(space, first, end, parts, count);
    space->version = ++tasks->last_version;
}

void address_space_exec(struct address_space *space)
{
    VEC_EACH (mapping, &space->mappings)
        mapping->is_stale = space->has_stale = true;
}

void address_space_drop_stale(struct task_table *tasks, struct address_space *space)
{
    size_t kept = 0;
    VEC_EACH (mapping, &space->mappings)
        if (!mapping->is_stale)
            space->mappings.items[kept++] = *mapping;
    space->mappings.len = kept;
    space->has_stale = false;
    space->version = ++tasks->last_version;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    size_t at = count_ended_by(space, address);
    bool is_mapped = at < space->mappings.len && space->mappings.items[at].start <= address;
    return is_mapped ? &space->mappings.items[at] : NULL;
}

void tasks_deinit(struct task_table *tasks)
{
    VEC_EACH (task, &tasks->list) {
        VEC_FREE(&(*task)->space.mappings);
        free(*task);
    }
    VEC_FREE(&tasks->list);
    index_deinit(&tasks->index);
    VEC_FREE(&tasks->kernel.mappings);
}
