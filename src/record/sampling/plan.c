#include "record/sampling/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/process/proc.h"
#include "record/sampling/capabilities.h"

enum {
    // A sample takes its full room in the ring, however little of a stack there is to copy.
    SAMPLES_IN_RING = 128,
    MIN_STACK_COPY = 32 << 10,
    USUAL_RING = SAMPLES_IN_RING * MIN_STACK_COPY,
    // How long a ring must last with the largest copies. It was enough beside 100 busy threads on
    // each CPU.
    AFFORDABLE_MS = 60,
    SMALL_RING = 512 << 10,
    BUSY_FACTOR = 4, // for context switches, or a high frequency
    ALL_RINGS = 128 << 20,
};

// Bits of asm/perf_regs.h. x86 refuses to sample its segment registers.
#if defined(__x86_64__)
#define UNWINDING_REGISTERS UINT64_C(0xff01ff)
#define CHAIN_REGISTERS 0
#define FUTEX_REGISTERS UINT64_C(0x18) // a system call's second and third arguments
#elif defined(__aarch64__)
#define UNWINDING_REGISTERS ((UINT64_C(1) << 33) - 1)
#define CHAIN_REGISTERS (UINT64_C(1) << 30) // a leaf's caller is only in the link register
#define FUTEX_REGISTERS UINT64_C(0x6)
#else
#define UNWINDING_REGISTERS 0
#define CHAIN_REGISTERS 0
#define FUTEX_REGISTERS 0
#endif

struct planning {
    struct sampling_plan *plan;
    const struct record_options *options;
    const struct record_target *target;
    struct warnings *warnings;
};

static struct error *require(enum capability capability, const char *what)
{
    int refusal = capability_try(capability);
    if (!refusal)
        return NULL;
    errno = refusal;
    if (is_file_shortage(refusal))
        return error_from_errno("can't open an event");
    AUTO_FREE char *remedy = capability_remedy(capability, refusal);
    struct error *err = error_new("this user may not record %s; to allow it: %s", what, remedy);
    err->code = refusal;
    return err;
}

static unsigned allowed_frequency(const struct planning *planning)
{
    unsigned wanted = planning->options->frequency ?: DEFAULT_FREQUENCY;
    int64_t most;
    if (!proc_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &most) || most < 1 ||
        wanted <= most)
        return wanted;
    warnings_add(planning->warnings, WARNING_NOTE,
                 "sampling at %" PRId64 " Hz, which is kernel.perf_event_max_sample_rate", most);
    return (unsigned)most;
}

static struct perf_event_attr base_attr(const struct planning *planning, uint32_t type,
                                        uint64_t config)
{
    struct perf_event_attr attr = event_attr_new(type, config);
    attr.sample_type =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    attr.sample_id_all = true;
    attr.inherit = !planning->target->is_machine;
    attr.enable_on_exec = target_is_command(planning->target);
    attr.read_format = planning->plan->counts_losses ? FORMAT_LOSSES : 0;
    return attr;
}

static struct perf_event_attr sampling_attr(const struct planning *planning, uint32_t type,
                                            uint64_t config)
{
    const struct record_options *options = planning->options;
    bool unwinds = options->stack_method != STACKS_FRAME_POINTERS && UNWINDING_REGISTERS != 0;
    struct perf_event_attr attr = base_attr(planning, type, config);
    attr.sample_period = 1;
    attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
    attr.exclude_kernel = attr.exclude_callchain_kernel = !planning->plan->sees_kernel;
    attr.sample_regs_user = unwinds ? UNWINDING_REGISTERS : CHAIN_REGISTERS;
    if (attr.sample_regs_user)
        attr.sample_type |= PERF_SAMPLE_REGS_USER;
    if (unwinds) {
        attr.sample_type |= PERF_SAMPLE_STACK_USER;
        attr.sample_stack_user = options->stack_copy_size ?: MIN_STACK_COPY;
    }
    return attr;
}

