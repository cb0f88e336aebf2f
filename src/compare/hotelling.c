#include "compare/hotelling.h"

#include "base/arena.h"
#include "base/memory.h"
#include "stats/distribution.h"

enum { MIN_PRESENCE = 5 }; // runs that must hold a stack for it to be tested

// The share of a stack's variance that earlier stacks must leave unexplained.
static const double SMALLEST_PIVOT = 1e-10;

#define USE_DEFAULT "; the default method has no such limit"

struct variable {
    uint32_t column;
    double *observations;
    double delta, deviation;
    double *residuals; // from its side's mean, in deviations
};

struct problem {
    const struct run_set *set;
    struct design design;
    struct arena arena;
    VEC(struct variable) variables;
};

static void problem_deinit(struct problem *problem)
{
    arena_deinit(&problem->arena);
    VEC_FREE(&problem->variables);
}

static void choose_variables(struct problem *problem)
{
    AUTO_FREE struct column_survey *surveys = run_set_survey(problem->set);
    for (uint32_t column = 0; column < problem->set->columns.len; column++) {
        const struct column_survey *survey = &surveys[column];
        size_t presence = (size_t)survey->runs[SIDE_BASE] + survey->runs[SIDE_NEW];
        bool is_constant = presence == problem->design.runs && survey->least == survey->most;
        if (presence >= MIN_PRESENCE && !is_constant)
            VEC_PUSH(&problem->variables, {column});
    }
}

static void measure_variables(struct problem *problem, const double *scales)
{
    struct design design = problem->design;
    double **series_of_column = ARENA_NEW(&problem->arena, double *, problem->set->columns.len);
    VEC_EACH (variable, &problem->variables) {
        variable->observations = ARENA_NEW(&problem->arena, double, design.runs);
        series_of_column[variable->column] = variable->observations;
    }
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    for (size_t run = 0; run < design.runs; run++) {
        run_set_unpack(problem->set, run, &cells);
        VEC_EACH (cell, &cells)
            if (series_of_column[cell->column])
                series_of_column[cell->column][run] += cell->value * scales[run];
    }
    VEC_EACH (variable, &problem->variables) {
        double means[] = {observations_side_mean(design, variable->observations, SIDE_BASE),
                          observations_side_mean(design, variable->observations, SIDE_NEW)};
        variable->delta = means[SIDE_NEW] - means[SIDE_BASE];
        variable->deviation = sqrt(observations_pooled_variance(design, variable->observations));
        variable->residuals = ARENA_NEW(&problem->arena, double, design.runs);
        for (size_t run = 0; variable->deviation > 0 && run < design.runs; run++)
            variable->residuals[run] =
                (variable->observations[run] - means[design_side(design, run)]) /
                variable->deviation;
    }
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static struct error *refuse_stack(const struct problem *problem, const struct variable *variable)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    stack_dict_print_stack(&problem->set->dict, problem->set->columns.items[variable->column].stack,
                           &text);
    return error_new("Hotelling's test can't apply: the stack %s %s" USE_DEFAULT,
                     buffer_c_str(&text),
                     variable->deviation > 0 ? "varies only in step with other stacks"
                                             : "doesn't vary within either side");
}

// Gives d' S^-1 d. Each row of the correlation matrix's Cholesky factor, and with it one more
// unknown of the triangular system, follows from the rows above it.
static struct error *squared_distance(struct problem *problem, double *distance)
{
    size_t count = problem->variables.len;
    const struct variable *variables = problem->variables.items;
    double *factor = ARENA_NEW(&problem->arena, double, count *count);
    double *solution = ARENA_NEW(&problem->arena, double, count);
    for (size_t i = 0; i < count; i++) {
        double *row = factor + i * count;
        for (size_t j = 0; j < i; j++) {
            const double *above = factor + j * count;
            double correlation =
                dot(variables[i].residuals, variables[j].residuals, problem->design.runs) /
                design_df(problem->design);
            row[j] = (correlation - dot(row, above, j)) / above[j];
        }
        double pivot = 1 - dot(row, row, i);
        if (variables[i].deviation == 0 || pivot < SMALLEST_PIVOT)
            return refuse_stack(problem, &variables[i]);
        row[i] = sqrt(pivot);
        solution[i] =
            (variables[i].delta / variables[i].deviation - dot(row, solution, i)) / row[i];
    }
    *distance = dot(solution, solution, count);
    return NULL;
}

// `f_per_distance` turns a squared distance into F.
static void add_changes(const struct problem *problem, double f_per_distance,
                        struct verdict *verdict)
{
    double stacks = (double)verdict->hotelling.stacks, df = (double)verdict->hotelling.df;
    double margin = sqrt(f_critical(verdict->alpha, stacks, df) / f_per_distance);
    VEC_EACH (variable, &problem->variables) {
        double deviations = fabs(variable->delta) / variable->deviation;
        if (deviations < margin)
            continue;
        struct estimate estimate =
            observations_estimate(problem->design, variable->observations, 0);
        estimate.low = estimate.delta - margin * variable->deviation;
        estimate.high = estimate.delta + margin * variable->deviation;
        estimate.p = f_tail(f_per_distance * deviations * deviations, stacks, df);
        estimate.is_significant = true;
        estimate.is_beyond_drift = observations_is_beyond_drift(
            problem->design, variable->observations, MIN_SHARE * verdict->total.before);
        uint32_t stack = problem->set->columns.items[variable->column].stack;
        verdict->change_of_column.items[variable->column] = (uint32_t)verdict->changes.len;
        VEC_PUSH(&verdict->changes,
                 {FEATURE_STACK, stack_leaf_function(&problem->set->dict, stack), stack,
                  .estimate = estimate,
                  .observations = verdict_keep_observations(verdict, variable->observations, 1)});
    }
}

struct error *hotelling_test(const struct run_set *set, const double *scales,
                             struct verdict *verdict)
{
    CLEANUP(problem_deinit) struct problem problem = {set, set->design};
    choose_variables(&problem);
    size_t stacks = problem.variables.len, runs = set->design.runs;
    if (!stacks)
        return error_new("Hotelling's test can't apply: no stack both varies and is in %d runs or "
                         "more" USE_DEFAULT,
                         MIN_PRESENCE);
    if (runs < stacks + 2)
        return error_new("Hotelling's test can't apply: %zu stacks need at least %zu runs, and "
                         "there are %zu" USE_DEFAULT,
                         stacks, stacks + 2, runs);
    measure_variables(&problem, scales);
    double distance = 0;
    TRY(squared_distance(&problem, &distance));

    struct hotelling_test *test = &verdict->hotelling;
    *test = (struct hotelling_test){.stacks = stacks, .df = runs - stacks - 1};
    double factor = design_variance_factor(set->design);
    double f_per_distance = (double)test->df / ((double)stacks * design_df(set->design) * factor);
    test->t_squared = distance / factor;
    test->f = f_per_distance * distance;
    test->p = f_tail(test->f, (double)stacks, (double)test->df);
    add_changes(&problem, f_per_distance, verdict);
    return NULL;
}
