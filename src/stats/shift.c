#include "stats/shift.h"

#include <math.h>

#include "base/memory.h"
#include "stats/distribution.h"
#include "stats/numbers.h"

// These were tuned on the simulations of tests/unit/test_steps.c, and are checked on real
// recordings by the `steps` suite of bench/.

// The kinds of noise that are tried. A mood has a share of a point's variance, and a correlation
// with the mood at the point before. Under the last, the test is in effect of a jump.
static const struct noise_model {
    double mood_share, memory;
} noise_models[] = {{0, 0},      {0.3, 0.8},   {0.7, 0.6},  {0.6, 0.9},
                    {0.85, 0.8}, {0.85, 0.95}, {0.97, 0.95}};

// An interval allows for each model whose deviance is within so much of the best.
static const double PLAUSIBLE_DEVIANCE = 4;

// A step is tested on top of a ramp, if that takes this many variances from the sum of squares.
static const double RAMP_GAIN = 5;
enum { NARROWEST_RAMP = 8 };

// With fewer degrees of freedom than this, the points say little of their own noise. Unless they
// show otherwise, a mood is then taken to have half the variance of a run.
static const double FEW_DF = 8, ASSUMED_MOOD = 0.5;

// A few points don't average out heavy tails, so each point of a step's shorter side is worth only
// so many degrees of freedom.
static const double DF_FOR_EACH_POINT = 8;

// A single run at the very end has even fewer, as it may have stalled. Counts are taken to be
// shares of their run, which a stall leaves as they are.
static const double DF_FOR_LAST_RUN = 5;

static const double NO_WEIGHT = 1e-9;

// The points and a shape, both centred within the segments.
struct regression {
    struct stretch stretch;
    size_t count;
    double *y, *x;
    double df;
};

static void regression_deinit(struct regression *fit)
{
    free(fit->y);
    free(fit->x);
}

// As curve_centre, for each segment.
static double centre(struct stretch stretch, const double *shape, double *centred)
{
    double df = 0;
    for (size_t i = 0, start = stretch.start; i <= stretch.cut_count; i++) {
        size_t end = i < stretch.cut_count ? stretch.cuts[i] : stretch.end;
        size_t skipped = start - stretch.start;
        df += curve_centre(stretch.curve, start, end, shape ? shape + skipped : NULL,
                           centred + skipped);
        start = end;
    }
    return df;
}

static void centre_ramp(struct stretch stretch, double from, double to, double *ramp)
{
    double slope = 1 / (to - from);
    for (size_t i = stretch.start; i < stretch.end; i++)
        ramp[i - stretch.start] = MAX(0, MIN(((double)i - from) * slope, 1));
    centre(stretch, ramp, ramp);
}

static void regression_init(struct regression *fit, struct stretch stretch, size_t from, size_t to)
{
    size_t count = stretch.end - stretch.start;
    *fit = (struct regression){stretch, count, NEW(double, count), NEW(double, count)};
    fit->df = (double)count - 1 - centre(stretch, NULL, fit->y);
    centre_ramp(stretch, (double)from, (double)to, fit->x);
}

// Takes from `numbers` what `shape` explains.
static void take_out(double *numbers, const double *shape, size_t count)
{
    double size = numbers_dot(numbers, shape, count) / numbers_dot(shape, shape, count);
    for (size_t i = 0; i < count; i++)
        numbers[i] -= size * shape[i];
}

// The scatter of the runs of some points.
struct scatter {
    double variance, df; // of one run
    double share;        // of that, which an average point has
};

static struct scatter scatter_of(const struct curve *curve, size_t start, size_t end)
{
    struct scatter scatter = {0};
    for (const struct curve_point *point = curve->points.items + start;
         point < curve->points.items + end; point++) {
        scatter.variance += point->scatter;
        scatter.df += point->scatter_df;
        scatter.share += 1 / point->runs / (double)(end - start);
    }
    scatter.variance = fmax(scatter.variance / fmax(scatter.df, 1), pow(curve->resolution, 2));
    return scatter;
}

// A regression under one model of the noise.
struct model_fit {
    double deviance, plain_deviance; // -2 log likelihood, with the shape and without
    double size, error;
};

// `least` is the smallest variance that the noise may have.
static double deviance_of(double squares, double df, double least)
{
    double variance = fmax(squares / df, least);
    return df * log(variance) + squares / variance;
}