static void add_tasks_event(const struct planning *planning)
{
    struct perf_event_attr attr = base_attr(planning, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
    attr.build_id = !capability_try(CAN_REPORT_BUILD_IDS);
    VEC_PUSH(&planning->plan->events, {ROLE_TASKS, STR("tasks"), attr});
}

static struct perf_event_attr measuring_attr(const struct planning *planning,
                                             const struct event_choice *event)
{
    struct perf_event_attr attr = sampling_attr(planning, event->type, event->config);
    attr.exclude_kernel |= event->only_user;
    attr.exclude_user = event->only_kernel;
    attr.precise_ip = event->precision & 3U;
    if (event_is_clock(event)) {
        attr.sample_period = (uint64_t)(SECOND_NS / planning->plan->frequency);
        attr.exclude_idle = true;
    } else if (event->type == PERF_TYPE_TRACEPOINT) {
        // A hit may carry a count, and without this the kernel repeats it that many times.
        attr.sample_type |= PERF_SAMPLE_PERIOD;
    } else {
        attr.freq = true;
        attr.sample_freq = planning->plan->frequency;
        attr.sample_type |= PERF_SAMPLE_PERIOD;
    }
    return attr;
}

static bool happens_only_in_kernel(const struct event_choice *event)
{
    return event->only_kernel ||
           (event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                  event->config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

// A `cpu` of -1 is any.
static bool cpu_lacks(struct perf_event_attr attr, int cpu)
{
    int fd = event_attr_open(&attr, 0, cpu);
    if (fd >= 0) {
        close(fd);
        return false;
    }
    // x86 has two marks for a gap in its tables of named events, and one gives EINVAL.
    bool is_named = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
    return errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV ||
           (errno == EINVAL && is_named);
}

// If only some kinds of core lack the event, warns and lists their CPUs.
static bool machine_lacks(const struct planning *planning, const struct event_choice *event,
                          struct perf_event_attr attr, id_list *lacking)
{
    const core_kind_list *kinds = &planning->plan->core_kinds;
    if (attr.type == PERF_TYPE_SOFTWARE)
        return false;
    if (!kinds->len)
        return cpu_lacks(attr, -1);
    CLEANUP(buffer_deinit) struct buffer names = {0};
    bool has_any = false;
    VEC_EACH (kind, kinds) {
        uint32_t first = kind->cpus.items[0];
        if (!cpu_lacks(core_kinds_cpu_event(kinds, first, attr), (int)first)) {
            has_any = true;
            continue;
        }
        buffer_printf(&names, "%s%s", names.len ? "," : "", kind->cpu_names);
        VEC_EACH (cpu, &kind->cpus)
            VEC_PUSH(lacking, *cpu);
    }
    if (has_any && names.len)
        warnings_add(planning->warnings, WARNING_LOSS,
                     "%.*s can't be sampled on CPUs %s, so what runs there is left out",
                     STR_ARGS(event->name), buffer_c_str(&names));
    return !has_any;
}

static struct error *add_measure(const struct planning *planning, const struct event_choice *event)
{
    if (happens_only_in_kernel(event))
        TRY(require(CAN_SAMPLE_KERNEL, "events in the kernel"));
    struct perf_event_attr attr = measuring_attr(planning, event);
    CLEANUP(id_list_deinit) id_list lacking = {0};
    if (machine_lacks(planning, event, attr, &lacking)) {
        warnings_add(planning->warnings, WARNING_DOUBT,
                     "this machine can't sample %.*s, so it is left out", STR_ARGS(event->name));
        return NULL;
    }
    VEC_PUSH(&planning->plan->events,
             {ROLE_MEASURE, event->name, attr,
              event_is_clock(event) && !event->only_user && !event->only_kernel, lacking});
    lacking = (id_list){0};
    return NULL;
}

static struct error *add_measures(const struct planning *planning)
{
    const struct record_options *options = planning->options;
    struct sampling_plan *plan = planning->plan;
    struct event_choice cpu_time = event_cpu_time();
    size_t first = plan->events.len;
    if (options->records_waiting) {
        TRY(add_measure(planning, &cpu_time));
        VEC_LAST(&plan->events).attr.context_switch = true;
    }
    VEC_EACH (event, &options->events)
        if (!options->records_waiting || !event_is_clock(event))
            TRY(add_measure(planning, event));
    if (plan->events.len > first)
        return NULL;
    if (options->events.len)
        warnings_add(planning->warnings, WARNING_DOUBT, "sampling CPU time instead");
    return add_measure(planning, &cpu_time);
}

static void add_switch_stacks(const struct planning *planning)
{
    struct perf_event_attr attr =
        sampling_attr(planning, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
    attr.sample_regs_user |= FUTEX_REGISTERS;
    if (attr.sample_regs_user)
        attr.sample_type |= PERF_SAMPLE_REGS_USER;
    VEC_PUSH(&planning->plan->events, {ROLE_SWITCHES, STR("context-switches"), attr});
    planning->plan->has_switch_stacks = true;
}

struct error *plan_init(struct sampling_plan *plan, const struct record_options *options,
                        const struct record_target *target, struct warnings *warnings)
{
    TRY(require(CAN_SAMPLE, "anything"));
    if (target->is_machine)
        TRY(require(CAN_SAMPLE_MACHINE, "the whole machine"));
    struct planning planning = {plan, options, target, warnings};
    *plan = (struct sampling_plan){
        .frequency = allowed_frequency(&planning),
        .sees_kernel = !capability_try(CAN_SAMPLE_KERNEL),
        .counts_losses = !capability_try(CAN_COUNT_LOSSES),
        .is_for_command = target_is_command(target),
        .may_copy_more = !options->stack_copy_size,
    };
    if (options->events.len)
        core_kinds_find(&plan->core_kinds);
    add_tasks_event(&planning);
    TRY(add_measures(&planning));
    if (options->records_waiting && plan->sees_kernel)
        add_switch_stacks(&planning);
    return NULL;
}

void plan_deinit(struct sampling_plan *plan)
{
    VEC_EACH (event, &plan->events)
        VEC_FREE(&event->lacking_cpus);
    VEC_FREE(&plan->events);
    core_kinds_deinit(&plan->core_kinds);
}

size_t plan_ring_size(const struct sampling_plan *plan, size_t cpu_count)
{
    uint32_t stack_size = VEC_LAST(&plan->events).attr.sample_stack_user;
    size_t size = stack_size ? USUAL_RING : SMALL_RING;
    if (plan->has_switch_stacks || plan->frequency > 2 * DEFAULT_FREQUENCY ||
        stack_size > MIN_STACK_COPY)
        size *= BUSY_FACTOR;
    while (size > SMALL_RING && size * cpu_count > ALL_RINGS)
        size /= 2;
    return size;
}

void plan_fit_copies(struct sampling_plan *plan, size_t ring_size)
{
    // Whoever lowers the frequency to lose fewer samples must not get larger ones for it.
    uint64_t frequency = MAX(plan->frequency, (unsigned)DEFAULT_FREQUENCY), per_second = 0;
    VEC_EACH (event, &plan->events) {
        if (event->role == ROLE_SWITCHES || event->attr.type == PERF_TYPE_TRACEPOINT)
            return; // nothing limits their rate
        per_second += event->role == ROLE_MEASURE ? frequency : 0;
    }
    if (!plan->may_copy_more || per_second * AFFORDABLE_MS / 1000 * MAX_STACK_COPY > ring_size)
        return;
    VEC_EACH (event, &plan->events)
        if (event->attr.sample_stack_user)
            event->attr.sample_stack_user = MAX_STACK_COPY;
}
