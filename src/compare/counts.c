#include "compare/counts.h"

#include <math.h>

#include "base/memory.h"
#include "compare/run_set.h"
#include "profile/locks.h"
#include "profile/profile.h"
#include "stats/numbers.h"

// Where a file doesn't say how many samples it has, their weight is guessed from the values. These
// are rules of thumb. If 20 values were random, all would be even only once in a million times, so
// a divisor that they share is no accident. The same goes for three multiples of a period of
// 10,000. Floats that show no pattern are taken for 10,000 samples a run, which is ten seconds at 1
// kHz.
enum { ENOUGH_STACKS = 20, ENOUGH_MULTIPLES = 3, LONG_PERIOD = 10000, ASSUMED_SAMPLES = 10000 };

static bool comes_and_goes(const struct column_survey *survey, struct design design)
{
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        if (survey->runs[side] && survey->runs[side] < design_side_runs(design, side))
            return true;
    return false;
}

static bool is_period(const struct run_set *set, double value)
{
    if (set->is_float || value < LONG_PERIOD)
        return false;
    size_t multiples = 0;
    VEC_EACH (column, &set->columns)
        multiples += fmodl(column->sums[SIDE_BASE] + column->sums[SIDE_NEW], value) == 0;
    return multiples >= ENOUGH_MULTIPLES;
}

// A stack that appears in only some runs of a side is mostly sampled just once, so its smallest
// value is the weight of a sample. Returns 0 if there are too few such stacks to tell.
static double weight_of_rare_stacks(const struct run_set *set)
{
    AUTO_FREE struct column_survey *surveys = run_set_survey(set);
    AUTO_FREE double *values = NEW(double, set->columns.len);
    size_t count = 0;
    for (size_t column = 0; column < set->columns.len; column++)
        if (comes_and_goes(&surveys[column], set->design))
            values[count++] = surveys[column].least;
    numbers_sort(values, count);
    if (count >= ENOUGH_STACKS)
        return values[count / 4];
    // Waits are timed and not sampled, so they spoil the common divisor that the rest still have.
    for (size_t i = 0; i < count; i++)
        if (is_period(set, values[i]))
            return values[i];
    return 0;
}

static bool runs_of_a_side_differ(const struct run_set *set)
{
    for (size_t run = 1; run < set->runs.len; run++) {
        const struct packed_run *first = &set->runs.items[run - 1], *second = first + 1;
        if (run != set->design.base_runs &&
            (first->divisor != second->divisor ||
             !str_equal(buffer_str(&first->bytes), buffer_str(&second->bytes))))
            return true;
    }
    return false;
}

// Samples of allocations differ in weight, so each run says how uncertain they leave its total.
// Blocks that were all sampled are taken to be as good as floats that show no pattern.
static double weight_of_heap(const struct run_set *set, enum heap_metric metric, double sum)
{
    double weights = 0;
    VEC_EACH (run, &set->runs)
        weights += run->summary.heap_weights[metric];
    return fmax(weights, sum / ASSUMED_SAMPLES) / (double)set->runs.len;
}

// Exact where the runs count their samples; otherwise a guess from the values.
static double run_set_sample_weight(const struct run_set *set)
{
    double sum = 0;
    VEC_EACH (column, &set->columns)
        sum += (double)(column->sums[SIDE_BASE] + column->sums[SIDE_NEW]);
    if (sum == 0)
        return 1;
    if (run_set_heap_metric(set) != HEAP_METRIC_COUNT)
        return weight_of_heap(set, run_set_heap_metric(set), sum);
    if (!set->lacks_counts && set->sample_count > 0)
        return set->sampled_sum / set->sample_count;

    // In hand-written input such as "a 100, b 200", a common divisor is no sampling period.
    if (!set->is_float && set->divisor > 1 &&
        (set->columns.len >= ENOUGH_STACKS || runs_of_a_side_differ(set)))
        return (double)set->divisor;
    double weight = weight_of_rare_stacks(set);
    if (weight > 0)
        return weight;
    return set->is_float ? sum / (double)set->runs.len / ASSUMED_SAMPLES : 1;
}

