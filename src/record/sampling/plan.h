// Chooses the perf events of a recording, from what the user asked for and what the machine allows.
//
// The plan is a list of perf_event_attr structs, each with a role. It is made before anything is
// recorded, so that a refusal or a fallback is explained once. The sampler then opens each event on
// every thread and CPU.
#pragma once

#include <linux/perf_event.h>

#include "base/context.h"
#include "record/options.h"
#include "record/sampling/core_kinds.h"

enum event_role {
    ROLE_TASKS,    // mappings, names, forks and exits; the first event, and has rings of its own
    ROLE_MEASURE,  // a metric; with waiting, the first is CPU time and also reports switches
    ROLE_SWITCHES, // a stack whenever a thread leaves its CPU
};

struct planned_event {
    enum event_role role;
    struct str name;
    struct perf_event_attr attr;
    bool measures_all_time; // a clock, which the user has not kept to one side of the kernel
    id_list lacking_cpus;   // of a kind of core that has no such event
};

// All zeros is empty.
struct sampling_plan {
    VEC(struct planned_event) events;
    core_kind_list core_kinds;
    unsigned frequency;
    bool sees_kernel, has_switch_stacks;
    bool counts_losses;
    bool is_for_command;
    bool may_copy_more; // of each stack, as the user has chosen no size
};

// Warns of what it does without.
MUST_CHECK struct error *plan_init(struct sampling_plan *plan, const struct record_options *options,
                                   const struct record_target *target, struct warnings *warnings);
void plan_deinit(struct sampling_plan *plan);

// The size of each CPU's ring for samples that would suit it.
size_t plan_ring_size(const struct sampling_plan *plan, size_t cpu_count);

// Asks for the largest copy of each stack, if the rings that could be had can afford it.
void plan_fit_copies(struct sampling_plan *plan, size_t ring_size);
