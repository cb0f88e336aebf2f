#include "record/metrics/collector.h"

extern const struct collector collector_cpu, collector_memory, collector_vm, collector_disk,
    collector_network, collector_interrupts, collector_processes, collector_pressure,
    collector_cgroup, collector_numa, collector_slab, collector_counters, collector_nic,
    collector_rdma, collector_machine, collector_kernel_config, collector_sysctl;

const struct collector *const collectors[] = {
    &(const struct collector){"stacks"},
    &collector_cpu,
    &collector_memory,
    &collector_vm,
    &collector_disk,
    &collector_network,
    &collector_interrupts,
    &collector_processes,
    &collector_pressure,
    &collector_cgroup,
    &collector_numa,
    &collector_slab,
    &collector_counters,
    &collector_nic,
    &collector_rdma,
    &collector_machine,
    &collector_kernel_config,
    &collector_sysctl,
    NULL,
};

_Static_assert(COUNT_OF(collectors) <= sizeof(collector_set) * CHAR_BIT, "a bit for each");

static struct error *unknown_name_error(struct str name)
{
    CLEANUP(buffer_deinit) struct buffer known = {0};
    for (size_t i = 0; collectors[i]; i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", collectors[i]->name);
    return error_new("unknown collector '%.*s'; there are %s", STR_ARGS(name),
                     buffer_c_str(&known));
}

struct error *collectors_parse(struct str names, collector_set *set)
{
    do {
        struct str name = str_trim(str_take_until(&names, ','));
        size_t row = 0;
        while (collectors[row] && !str_is(name, collectors[row]->name))
            row++;
        if (!collectors[row])
            return unknown_name_error(name);
        *set |= (collector_set)1 << row;
    } while (names.len);
    return NULL;
}
