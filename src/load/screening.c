#include "load/screening.h"

#include <signal.h>

#include "compare/verdict.h"
#include "record/process/child.h"
#include "record/sampling/off_cpu.h"
#include "store/store.h"

enum { NO_STATUS = -1 };

enum kernel_sight {
    KERNEL_UNKNOWN,
    KERNEL_SAMPLED,
    KERNEL_SUMMED, // not sampled, but the recorder has put its sum in a frame of its own
    KERNEL_UNSEEN,
};

struct screened_run {
    enum side side;
    int status;
    bool is_unfinished; // its recorder was killed, or the file was cut
    enum kernel_sight sight;
    bool has_kernel_time;
    double cpu_ns, unexplained_ns, period_ns; // the second is CPU time that no sample stands for
    char *fault;                              // why it doesn't count, or NULL
};

void screening_deinit(struct screening *screening)
{
    VEC_EACH (run, &screening->runs)
        free(run->fault);
    VEC_FREE(&screening->runs);
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        source_list_deinit(&screening->kept[side]);
}

static struct frame leaf_of(const struct profile *profile, uint32_t stack)
{
    if (stack == EMPTY_STACK)
        return (struct frame){0};
    const struct location *leaf =
        &profile->code.locations.items[profile->stacks.nodes.items[stack].item];
    struct frame_list frames = profile_frames(profile, leaf->frames);
    struct str module = profile_module_path(profile, leaf->module);
    return frames.len ? frames.items[0] : (struct frame){.flags = module_path_flags(module)};
}

// Without the kernel, a recorder is sure to learn only whether a thread was blocked or preempted.
static uint32_t without_place_of_wait(struct profile *profile, uint32_t stack)
{
    struct frame leaf = leaf_of(profile, stack);
    if (leaf.flags & FRAME_WAIT)
        leaf.function = profile_intern(profile, str_of(off_cpu_frame_name(STATE_BLOCKED)));
    else if (!str_is(profile_string(profile, leaf.function), off_cpu_frame_name(STATE_RUNNABLE)))
        return stack;
    return stacks_push(&profile->stacks, EMPTY_STACK, profile_add_frame_location(profile, leaf));
}

void profile_drop_kernel_time(struct profile *profile)
{
    for (size_t row = 0; row < profile->samples.stacks.len; row++) {
        uint32_t *stack = &profile->samples.stacks.items[row];
        *stack = without_place_of_wait(profile, *stack);
        if (!(leaf_of(profile, *stack).flags & FRAME_KERNEL))
            continue;
        VEC_EACH (metric, &profile->samples.metrics)
            if (row < metric->values.len)
                metric->values.items[row] = (union value){0};
    }
}

static bool has_kernel_time(const struct profile *profile)
{
    VEC_EACH (stack, &profile->samples.stacks) {
        struct frame leaf = leaf_of(profile, *stack);
        if (leaf.flags & FRAME_WAIT)
            leaf = leaf_of(profile, profile->stacks.nodes.items[*stack].parent);
        if (leaf.flags & FRAME_KERNEL)
            return true;
    }
    return false;
}

// perf's text says so only in the event's name, as in "cycles:u" or "cpu_core/cycles/u".
static bool measures_user_space(const struct profile *profile)
{
    if (!profile->samples.metrics.len)
        return false;
    struct str name = profile_string(
        profile, profile->samples.metrics.items[profile->samples.default_metric].name);
    const char *mark = str_find_last_char(name, ':') ?: str_find_last_char(name, '/');
    if (!mark || str_equal(metric_common_name(name), name))
        return false;
    struct str modifiers = str_between(mark, str_end(name));
    return str_find_char(modifiers, 'u') && !str_find_char(modifiers, 'k');
}

static enum kernel_sight find_sight(const struct profile *profile, bool is_own, bool has_kernel)
{
    if (str_is(profile_text_metadata(profile, META_KERNEL_TIME), KERNEL_TIME_SAMPLED))
        return KERNEL_SAMPLED;
    if (measures_user_space(profile))
        return KERNEL_UNSEEN;
    if (profile_find_metadata(profile, STR(META_KERNEL_TIME)))
        return is_own ? KERNEL_SUMMED : KERNEL_UNSEEN;
    return has_kernel ? KERNEL_SAMPLED : KERNEL_UNKNOWN;
}

