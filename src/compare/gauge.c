#include "compare/gauge.h"

#include "compare/gate.h"

void gauge_deinit(struct gauge *gauge)
{
    intern_deinit(&gauge->names);
    *gauge = (struct gauge){0};
}

static bool holds_name(const struct gauge *gauge, struct str name)
{
    return intern_find(&gauge->names, name) != NO_ID;
}

static const struct tested_measure *find_measure(const struct gauge *gauge,
                                                 const struct verdict *verdict)
{
    VEC_EACH (measure, &verdict->measures)
        if (holds_name(gauge, measure->kind.name))
            return measure;
    return NULL;
}

static bool *choose_columns(const struct gauge *gauge, const struct run_set *set)
{
    bool *chosen = NEW(bool, set->columns.len);
    CLEANUP(id_list_deinit) id_list functions = {0};
    for (size_t column = 0; column < set->columns.len; column++) {
        stack_functions(&set->dict, set->columns.items[column].stack, &functions);
        size_t first = gauge->is_inclusive || !functions.len ? 0 : functions.len - 1;
        for (size_t i = first; i < functions.len; i++)
            chosen[column] |= holds_name(gauge, stack_dict_name(&set->dict, functions.items[i]));
    }
    return chosen;
}

// Returns an array by run, for the caller to free.
static double *observe_cause(const struct gauge *gauge, const struct run_set *set)
{
    AUTO_FREE bool *chosen = choose_columns(gauge, set);
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    double *costs = NEW(double, set->runs.len);
    for (size_t run = 0; run < set->runs.len; run++) {
        double rest = 0;
        run_set_unpack(set, run, &cells);
        VEC_EACH (cell, &cells)
            *(chosen[cell->column] ? &costs[run] : &rest) += cell->value;
        if (gauge->rest > 0 && rest > 0)
            costs[run] *= gauge->rest / rest;
    }
    return costs;
}

// A verdict may or may not count the wait for a CPU. A gauge never does, as that comes and goes
// with the machine's load.
static double *observe_wall(const struct verdict *verdict)
{
    const struct run_set *set = verdict->set;
    double *costs = NEW(double, set->runs.len);
    for (size_t run = 0; run < set->runs.len; run++) {
        const struct run_summary *summary = &set->runs.items[run].summary;
        costs[run] = summary->resources[RESOURCE_WALL] -
                     (verdict->queueing == QUEUEING_UNKNOWN ? 0 : summary->queue_ns);
    }
    return costs;
}

void gauge_read(const struct gauge *gauge, const struct verdict *verdict,
                difference_list *differences)
{
    AUTO_FREE double *own = NULL;
    const double *costs = verdict->total_observations;
    double sign = 1;
    if (gauge->kind == GAUGE_OF_RESOURCE && gauge->resource == RESOURCE_WALL) {
        own = observe_wall(verdict);
        costs = own;
    } else if (gauge->kind == GAUGE_OF_RESOURCE) {
        costs = verdict->resource_observations[gauge->resource];
    } else if (gauge->kind == GAUGE_OF_HEAP) {
        verdict = verdict->heap[gauge->heap_metric] ?: verdict;
        costs = verdict->total_observations;
    } else if (gauge->kind == GAUGE_OF_CAUSE) {
        own = observe_cause(gauge, verdict->set);
        costs = own;
    } else if (gauge->kind == GAUGE_OF_MEASURE) {
        const struct tested_measure *measure = find_measure(gauge, verdict);
        costs = measure ? measure->observations : NULL;
        sign = measure && measure->kind.is_higher_better ? -1 : 1;
    }
    struct design design = verdict->set->design;
    size_t pairs = design.pairs ?: MIN(design.base_runs, design_side_runs(design, SIDE_NEW));
    for (size_t pair = 0; costs && pair < pairs; pair++) {
        double difference = sign * (costs[design.base_runs + pair] - costs[pair]);
        if (isfinite(difference))
            VEC_PUSH(differences, difference);
    }
}

