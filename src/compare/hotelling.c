#include "compare/hotelling.h"

#include "base/memory.h"
#include "stats/distribution.h"

// A stack is tested if this many runs hold it. The rule and the number are the paper's.
enum { MIN_PRESENCE = 5 };

#define USE_DEFAULT "; the default method has no such limit"

static void choose_columns(const struct run_set *set, id_list *columns)
{
    AUTO_FREE struct column_survey *surveys = run_set_survey(set);
    for (uint32_t column = 0; column < set->columns.len; column++) {
        const struct column_survey *survey = &surveys[column];
        size_t presence = (size_t)survey->runs[SIDE_BASE] + survey->runs[SIDE_NEW];
        bool is_constant = presence == set->design.runs && survey->least == survey->most;
        if (presence >= MIN_PRESENCE && !is_constant)
            VEC_PUSH(columns, column);
    }
}

// Returns the observations of each column in turn, for the caller to free.
static double *observe_columns(const struct run_set *set, const id_list *columns,
                               const double *scales)
{
    double *observations = NEW(double, columns->len * set->design.runs);
    AUTO_FREE double **of_column = NEW(double *, set->columns.len);
    for (size_t i = 0; i < columns->len; i++)
        of_column[columns->items[i]] = observations + i * set->design.runs;
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    for (size_t run = 0; run < set->design.runs; run++) {
        run_set_unpack(set, run, &cells);
        VEC_EACH (cell, &cells)
            if (of_column[cell->column])
                of_column[cell->column][run] += cell->value * scales[run];
    }
    return observations;
}

static struct error *refuse_stack(const struct run_set *set, uint32_t column,
                                  const double *observations)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    stack_dict_print_stack(&set->dict, set->columns.items[column].stack, &text);
    return error_new("Hotelling's test can't apply: the stack %s %s" USE_DEFAULT,
                     buffer_c_str(&text),
                     observations_pooled_variance(set->design, observations) > 0
                         ? "varies only in step with other stacks"
                         : "doesn't vary within either side");
}

// Adds the columns whose simultaneous confidence interval leaves out zero. `f_per_distance` turns a
// squared distance into F.
static void add_changes(const id_list *columns, const double *observations, double f_per_distance,
                        struct verdict *verdict)
{
    const struct run_set *set = verdict->set;
    double stacks = (double)verdict->hotelling.stacks, df = (double)verdict->hotelling.df;
    double margin = sqrt(f_critical(verdict->alpha, stacks, df) / f_per_distance);
    for (size_t i = 0; i < columns->len; i++) {
        const double *values = observations + i * set->design.runs;
        double deviation = sqrt(observations_pooled_variance(set->design, values));
        double deviations = fabs(observations_delta(set->design, values)) / deviation;
        if (deviations < margin)
            continue;
        struct estimate estimate = observations_estimate(set->design, values, 0);
        estimate.low = estimate.delta - margin * deviation;
        estimate.high = estimate.delta + margin * deviation;
        estimate.p = f_tail(f_per_distance * deviations * deviations, stacks, df);
        estimate.is_significant = true;
        estimate.is_beyond_drift =
            observations_is_beyond_drift(set->design, values, MIN_SHARE * verdict->total.before);
        uint32_t stack = set->columns.items[columns->items[i]].stack;
        verdict->change_of_column.items[columns->items[i]] = (uint32_t)verdict->changes.len;
        VEC_PUSH(&verdict->changes,
                 {FEATURE_STACK, stack_leaf_function(&set->dict, stack), stack,
                  .estimate = estimate,
                  .observations = verdict_keep_observations(verdict, values, 1)});
    }
}

struct error *hotelling_test(const struct run_set *set, const double *scales,
                             struct verdict *verdict)
{
    CLEANUP(id_list_deinit) id_list columns = {0};
    choose_columns(set, &columns);
    size_t stacks = columns.len, runs = set->design.runs;
    if (!stacks)
        return error_new("Hotelling's test can't apply: no stack both varies and is in %d runs or "
                         "more" USE_DEFAULT,
                         MIN_PRESENCE);
    if (runs < stacks + 2)
        return error_new("Hotelling's test can't apply: %zu stacks need at least %zu runs, and "
                         "there are %zu" USE_DEFAULT,
                         stacks, stacks + 2, runs);
    AUTO_FREE double *observations = observe_columns(set, &columns, scales);
    double distance;
    size_t singular;
    if (!mahalanobis_squared(set->design, observations, stacks, &distance, &singular))
        return refuse_stack(set, columns.items[singular], observations + singular * runs);

    struct hotelling_test *test = &verdict->hotelling;
    *test = (struct hotelling_test){.stacks = stacks, .df = runs - stacks - 1};
    double factor = design_variance_factor(set->design);
    double f_per_distance = (double)test->df / ((double)stacks * design_df(set->design) * factor);
    test->t_squared = distance / factor;
    test->f = f_per_distance * distance;
    test->p = f_tail(test->f, (double)stacks, (double)test->df);
    add_changes(&columns, observations, f_per_distance, verdict);
    return NULL;
}