static int64_t number_or(const struct profile *profile, const char *key, int64_t otherwise)
{
    const struct metadata_entry *entry = profile_find_metadata(profile, str_of(key));
    return entry && entry->is_number ? entry->number : otherwise;
}

void screening_add(struct screening *screening, enum side side, const struct profile *profile)
{
    bool is_own = format_named(profile->format)->is_lossless;
    struct screened_run run = {
        .side = side,
        .status = (int)number_or(profile, META_EXIT_STATUS, NO_STATUS),
        .is_unfinished =
            is_own && !profile->is_complete && !profile_find_metadata(profile, STR(META_DURATION)),
        .has_kernel_time = has_kernel_time(profile),
    };
    run.sight = find_sight(profile, is_own, run.has_kernel_time);
    uint32_t cpu = profile_find_metric(profile, STR("cpu"));
    if (cpu != NO_ID && !profile->needs.time.is_set) {
        const struct metric *metric = &profile->samples.metrics.items[cpu];
        run.cpu_ns = (double)number_or(profile, META_CPU_TIME, 0);
        run.period_ns = (double)number_or(profile, META_PERIOD, 0);
        run.unexplained_ns = run.cpu_ns - value_as_float(metric->magnitude, metric->is_float) -
                             run.period_ns * (double)number_or(profile, META_SAMPLES_LOST, 0);
    }
    VEC_PUSH(&screening->runs, run);
}

// ---- Runs that failed.