// A Kalman filter turns the points, the shape and a constant into their innovations, on which the
// regression is an ordinary one.
static struct model_fit fit_model(const struct regression *fit, struct noise_model model,
                                  double least)
{
    enum { Y, X, ONE, COLUMNS };
    double moods[COLUMNS] = {0}, sums[COLUMNS][COLUMNS] = {{0}};
    double own = 1 - model.mood_share, unsure = model.mood_share, fading = pow(model.memory, 2);
    double log_determinant = 0, product = 1;
    for (size_t i = 0; i < fit->count; i++) {
        double variance = unsure + own, inverse = 1 / variance, gain = unsure * inverse;
        double news[] = {fit->y[i] - moods[Y], fit->x[i] - moods[X], 1 - moods[ONE]};
        for (int a = 0; a < COLUMNS; a++) {
            moods[a] = model.memory * (moods[a] + gain * news[a]);
            for (int b = a; b < COLUMNS; b++)
                sums[a][b] += news[a] * news[b] * inverse;
        }
        unsure = fading * unsure * (1 - gain) + (1 - fading) * model.mood_share;
        product *= variance;
        if (product < 1e-200 || i + 1 == fit->count) {
            log_determinant += log(product);
            product = 1;
        }
    }
    double ones = sums[ONE][ONE];
    double yy = sums[Y][Y] - sums[Y][ONE] * sums[Y][ONE] / ones;
    double xy = sums[Y][X] - sums[Y][ONE] * sums[X][ONE] / ones;
    double xx = sums[X][X] - sums[X][ONE] * sums[X][ONE] / ones;
    double left = fmax(yy - xy * xy / xx, 0), penalty = log_determinant + log(ones);
    return (struct model_fit){
        .deviance = deviance_of(left, fit->df + 1, least / own) + penalty,
        .plain_deviance = deviance_of(yy, fit->df + 1, least / own) + penalty,
        .size = xy / xx,
        .error = sqrt(fmax(left / fit->df, least / own) / xx),
    };
}

static struct shift test_shape(const struct regression *fit)
{
    size_t count = fit->count;
    struct shift shift = {.error = INFINITY, .p = 1, .weight = numbers_dot(fit->x, fit->x, count)};
    if (shift.weight < NO_WEIGHT)
        return shift;
    shift.size = numbers_dot(fit->x, fit->y, count) / shift.weight;
    shift.df = fit->df;
    struct scatter scatter = scatter_of(fit->stretch.curve, fit->stretch.start, fit->stretch.end);
    double least = scatter.variance * scatter.share;
    double left = numbers_dot(fit->y, fit->y, count) - shift.size * shift.size * shift.weight;
    shift.noise = sqrt(fmax(left / fmax(fit->df, 1), least));
    if (fit->df < 0.5)
        return shift;

    struct model_fit fits[COUNT_OF(noise_models)];
    const struct model_fit *best = fits;
    double plain_deviance = INFINITY;
    for (size_t i = 0; i < COUNT_OF(fits); i++) {
        fits[i] = fit_model(fit, noise_models[i], least);
        best = fits[i].deviance < best->deviance ? &fits[i] : best;
        plain_deviance = fmin(plain_deviance, fits[i].plain_deviance);
    }
    shift.error = 0;
    for (size_t i = 0; i < COUNT_OF(fits); i++)
        if (fits[i].deviance <= best->deviance + PLAUSIBLE_DEVIANCE)
            shift.error = fmax(shift.error, fits[i].error);
    // Under a single model, this turns the likelihood ratio into Student's t.
    double t = sqrt(fit->df * expm1(fmax(plain_deviance - best->deviance, 0) / (fit->df + 1)));
    shift.size = best->size;
    shift.t = fmin(t, fabs(best->size) / best->error);
    shift.p = student_tails(shift.t, shift.df);
    return shift;
}

struct shift shift_test_ramp(struct stretch stretch, size_t from, size_t to)
{
    CLEANUP(regression_deinit) struct regression fit;
    regression_init(&fit, stretch, from, to);
    return test_shape(&fit);
}

