// The probe of allocations. It turns the blocks that preload/heap.h samples into the metrics that
// heaptrack's files have, and into a series of live memory.

#include <inttypes.h>

#include "base/memory.h"
#include "profile/heap_metrics.h"
#include "record/preload/live_heap.h"
#include "record/preload/probe.h"
#include "record/source.h"
#include "symbols/elf/symbol_table.h"

#define MAX_WEIGHT (UINT64_C(1) << 47) // no address space has more

struct allocations {
    struct recording *recording;
    struct profile *profile;
    struct decoder *decoder;
    uint32_t metrics[HEAP_METRIC_COUNT], counters[HEAP_METRIC_COUNT];
    double totals[HEAP_METRIC_COUNT], variances[HEAP_METRIC_COUNT];
    struct live_heap heap;
    id_list is_operator; // by location: 0 if unasked, or else one more than the answer
    double odd_blocks;   // the fraction by which the rows so far have too few
    uint64_t unfollowed_count;

    uint64_t tick;     // in which the series was last put
    int64_t tick_most; // that was live in it
};

static bool allocations_are_wanted(const struct record_options *options)
{
    return options->records_allocations;
}

static void *allocations_open(struct recording *recording, struct decoder *decoder)
{
    struct allocations *probe = NEW(struct allocations, 1);
    struct profile *profile = &recording->profile;
    *probe = (struct allocations){recording, profile, decoder};
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++)
        probe->metrics[metric] = profile_add_metric(profile, str_of(heap_metrics[metric].name),
                                                    str_of(heap_metrics[metric].unit));
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++) {
        AUTO_FREE char *name = memory_printf("%s:" METRIC_SAMPLES, heap_metrics[metric].name);
        uint32_t counter = probe->counters[metric] =
            profile_add_metric(profile, str_of(name), STR(UNIT_COUNT));
        profile->samples.metrics.items[counter].counter = counter;
        profile->samples.metrics.items[probe->metrics[metric]].counter = counter;
    }
    profile->samples.default_metric = probe->metrics[HEAP_ALLOCATED];
    return probe;
}

static void allocations_free(void *state)
{
    struct allocations *probe = state;
    live_heap_deinit(&probe->heap);
    VEC_FREE(&probe->is_operator);
    free(probe);
}

// ---- Samples.

static bool is_operator_new(struct allocations *probe, uint32_t location)
{
    if (location >= probe->is_operator.len)
        VEC_RESIZE(&probe->is_operator, (size_t)location + 1, 0);
    uint32_t *answer = &probe->is_operator.items[location];
    if (!*answer) {
        struct frame_list frames =
            profile_frames(probe->profile, decoder_frames_now(probe->decoder, location));
        *answer = 1U + (frames.len &&
                        str_starts_with(profile_string(probe->profile, frames.items[0].function),
                                        "operator new"));
    }
    return *answer - 1;
}

// A stack ends in the code that wanted the memory, as in heaptrack's files.
static uint32_t find_caller(struct allocations *probe, uint32_t stack)
{
    const struct stack_table *stacks = &probe->profile->stacks;
    while (stack != EMPTY_STACK && is_operator_new(probe, stacks->nodes.items[stack].item))
        stack = stacks->nodes.items[stack].parent;
    return stack;
}

static uint32_t add_row(struct allocations *probe, uint32_t site, int64_t time_ns)
{
    const struct heap_site *where = &probe->heap.sites.items[site];
    return profile_add_sample(probe->profile, where->stack, where->labels, time_ns);
}

static void add_value(struct allocations *probe, uint32_t row, enum heap_metric metric,
                      struct heap_sum sum)
{
    profile_add_integer(probe->profile, row, probe->metrics[metric], sum.amount);
    profile_add_integer(probe->profile, row, probe->counters[metric], sum.samples);
    probe->totals[metric] += (double)sum.amount;
    probe->variances[metric] += sum.variance;
}

static struct heap_block block_of(const struct probe_event *event)
{
    return (struct heap_block){event->what.values[0], event->origin.pid, event->origin.tid,
                               (int64_t)event->origin.time_ns, event->what.values[1]};
}

static void take_allocation(struct allocations *probe, const struct probe_event *event)
{
    uint64_t size = event->what.values[2], weight = event->what.values[3];
    if (size > MAX_WEIGHT || weight > MAX_WEIGHT)
        return;
    double count = (double)weight / (double)heap_charge_of(size);
    struct heap_block block = block_of(event);
    block.size = (int64_t)size;
    block.weight = (int64_t)(count * (double)size + 0.5);
    block.site = live_heap_site(&probe->heap, find_caller(probe, event->stack), event->labels);
    uint32_t row = add_row(probe, block.site, block.time_ns);
    add_value(probe, row, HEAP_ALLOCATED, heap_sum_of(block.weight, block.size));
    // Rounding each count would lose up to a third of those of large blocks.
    int64_t whole = (int64_t)(probe->odd_blocks += count);
    probe->odd_blocks -= (double)whole;
    add_value(probe, row, HEAP_ALLOCATIONS, heap_sum_of(whole, 1));
    probe->recording->outcome->samples++;
    if (block.address)
        live_heap_add(&probe->heap, block);
    else
        probe->unfollowed_count++;
}