static bool is_interrupt(struct str name)
{
    return str_starts_with(name, "asm_sysvec_") || str_starts_with(name, "asm_common_interrupt");
}

// Returns, by stack, whether an interrupt is on it.
static bool *find_interrupts(const struct stack_dict *dict)
{
    AUTO_FREE bool *by_name = NEW(bool, stack_dict_name_count(dict));
    for (uint32_t name = 0; name < stack_dict_name_count(dict); name++)
        by_name[name] = is_interrupt(stack_dict_name(dict, name));
    const struct stack_node *nodes = dict->stacks.nodes.items;
    bool *by_stack = NEW(bool, dict->stacks.nodes.len);
    for (size_t stack = 1; stack < dict->stacks.nodes.len; stack++)
        by_stack[stack] = by_stack[nodes[stack].parent] || by_name[nodes[stack].item];
    return by_stack;
}

// Returns the slot of a stack, adding an empty one if there is none.
static uint32_t counts_slot(struct counts *counts, uint32_t stack)
{
    if (stack >= counts->slot_of_stack.len)
        VEC_RESIZE(&counts->slot_of_stack, counts->set->dict.stacks.nodes.len, 0xff);
    uint32_t *slot = &counts->slot_of_stack.items[stack];
    if (*slot == NO_ID) {
        *slot = (uint32_t)counts->slots.len;
        VEC_PUSH(&counts->slots, {stack});
    }
    return *slot;
}

static bool is_queued(const struct stack_dict *dict, uint32_t stack)
{
    return stack != EMPTY_STACK &&
           str_is(stack_dict_name(dict, stack_leaf_function(dict, stack)), QUEUED_FRAME);
}

// Interrupts measure the machine and not the program, unless they are what was profiled.
static void assign_slots(struct counts *counts, bool skip_interrupts)
{
    const struct run_set *set = counts->set;
    AUTO_FREE bool *interrupted = find_interrupts(&set->dict);
    bool keeps_all = !skip_interrupts;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        double all = 0, interrupts = 0;
        VEC_EACH (column, &set->columns) {
            all += (double)column->sums[side];
            interrupts += interrupted[column->stack] ? (double)column->sums[side] : 0;
        }
        counts->interrupt_shares[side] = all > 0 ? interrupts / all : 0;
        keeps_all |= interrupts > all / 2;
    }
    if (keeps_all)
        memset(counts->interrupt_shares, 0, sizeof counts->interrupt_shares);
    VEC_EACH (column, &set->columns) {
        bool is_kept = (keeps_all || !interrupted[column->stack]) &&
                       !(set->omits_queueing && is_queued(&set->dict, column->stack));
        VEC_PUSH(&counts->slot_of_column, is_kept ? counts_slot(counts, column->stack) : NO_ID);
    }
}

// Sets the slots' means, and fills `totals` if it isn't NULL.
static void measure(struct counts *counts, double *totals)
{
    VEC_EACH (slot, &counts->slots)
        *slot = (struct slot){slot->stack};
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    for (size_t run = 0; run < counts->design.runs; run++) {
        enum side side = design_side(counts->design, run);
        double total = 0;
        counts_unpack(counts, run, &cells);
        VEC_EACH (cell, &cells) {
            counts->slots.items[cell->column].means[side] += cell->value;
            total += cell->value;
        }
        if (totals)
            totals[run] = total;
    }
    VEC_EACH (slot, &counts->slots)
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
            slot->means[side] /= (double)design_side_runs(counts->design, side);
}

bool run_set_is_of_locks(const struct run_set *set)
{
    return set->metric &&
           (!strcmp(set->metric, METRIC_LOCK_BLAME) || !strcmp(set->metric, METRIC_LOCK_WAIT));
}