// Other signals, such as Ctrl-C's, are how a server is stopped.
static bool is_crash(int status)
{
    static const int signals[] = {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (status == STATUS_SIGNALLED + signals[i])
            return true;
    return status == STATUS_CANNOT_RUN || status == STATUS_NOT_FOUND;
}

// 0 if any run ended so. Otherwise, what most base runs did: grep and diff often end with 1.
static int usual_status(const struct screening *screening, bool for_test)
{
    size_t counts[UINT8_MAX + 1] = {0};
    int usual = 0;
    VEC_EACH (run, &screening->runs) {
        if (!run->status)
            return 0;
        if (run->status < 0 || run->status > UINT8_MAX || (for_test && is_crash(run->status)))
            continue;
        if ((run->side == SIDE_BASE || !usual) && ++counts[run->status] > counts[usual])
            usual = run->status;
    }
    return usual;
}

static char *describe_end(int status)
{
    int signal = status - STATUS_SIGNALLED;
    if (signal > 0 && signal < NSIG)
        return memory_printf("the program was ended by signal %d (%s)", signal, strsignal(signal));
    return memory_printf("the program ended with status %d", status);
}

static void find_faults(struct screening *screening, bool for_test)
{
    int usual = usual_status(screening, for_test);
    bool has_whole_run[SIDE_COUNT] = {0}, has_ended = false;
    VEC_EACH (run, &screening->runs) {
        has_whole_run[run->side] |= !run->is_unfinished;
        has_ended |= run->status != NO_STATUS;
    }
    VEC_EACH (run, &screening->runs) {
        if (run->status != NO_STATUS && run->status != usual)
            run->fault = describe_end(run->status);
        else if (run->is_unfinished && (has_whole_run[run->side] || (for_test && has_ended)))
            run->fault = memory_printf("the recording was cut short");
    }
}

// ---- Time in the kernel.

struct cpu_means {
    double cpu_ns, unexplained_ns, period_ns;
};

// `side` may be SIDE_COUNT, for both.
static struct cpu_means mean_cpu(const struct screening *screening, enum kernel_sight sight,
                                 enum side side)
{
    struct cpu_means sum = {0};
    double count = 0;
    VEC_EACH (run, &screening->runs) {
        if (run->fault || run->sight != sight || run->cpu_ns <= 0 ||
            (side != SIDE_COUNT && run->side != side))
            continue;
        sum = (struct cpu_means){sum.cpu_ns + run->cpu_ns, sum.unexplained_ns + run->unexplained_ns,
                                 sum.period_ns + run->period_ns};
        count++;
    }
    count = MAX(count, 1.0);
    return (struct cpu_means){sum.cpu_ns / count, sum.unexplained_ns / count,
                              sum.period_ns / count};
}

// Recordings of scorch 0.1.0 don't say whether they saw the kernel, and one without samples there
// may just have had no work there. What tells them apart is CPU time that the samples lack, beyond
// what those of other runs do. Less than two samples is rounding, and less than 1% hardly matters.
static bool misses_kernel(const struct screening *screening, enum side side)
{
    struct cpu_means own = mean_cpu(screening, KERNEL_UNKNOWN, side);
    double usual_ns = MAX(mean_cpu(screening, KERNEL_SAMPLED, SIDE_COUNT).unexplained_ns, 0.0);
    return own.cpu_ns > 0 &&
           own.unexplained_ns - usual_ns > MAX(2 * own.period_ns, own.cpu_ns / 100);
}

static bool differs_in_kernel(const struct screening *screening)
{
    bool has_sight[KERNEL_UNSEEN + 1] = {0}, has_time = false;
    VEC_EACH (run, &screening->runs) {
        has_sight[run->sight] |= !run->fault;
        has_time |= !run->fault && run->has_kernel_time && run->sight != KERNEL_UNSEEN;
    }
    return has_time &&
           (has_sight[KERNEL_UNSEEN] || (has_sight[KERNEL_SAMPLED] && has_sight[KERNEL_SUMMED]) ||
            misses_kernel(screening, SIDE_BASE) || misses_kernel(screening, SIDE_NEW));
}

// ---- The result.

static const struct source *source_of_run(const struct source_list sides[SIDE_COUNT], size_t run)
{
    size_t base_runs = sides[SIDE_BASE].list.len;
    return run < base_runs ? sides[SIDE_BASE].list.items[run]
                           : sides[SIDE_NEW].list.items[run - base_runs];
}

struct error *sources_check_can_read_again(const struct source_list *sources, const char *cause)
{
    VEC_EACH (source, &sources->list) {
        struct stat status;
        if (!source_is_stored(*source) && (!(*source)->path || !source_stat(*source, &status)))
            return error_new("%s: %s, so this must be read again; save it to a file",
                             (*source)->name, cause);
    }
    return NULL;
}

struct error *screening_decide(struct screening *screening,
                               const struct source_list sides[SIDE_COUNT], bool for_test)
{
    find_faults(screening, for_test);
    screening->drops_kernel = differs_in_kernel(screening);
    for (size_t i = 0; i < screening->runs.len; i++) {
        const struct screened_run *run = &screening->runs.items[i];
        struct source_list *kept = &screening->kept[run->side];
        screening->drops_runs |= run->fault != NULL;
        if (!run->fault)
            VEC_PUSH(&kept->list, source_of_run(sides, i));
        bool is_last = i + 1 == screening->runs.len || run[1].side != run->side;
        if (is_last && !kept->list.len)
            return error_new("%s: %s, and so no run of the %s side counts; a run that fails early "
                             "would pass for a fast one",
                             source_of_run(sides, i)->name, run->fault, side_words[run->side]);
    }
    if (!screening->drops_runs && !screening->drops_kernel && !screening->joins_aliases)
        return NULL;
    const char *cause = screening->drops_runs     ? "some runs failed"
                        : screening->drops_kernel ? "only some runs saw the kernel"
                                                  : "the sides' names must be lined up";
    TRY(sources_check_can_read_again(&screening->kept[SIDE_BASE], cause));
    return sources_check_can_read_again(&screening->kept[SIDE_NEW], cause);
}

void screening_report(const struct screening *screening, const struct source_list sides[SIDE_COUNT],
                      struct run_set *set, struct warnings *warnings)
{
    for (size_t i = 0; i < screening->runs.len; i++) {
        const struct screened_run *run = &screening->runs.items[i];
        const char *name = source_of_run(sides, i)->name;
        if (!run->fault)
            continue;
        run_set_note_left_out(set, run->side, name, run->fault);
        warnings_add(warnings, WARNING_LOSS, "%s: left out, because %s", name, run->fault);
    }
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        VEC_EACH (name, &sides[side].backups)
            run_set_note_left_out(set, side, *name, "it is a backup of an earlier recording");
    set->omits_kernel = screening->drops_kernel;
    if (set->omits_kernel)
        warnings_add(warnings, WARNING_NOTE,
                     "only some runs could sample the kernel, so time there is left out of all");
}