static void allocations_take(void *state, const struct probe_event *event)
{
    struct allocations *probe = state;
    if (event->what.kind == PRELOAD_ALLOCATED)
        take_allocation(probe, event);
    else if (event->what.kind == PRELOAD_FREED)
        live_heap_remove(&probe->heap, block_of(event));
}

// ---- Processes.

// A program's own functions go before any library's.
static const char *allocations_find_obstacle(const struct elf_file *program)
{
    // Rust's crates for jemalloc and mimalloc, and Redis, keep a prefix on theirs.
    static const char *const allocators[] = {"malloc", "_rjem_malloc", "je_malloc",
                                             "mi_malloc_aligned"};
    uint64_t address;
    if (elf_find_symbol(program, STR("_Py_MergeZeroLocalRefcount"), &address))
        return "is a CPython without the GIL, which keeps its objects in an allocator of its own";
    // Any other CPython has mimalloc in it too, but doesn't use that.
    if (elf_find_symbol(program, STR("PyMem_SetAllocator"), &address))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(allocators); i++)
        if (elf_find_symbol(program, str_of(allocators[i]), &address))
            return "has an allocator linked into it, such as jemalloc or a sanitizer's; link that "
                   "as a shared library, or build without it";
    return NULL;
}

static void add_leak(void *state, const struct heap_block *block, int64_t time_ns)
{
    add_value(state, add_row(state, block->site, time_ns), HEAP_LEAKED,
              heap_sum_of(block->weight, block->size));
}

// No program frees its memory before an exec.
static void allocations_end_process(void *state, uint32_t pid, int64_t time_ns, bool is_exec)
{
    struct allocations *probe = state;
    live_heap_end_process(&probe->heap, pid, time_ns, is_exec ? NULL : add_leak, probe);
}

// ---- Live memory.

static void allocations_advance(void *state, int64_t time_ns)
{
    static const struct series_spec spec = {
        SERIES_GAUGE, UNIT_BYTES, GOOD_LOW,
        "the most memory that was allocated and not yet freed, since the tick before",
        .holds = true};
    struct allocations *probe = state;
    int64_t most = live_heap_advance(&probe->heap, time_ns);
    struct scheduler *scheduler = &probe->recording->scheduler;
    if (!scheduler->system)
        return;
    pthread_mutex_lock(&scheduler->lock);
    struct system *system = scheduler->system;
    probe->tick_most = probe->tick == system->tick_count ? MAX(probe->tick_most, most) : most;
    probe->tick = system->tick_count;
    system_put(system, system_series(system, COLLECTOR_HEAP, STR("live"), STR(""), &spec),
               (uint64_t)probe->tick_most);
    pthread_mutex_unlock(&scheduler->lock);
}

static void allocations_finish(void *state, int64_t end_ns)
{
    struct allocations *probe = state;
    struct live_heap *heap = &probe->heap;
    live_heap_end_process(heap, NO_ID, end_ns, add_leak, probe);
    allocations_advance(probe, INT64_MAX);
    for (uint32_t site = 0; site < heap->sites.len; site++)
        if (heap->sites.items[site].at_peak.samples)
            add_value(probe, add_row(probe, site, heap->peak_ns), HEAP_PEAK,
                      heap->sites.items[site].at_peak);
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++) {
        AUTO_FREE char *key = memory_printf(META_SAMPLE_WEIGHT "%s", heap_metrics[metric].name);
        double weight = probe->variances[metric] / MAX(probe->totals[metric], 1);
        profile_set_number_metadata(probe->profile, str_of(key), (int64_t)MAX(weight, 1),
                                    str_of(heap_metrics[metric].unit));
    }
    if (!probe->unfollowed_count)
        return;
    recording_note_unseen(probe->recording);
    warnings_add(&probe->recording->context->warnings, WARNING_LOSS,
                 "too many sampled blocks were live to follow them all, so peak and leaked "
                 "lack %" PRIu64 " of them",
                 probe->unfollowed_count);
}

const struct probe probe_allocations = {
    .feature = PRELOAD_ALLOCATIONS,
    .setting = SETTING_ALLOC,
    .subject = "allocations",
    .is_wanted = allocations_are_wanted,
    .open = allocations_open,
    .take = allocations_take,
    .find_obstacle = allocations_find_obstacle,
    .end_process = allocations_end_process,
    .advance = allocations_advance,
    .finish = allocations_finish,
    .free = allocations_free,
};
