#include "compare/work.h"

#include "compare/measures.h"

// The benchmarks that share a function. Each is taken to run for the same time.
struct group {
    size_t benchmarks;
    double *costs; // by run: the sum of their times for an iteration, each over its base mean
    double *sums;  // by run: of the group's stacks
};

// Group 0 is for the stacks under no benchmark's function.
struct grouping {
    struct intern_table functions; // by group
    VEC(struct group) groups;
    uint32_t *group_of_column;
    struct arena arena;
};

static void grouping_deinit(struct grouping *grouping)
{
    intern_deinit(&grouping->functions);
    VEC_FREE(&grouping->groups);
    arena_deinit(&grouping->arena);
}

static struct group *group_for(struct grouping *grouping, struct str function, size_t runs)
{
    uint32_t id = intern_add(&grouping->functions, function);
    if (id == grouping->groups.len)
        VEC_PUSH(&grouping->groups, {0, ARENA_NEW(&grouping->arena, double, runs),
                                     ARENA_NEW(&grouping->arena, double, runs)});
    return &grouping->groups.items[id];
}

static void add_benchmark(struct grouping *grouping, struct design design,
                          const struct tested_measure *measure)
{
    for (size_t run = 0; run < design.runs; run++)
        if (!(measure->observations[run] > 0))
            return;
    double usual = observations_side_mean(design, measure->observations, SIDE_BASE);
    struct group *group = group_for(grouping, measure->kind.function, design.runs);
    group->benchmarks++;
    for (size_t run = 0; run < design.runs; run++)
        group->costs[run] +=
            pow(measure->observations[run] / usual, measure->kind.is_higher_better ? -1 : 1);
}

// Goes by whole words, as in "json.BenchmarkParse.func1" or "BM_parse<int>".
static uint32_t group_of_name(const struct grouping *grouping, struct str name)
{
    for (size_t start = 0, end; start < name.len; start = end + 1) {
        for (end = start; end < name.len && char_is_word(name.ptr[end]);)
            end++;
        uint32_t group = intern_find(&grouping->functions, str_skip(str_first(name, end), start));
        if (group && group != NO_ID)
            return group;
    }
    return 0;
}

// The outermost benchmark on a stack has it.
static void assign_columns(struct grouping *grouping, const struct run_set *set)
{
    const struct stack_dict *dict = &set->dict;
    AUTO_FREE uint32_t *by_name = NEW(uint32_t, stack_dict_name_count(dict));
    for (uint32_t name = 0; name < stack_dict_name_count(dict); name++)
        by_name[name] = group_of_name(grouping, stack_dict_name(dict, name));
    const struct stack_node *nodes = dict->stacks.nodes.items;
    AUTO_FREE uint32_t *by_stack = NEW(uint32_t, dict->stacks.nodes.len);
    for (uint32_t stack = 1; stack < dict->stacks.nodes.len; stack++)
        by_stack[stack] =
            by_stack[nodes[stack].parent] ?: by_name[stack_leaf_function(dict, stack)];

    grouping->group_of_column = ARENA_NEW(&grouping->arena, uint32_t, set->columns.len);
    for (size_t column = 0; column < set->columns.len; column++)
        grouping->group_of_column[column] = by_stack[set->columns.items[column].stack];
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    for (size_t run = 0; run < set->runs.len; run++) {
        run_set_unpack(set, run, &cells);
        VEC_EACH (cell, &cells)
            grouping->groups.items[grouping->group_of_column[cell->column]].sums[run] +=
                cell->value;
    }
}

// Gives group 0 the benchmarks whose function has no samples. Returns whether any group has a cost.
static bool gather_unfound(struct grouping *grouping, struct design design)
{
    struct group *rest = grouping->groups.items;
    size_t in_rest = rest->benchmarks, found = 0;
    for (struct group *group = rest + 1; group < rest + grouping->groups.len; group++) {
        if (observations_mean(design, group->sums) > 0) {
            found++;
            continue;
        }
        in_rest++;
        rest->benchmarks += group->benchmarks;
        for (size_t run = 0; run < design.runs; run++)
            rest->costs[run] += group->costs[run];
    }
    // One benchmark's change would be laid on the functions of all the others.
    if (in_rest > 1)
        rest->benchmarks = 0;
    return found || rest->benchmarks;
}

static bool scale_by_benchmarks(struct run_set *set, const struct verdict *verdict)
{
    struct design design = set->design;
    CLEANUP(grouping_deinit) struct grouping grouping = {0};
    group_for(&grouping, STR(""), design.runs);
    VEC_EACH (measure, &verdict->measures)
        if (measure_is_benchmark_speed(measure))
            add_benchmark(&grouping, design, measure);
    assign_columns(&grouping, set);
    if (!gather_unfound(&grouping, design))
        return false;
    AUTO_FREE double *usual_sums = NEW(double, grouping.groups.len);
    for (size_t id = 0; id < grouping.groups.len; id++)
        usual_sums[id] = observations_side_mean(design, grouping.groups.items[id].sums, SIDE_BASE);

    AUTO_FREE double *factors = NEW(double, set->columns.len);
    for (size_t run = 0; run < design.runs; run++) {
        for (size_t column = 0; column < set->columns.len; column++) {
            uint32_t id = grouping.group_of_column[column];
            const struct group *group = &grouping.groups.items[id];
            factors[column] = 1;
            if (group->benchmarks && group->sums[run] > 0 && usual_sums[id] > 0)
                factors[column] = usual_sums[id] / group->sums[run] * group->costs[run] /
                                  (double)group->benchmarks;
        }
        run_set_scale(set, run, factors);
    }
    return true;
}

static void scale_by_rate(struct run_set *set, const struct tested_measure *rate)
{
    double usual = observations_side_mean(set->design, rate->observations, SIDE_BASE);
    AUTO_FREE double *factors = NEW(double, set->columns.len);
    for (size_t run = 0; run < set->runs.len; run++) {
        for (size_t column = 0; column < set->columns.len; column++)
            factors[column] = usual / rate->observations[run];
        run_set_scale(set, run, factors);
    }
}

void work_equalize(struct run_set *set, const struct verdict *verdict)
{
    if (set->is_per_work || verdict->lacks_samples || !verdict_rests_on_measures(verdict))
        return;
    const struct tested_measure *rate = measures_find_work(verdict);
    if (rate)
        scale_by_rate(set, rate);
    set->is_per_work = rate || scale_by_benchmarks(set, verdict);
}
