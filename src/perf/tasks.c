#include "perf/tasks.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/vec.h"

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

// Makes `*list` another user of `other`, which may be NULL.
static void mappings_share(struct mapping_list **list, struct mapping_list *other)
{
    if (other)
        other->users++;
    if (*list && !--(*list)->users) {
        VEC_FREE(&(*list)->all);
        free(*list);
    }
    *list = other;
}

// Makes `*list` one that may be changed.
static void mappings_own(struct mapping_list **list)
{
    if (*list && (*list)->users == 1)
        return;
    struct mapping_list *copy = NEW(struct mapping_list, 1);
    if (*list)
        VEC_EACH (mapping, &(*list)->all)
            VEC_PUSH(&copy->all, *mapping);
    mappings_share(list, copy);
}

static size_t mappings_ended_by(const struct mapping_list *list, uint64_t address)
{
    size_t started = VEC_COUNT_UP_TO(&list->all, address);
    return started - (started && list->all.items[started - 1].end > address);
}

static const struct mapping *mappings_find(const struct mapping_list *list, uint64_t address)
{
    size_t started = list ? VEC_COUNT_UP_TO(&list->all, address) : 0;
    return started && list->all.items[started - 1].end > address ? &list->all.items[started - 1]
                                                                 : NULL;
}

static void mappings_splice(struct mapping_list *list, size_t first, size_t end,
                            const struct mapping *parts, size_t count)
{
    VEC_RESERVE(&list->all, count);
    struct mapping *all = list->all.items;
    memmove(all + first + count, all + end, (list->all.len - end) * sizeof *all);
    memcpy(all + first, parts, count * sizeof *all);
    list->all.len += count - (end - first);
}

void address_space_inherit(struct address_space *space, const struct address_space *parent)
{
    mappings_share(&space->current, parent ? parent->current : NULL);
    mappings_share(&space->stale, parent ? parent->stale : NULL);
    space->version = parent ? parent->version : 0;
}

void address_space_map(struct task_table *tasks, struct address_space *space,
                       struct mapping mapping)
{
    mappings_own(&space->current);
    struct mapping_list *list = space->current;
    const struct mapping *all = list->all.items;
    size_t first = mappings_ended_by(list, mapping.start), end = first;
    while (end < list->all.len && all[end].start < mapping.end)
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
    mappings_splice(list, first, end, parts, count);
    space->version = ++tasks->last_version;
}

void address_space_exec(struct task_table *tasks, struct address_space *space)
{
    if (!space->current)
        return;
    mappings_share(&space->stale, space->current);
    mappings_share(&space->current, NULL);
    space->version = ++tasks->last_version;
}

void address_space_drop_stale(struct task_table *tasks, struct address_space *space)
{
    mappings_share(&space->stale, NULL);
    space->version = ++tasks->last_version;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    return mappings_find(space->current, address) ?: mappings_find(space->stale, address);
}

void tasks_deinit(struct task_table *tasks)
{
    VEC_EACH (task, &tasks->list) {
        address_space_inherit(&(*task)->space, NULL);
        free(*task);
    }
    VEC_FREE(&tasks->list);
    index_deinit(&tasks->index);
    address_space_inherit(&tasks->kernel, NULL);
}