static double find_background(const struct run_set *set)
{
    double sum = 0;
    for (size_t run = 0; run_set_is_of_locks(set) && run < set->design.base_runs; run++)
        sum += set->runs.items[run].summary.resources[RESOURCE_WALL];
    return sum > 0 ? sum / (double)set->design.base_runs : 0;
}

void counts_init(struct counts *counts, struct run_set *set, bool normalize, bool skip_interrupts)
{
    size_t runs = set->design.runs;
    *counts = (struct counts){
        .set = set,
        .design = set->design,
        .sample_weight = run_set_sample_weight(set),
        .totals = NEW(double, runs),
        .scales = NEW(double, runs),
        .speeds = NEW(double, runs),
    };
    for (size_t run = 0; run < runs; run++) {
        counts->scales[run] = 1 / counts->sample_weight;
        counts->speeds[run] = 1;
    }
    assign_slots(counts, skip_interrupts);
    measure(counts, counts->totals);

    double base_total = observations_side_mean(counts->design, counts->totals, SIDE_BASE);
    counts->background = normalize ? 0 : find_background(set) / counts->sample_weight;
    counts->min_change = MIN_SHARE * (base_total + counts->background);
    if (!normalize)
        return;
    for (size_t run = 0; run < runs; run++) {
        if (counts->totals[run] > 0) {
            counts->scales[run] *= base_total / counts->totals[run];
            counts->totals[run] = base_total;
        }
    }
    measure(counts, NULL);
}

void counts_deinit(struct counts *counts)
{
    free(counts->totals);
    free(counts->scales);
    free(counts->speeds);
    VEC_FREE(&counts->slots);
    VEC_FREE(&counts->slot_of_column);
    VEC_FREE(&counts->slot_of_stack);
}

void counts_unpack(const struct counts *counts, size_t run, cell_list *cells)
{
    run_set_unpack(counts->set, run, cells);
    double scale = counts->scales[run] / counts->speeds[run];
    size_t kept = 0;
    VEC_EACH (cell, cells) {
        uint32_t slot = counts->slot_of_column.items[cell->column];
        if (slot != NO_ID)
            cells->items[kept++] = (struct cell){slot, cell->value * scale};
    }
    cells->len = kept;
}

void counts_set_speeds(struct counts *counts, const double *speeds)
{
    bool has_changed = false;
    for (size_t run = 0; run < counts->design.runs; run++) {
        double speed = speeds ? speeds[run] : 1;
        has_changed |= speed != counts->speeds[run];
        counts->speeds[run] = speed;
    }
    if (has_changed)
        measure(counts, NULL);
}

void counts_sum(const struct counts *counts, const bool *chosen, double *observations)
{
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    for (size_t run = 0; run < counts->design.runs; run++) {
        counts_unpack(counts, run, &cells);
        observations[run] = 0;
        VEC_EACH (cell, &cells)
            observations[run] += chosen[cell->column] ? cell->value : 0;
    }
}

void counts_restack(struct counts *counts, const uint32_t *stacks)
{
    bool has_changed = false;
    VEC_EACH (slot, &counts->slot_of_column) {
        if (*slot == NO_ID || stacks[*slot] == counts->slots.items[*slot].stack)
            continue;
        *slot = stacks[*slot] == EMPTY_STACK ? NO_ID : counts_slot(counts, stacks[*slot]);
        has_changed = true;
    }
    if (has_changed)
        measure(counts, NULL);
}

void stack_functions(const struct stack_dict *dict, uint32_t stack, id_list *functions)
{
    functions->len = 0;
    stacks_append_items(&dict->stacks, stack, functions);
    VEC_EACH (name, functions)
        *name = dict->origins.items[*name].function;
}

uint32_t stack_leaf_function(const struct stack_dict *dict, uint32_t stack)
{
    return dict->origins.items[dict->stacks.nodes.items[stack].item].function;
}
