#include "record/sampling/core_kinds.h"

#include <dirent.h>

#include "base/memory.h"
#include "record/process/proc.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

enum { PMU_TYPE_SHIFT = 32 }; // PERF_PMU_TYPE_SHIFT, which older headers lack

// Only the PMUs of cores have a file called "cpus".
static void add_if_core(core_kind_list *kinds, const char *name)
{
    AUTO_FREE char *type_path = memory_printf(PMU_FOLDER "/%s/type", name);
    AUTO_FREE char *cpus_path = memory_printf(PMU_FOLDER "/%s/cpus", name);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    int64_t type;
    if (!proc_read(cpus_path, &text) || !proc_read_number(type_path, &type))
        return;
    struct str names = str_trim(buffer_str(&text));
    id_list cpus = {0};
    proc_parse_ranges(names, &cpus);
    if (cpus.len)
        VEC_PUSH(kinds, {(uint32_t)type, cpus, memory_printf("%.*s", STR_ARGS(names))});
}

void core_kinds_find(core_kind_list *kinds)
{
    DIR *folder = opendir(PMU_FOLDER);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        add_if_core(kinds, entry->d_name);
    closedir(folder);
    if (kinds->len == 1)
        core_kinds_deinit(kinds);
}

void core_kinds_deinit(core_kind_list *kinds)
{
    VEC_EACH (kind, kinds) {
        VEC_FREE(&kind->cpus);
        free(kind->cpu_names);
    }
    VEC_FREE(kinds);
}

struct perf_event_attr core_kind_thread_event(const struct core_kind *kind,
                                              struct perf_event_attr attr)
{
    attr.config |= (uint64_t)kind->pmu_type << PMU_TYPE_SHIFT;
    return attr;
}

// Given a CPU, the kernel finds the PMU for a named event. A raw code goes to every kind, as in
// perf.
struct perf_event_attr core_kinds_cpu_event(const core_kind_list *kinds, uint32_t cpu,
                                            struct perf_event_attr attr)
{
    VEC_EACH (kind, kinds)
        if (attr.type == PERF_TYPE_RAW && id_list_has(&kind->cpus, cpu))
            attr.type = kind->pmu_type;
    return attr;
}