static double clarity_and_size(const struct gauge *gauge, const struct verdict *verdict,
                               double *size)
{
    CLEANUP(difference_list_deinit) difference_list differences = {0};
    gauge_read(gauge, verdict, &differences);
    struct rise rise = rise_of(&differences);
    *size = rise.size;
    return rise.size > 0 ? rise.size / rise.noise * sqrt((double)differences.len) : 0;
}

double gauge_clarity(const struct gauge *gauge, const struct verdict *verdict)
{
    double size;
    return clarity_and_size(gauge, verdict, &size);
}

static bool has_risen(const struct verdict *verdict, const struct estimate *estimate)
{
    return verdict_counts(verdict, estimate) && estimate->delta > 0;
}

static bool is_measure_worse(const struct verdict *verdict, const struct tested_measure *measure)
{
    struct estimate cost = measure_cost(measure);
    return has_risen(verdict, &cost);
}

static bool is_slower(const struct verdict *verdict)
{
    return verdict->outcome == OUTCOME_SLOWER || has_risen(verdict, verdict_wall(verdict)) ||
           (!verdict_rests_on_measures(verdict) && has_risen(verdict, &verdict->total));
}

static bool is_of_memory(const struct gauge *gauge)
{
    return gauge->kind == GAUGE_OF_RESOURCE && gauge->resource == RESOURCE_PEAK_MEMORY;
}

static bool has_heap_risen(const struct verdict *verdict, enum heap_metric metric)
{
    return verdict->heap[metric] && has_risen(verdict, &verdict->heap[metric]->total);
}

bool gauge_shows_in(const struct gauge *symptom, const struct verdict *verdict)
{
    if (symptom->kind == GAUGE_OF_HEAP)
        return has_heap_risen(verdict, symptom->heap_metric);
    if (is_of_memory(symptom))
        return has_risen(verdict, &verdict->resources[RESOURCE_PEAK_MEMORY]);
    if (symptom->kind != GAUGE_OF_MEASURE)
        return is_slower(verdict) || (symptom->resource == RESOURCE_CPU &&
                                      has_risen(verdict, &verdict->resources[RESOURCE_CPU]));
    const struct tested_measure *measure = find_measure(symptom, verdict);
    return measure && is_measure_worse(verdict, measure);
}

static bool aim_at(struct gauge *gauge, const struct tested_measure *measure, unsigned subject)
{
    if (measure) {
        gauge->kind = GAUGE_OF_MEASURE;
        intern_add(&gauge->names, measure->kind.name);
    } else if (subject == GATE_TOTAL) {
        gauge->kind = GAUGE_OF_TOTAL;
    } else {
        *gauge = (struct gauge){GAUGE_OF_RESOURCE, subject};
    }
    return true;
}

static bool aim_at_heap(struct gauge *gauge, enum heap_metric metric)
{
    *gauge = (struct gauge){GAUGE_OF_HEAP, .heap_metric = metric};
    return true;
}

// The measure that got worse by the largest share of itself, or NULL.
static const struct tested_measure *worst_measure(const struct verdict *verdict)
{
    const struct tested_measure *worst = NULL;
    double worst_share = 0;
    VEC_EACH (measure, &verdict->measures) {
        struct estimate cost = measure_cost(measure);
        if (has_risen(verdict, &cost) && cost.delta / cost.before > worst_share) {
            worst = measure;
            worst_share = cost.delta / cost.before;
        }
    }
    return worst;
}

static bool find_symptom(struct gauge *gauge, const struct verdict *verdict)
{
    const struct gate *gate = verdict->gate;
    for (size_t i = 0; gate && i < gate->check_count; i++) {
        const struct gate_check *check = &gate->checks[i];
        if (check->result == GATE_FAIL)
            return check->part ? aim_at_heap(gauge, run_set_heap_metric(check->part->set))
                               : aim_at(gauge, check->measure, check->subject);
    }
    if (gate)
        return false;
    if (worst_measure(verdict))
        return aim_at(gauge, worst_measure(verdict), 0);
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++)
        if (has_heap_risen(verdict, metric))
            return aim_at_heap(gauge, metric);
    if (is_slower(verdict))
        return aim_at(gauge, NULL,
                      verdict->lacks_samples || has_risen(verdict, verdict_wall(verdict))
                          ? RESOURCE_WALL
                          : GATE_TOTAL);
    return has_risen(verdict, &verdict->resources[RESOURCE_PEAK_MEMORY]) &&
           aim_at(gauge, NULL, RESOURCE_PEAK_MEMORY);
}