// Creep looks like a step to a test that knows only steps. So ramps of several widths are tried
// around the split, and one that clearly adds to the step is taken out of the regression.
static bool allow_for_slope(struct regression *fit, size_t split)
{
    size_t count = fit->count;
    double xx = numbers_dot(fit->x, fit->x, count), xy = numbers_dot(fit->x, fit->y, count);
    if (fit->df < 2 || xx < NO_WEIGHT)
        return false;
    AUTO_FREE double *ramp = NEW(double, count);
    double best_gain = 0, best_reach = 0, middle = (double)split - 0.5;
    for (size_t width = NARROWEST_RAMP; width < 4 * count; width *= 2) {
        double reach = (double)width / 2;
        centre_ramp(fit->stretch, middle - reach, middle + reach, ramp);
        double rx = numbers_dot(ramp, fit->x, count);
        double rr = numbers_dot(ramp, ramp, count) - rx * rx / xx;
        double ry = numbers_dot(ramp, fit->y, count) - rx * xy / xx;
        if (rr > NO_WEIGHT && ry * ry / rr > best_gain) {
            best_gain = ry * ry / rr;
            best_reach = reach;
        }
    }
    double left = numbers_dot(fit->y, fit->y, count) - xy * xy / xx - best_gain;
    struct scatter scatter = scatter_of(fit->stretch.curve, fit->stretch.start, fit->stretch.end);
    if (best_gain <= RAMP_GAIN * fmax(left / (fit->df - 1), scatter.variance * scatter.share))
        return false;
    centre_ramp(fit->stretch, middle - best_reach, middle + best_reach, ramp);
    take_out(fit->x, ramp, count);
    take_out(fit->y, ramp, count);
    fit->df--;
    return true;
}

// The error that the scatter of each side's own runs gives, as one side may be the noisier.
static double error_of_sides(struct stretch stretch, size_t split)
{
    size_t ends[] = {stretch.start, split, stretch.end};
    for (size_t i = 0; i < stretch.cut_count; i++) {
        if (stretch.cuts[i] < split)
            ends[0] = stretch.cuts[i];
        else
            ends[2] = MIN(ends[2], stretch.cuts[i]);
    }
    double variance = 0, usual = scatter_of(stretch.curve, stretch.start, stretch.end).variance;
    for (size_t side = 0; side < 2; side++) {
        struct scatter own = scatter_of(stretch.curve, ends[side], ends[side + 1]);
        variance +=
            (own.df > 0 ? own.variance : usual) * own.share / (double)(ends[side + 1] - ends[side]);
    }
    return sqrt(variance);
}

static void lean_on_runs(struct stretch stretch, struct shift *shift)
{
    struct scatter scatter = scatter_of(stretch.curve, stretch.start, stretch.end);
    double variance = scatter.variance * (scatter.share + ASSUMED_MOOD);
    if (scatter.df == 0 || shift->noise * shift->noise > variance)
        return;
    double error = sqrt(variance / shift->weight);
    double p = student_tails(shift->size / error, scatter.df);
    if (p < shift->p) {
        shift->error = error;
        shift->df = scatter.df;
        shift->t = fabs(shift->size) / error;
        shift->p = p;
    }
}

struct shift shift_test_step(struct stretch stretch, size_t split)
{
    CLEANUP(regression_deinit) struct regression fit;
    regression_init(&fit, stretch, split - 1, split);
    double weight = numbers_dot(fit.x, fit.x, fit.count);
    bool is_on_slope = allow_for_slope(&fit, split);
    struct shift shift = test_shape(&fit);
    if (shift.weight < NO_WEIGHT)
        return shift;
    if (!isinf(shift.error)) {
        double error = error_of_sides(stretch, split);
        shift.error = fmax(shift.error, error);
        shift.df = fmin(shift.df, DF_FOR_EACH_POINT * ceil(weight));
        if (split + 1 == stretch.end && stretch.curve->points.items[split].runs == 1 &&
            stretch.curve->scale != SCALE_ROOT)
            shift.df = fmin(shift.df, DF_FOR_LAST_RUN);
        shift.t = fmin(shift.t, fabs(shift.size) / error);
        shift.p = student_tails(shift.t, shift.df);
    }
    if (fit.df < FEW_DF)
        lean_on_runs(stretch, &shift);
    shift.weight = weight;
    shift.is_on_slope = is_on_slope;
    return shift;
}
