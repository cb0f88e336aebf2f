#include "perf/events.h"

#include "base/hash.h"
#include "base/memory.h"

static const char *const hardware_names[] = {
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
};

static const char *const software_names[] = {
    "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
    "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

static char *default_name(const struct perf_event_attr *attr)
{
    const char *scope = "";
    if (attr->exclude_kernel != attr->exclude_user)
        scope = attr->exclude_kernel ? ":u" : ":k";
    uint32_t kind = (uint32_t)attr->config; // on hybrid CPUs the upper half says which cores
    if (attr->type == PERF_TYPE_HARDWARE && kind < COUNT_OF(hardware_names))
        return memory_printf("%s%s", hardware_names[kind], scope);
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < COUNT_OF(software_names))
        return memory_printf("%s%s", software_names[kind], scope);
    return memory_printf("event-%u-%#llx%s", attr->type, attr->config, scope);
}

uint32_t events_add(struct event_table *events, struct str attr)
{
    struct perf_event event = {0};
    memcpy(&event.attr, attr.ptr, MIN(attr.len, sizeof event.attr));
    event.name = default_name(&event.attr);
    VEC_PUSH(&events->list, event);
    return (uint32_t)events->list.len - 1;
}

void events_add_id(struct event_table *events, uint32_t event, uint64_t id)
{
    if (events_find(events, id) != NO_ID)
        return;
    struct index_probe probe = index_probe(&events->id_index, hash_integer(id));
    index_insert(&events->id_index, &probe, events->ids.len);
    VEC_PUSH(&events->ids, {id, event});
}

void events_rename(struct event_table *events, uint32_t event, struct str name)
{
    if (event >= events->list.len || !name.len)
        return;
    free(events->list.items[event].name);
    events->list.items[event].name = memory_printf("%.*s", STR_ARGS(name));
}

uint32_t events_find(const struct event_table *events, uint64_t id)
{
    struct index_probe probe = index_probe(&events->id_index, hash_integer(id));
    for (uint32_t at; index_next(&events->id_index, &probe, &at);)
        if (events->ids.items[at].id == id)
            return events->ids.items[at].event;
    return NO_ID;
}

void events_deinit(struct event_table *events)
{
    VEC_EACH (event, &events->list)
        free(event->name);
    VEC_FREE(&events->list);
    VEC_FREE(&events->ids);
    index_deinit(&events->id_index);
}
