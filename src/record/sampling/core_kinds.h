// The kinds of core of a hybrid CPU, such as Intel's P-cores and E-cores or Arm's big and little.
//
// Each kind has a PMU of its own, and a hardware event belongs to one PMU. An event that names none
// and follows a thread counts only while the thread is on the first kind. So it has to be opened
// once for each kind.
#pragma once

#include <linux/perf_event.h>

#include "base/vec.h"

struct core_kind {
    uint32_t pmu_type;
    id_list cpus;    // never empty
    char *cpu_names; // such as "16-23"
};

typedef VEC(struct core_kind) core_kind_list;

// Leaves the list empty on a machine whose cores are all alike.
void core_kinds_find(core_kind_list *kinds);
void core_kinds_deinit(core_kind_list *kinds);

// The event as it must be opened to follow a thread on that kind of core.
struct perf_event_attr core_kind_thread_event(const struct core_kind *kind,
                                              struct perf_event_attr attr);

// The event as it must be opened on one CPU.
struct perf_event_attr core_kinds_cpu_event(const core_kind_list *kinds, uint32_t cpu,
                                            struct perf_event_attr attr);
