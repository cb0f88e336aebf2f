#include "compare/sample_weight.h"

#include <math.h>

#include "base/memory.h"

enum {
    ENOUGH_STACKS = 20,      // for their values to show a pattern that is no accident
    ASSUMED_SAMPLES = 10000, // in a run of fractions that show none
    ENOUGH_MULTIPLES = 3,    // of a period, for it to be one
    LONG_PERIOD = 10000,     // which few values are multiples of by chance
};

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

// A stack that only some runs of a side catch is mostly caught once. Returns 0 if they don't tell.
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

double run_set_sample_weight(const struct run_set *set)
{
    double sum = 0;
    VEC_EACH (column, &set->columns)
        sum += (double)(column->sums[SIDE_BASE] + column->sums[SIDE_NEW]);
    if (sum == 0)
        return 1;
    if (!set->lacks_counts && set->sample_count > 0)
        return sum / set->sample_count;

    // In "a 100, b 200" the common divisor is only a liking for round numbers.
    if (!set->is_float && set->divisor > 1 &&
        (set->columns.len >= ENOUGH_STACKS || runs_of_a_side_differ(set)))
        return (double)set->divisor;
    double weight = weight_of_rare_stacks(set);
    if (weight > 0)
        return weight;
    return set->is_float ? sum / (double)set->runs.len / ASSUMED_SAMPLES : 1;
}