// CPU time is steadier than wall time, so it takes that one's place if it holds most of the rise.
bool gauge_find_symptom(struct gauge *gauge, const struct verdict *verdict)
{
    static const double MOST = 0.7; // a rule of thumb
    if (!find_symptom(gauge, verdict))
        return false;
    const struct estimate *cpu = &verdict->resources[RESOURCE_CPU];
    if (gauge->kind != GAUGE_OF_RESOURCE || gauge->resource != RESOURCE_WALL ||
        !has_risen(verdict, cpu))
        return true;
    double wall_rise;
    clarity_and_size(gauge, verdict, &wall_rise);
    if (cpu->delta > MOST * wall_rise && MOST * cpu->delta < wall_rise)
        gauge->resource = RESOURCE_CPU;
    return true;
}

static void follow_move(struct gauge *gauge, const struct stack_dict *dict, const struct move *move)
{
    struct str from = stack_dict_name(dict, move->from), to = stack_dict_name(dict, move->to);
    if (holds_name(gauge, from) || holds_name(gauge, to)) {
        intern_add(&gauge->names, from);
        intern_add(&gauge->names, to);
    }
}

void gauge_learn_names(struct gauge *gauge, const struct verdict *verdict)
{
    VEC_EACH (move, &verdict->moves)
        if (gauge->kind == GAUGE_OF_CAUSE && move->kind == MOVE_RENAMED)
            follow_move(gauge, &verdict->set->dict, move);
}

// Versions between the two may know a cause by the name that it had before a refactoring.
static double name_causes(struct gauge *gauge, const struct verdict *verdict)
{
    static const double MINOR_SHARE = 0.1; // of the largest; a rule of thumb
    const struct stack_dict *dict = &verdict->set->dict;
    double largest = 0, sum = 0;
    VEC_EACH (change, &verdict->changes) {
        largest = fmax(largest, change->estimate.delta);
        if (change->estimate.delta <= MINOR_SHARE * largest)
            continue;
        intern_add(&gauge->names, stack_dict_name(dict, change->function));
        sum += change->estimate.delta;
    }
    VEC_EACH (move, &verdict->moves)
        follow_move(gauge, dict, move);
    return sum;
}

static double mean_rest(const struct gauge *gauge, const struct run_set *set)
{
    AUTO_FREE bool *chosen = choose_columns(gauge, set);
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    double sum = 0;
    for (size_t run = 0; run < set->runs.len; run++) {
        run_set_unpack(set, run, &cells);
        VEC_EACH (cell, &cells)
            sum += chosen[cell->column] ? 0 : cell->value;
    }
    return sum / (double)set->runs.len;
}

// Tries each way to read the cause, and takes the clearest that agrees with the verdict on its
// size. Inclusive time has a head start, as splitting a function doesn't change it.
bool gauge_find_cause(struct gauge *gauge, const struct verdict *verdict)
{
    static const double INCLUSIVE_BONUS = 1.3, MAX_DISAGREEMENT = 2; // rules of thumb
    gauge->kind = GAUGE_OF_CAUSE;
    double expected = name_causes(gauge, verdict), best = 0, size;
    struct gauge chosen = *gauge;
    for (int way = 0; expected > 0 && way < 4; way++) {
        struct gauge trial = *gauge;
        trial.is_inclusive = way & 1;
        trial.rest = way & 2 ? mean_rest(&trial, verdict->set) : 0;
        double clarity =
            clarity_and_size(&trial, verdict, &size) * (trial.is_inclusive ? INCLUSIVE_BONUS : 1);
        if (clarity > best && fmax(size / expected, expected / size) < MAX_DISAGREEMENT) {
            best = clarity;
            chosen = trial;
        }
    }
    *gauge = chosen;
    return best > 0;
}
