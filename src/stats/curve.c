#include "stats/curve.h"

#include <math.h>

#include "base/memory.h"
#include "stats/numbers.h"
#include "stats/two_sample.h"

// In standard deviations. A run is drawn in to the first distance from its reading's median, which
// spares all but 3 in 1,000 normal values. A point beyond the second is a spike: the noise is
// itself an estimate, and taking out mere bad luck would understate it.
static const double FARTHEST_RUN = 3, FARTHEST_POINT = 4;

// Noise is estimated from the smallest three quarters of the differences between neighbours, which
// leaves out steps and spikes. Of normal values, those have this share of the variance.
static const double KEPT_SHARE = 0.75, KEPT_VARIANCE = 0.369;

// A history can turn noisier, so each block of so many points has its own noise. More differences
// than MAX_DIFFERENCES would add time and no precision.
enum { NOISE_BLOCK = 64, MAX_DIFFERENCES = 512 };

struct machine_sum {
    double weight, sum;
};

typedef VEC(double) double_list;

static void double_list_deinit(double_list *list)
{
    VEC_FREE(list);
}

static void thin_out(double_list *list)
{
    if (list->len <= MAX_DIFFERENCES)
        return;
    for (size_t i = 0; i < MAX_DIFFERENCES; i++)
        list->items[i] = list->items[i * list->len / MAX_DIFFERENCES];
    list->len = MAX_DIFFERENCES;
}

// The standard deviation of one value, from the sizes of differences between two. 0 if too few.
static double noise_of_differences(double_list *sizes)
{
    thin_out(sizes);
    if (sizes->len < 2)
        return 0;
    size_t kept = (size_t)(KEPT_SHARE * (double)sizes->len);
    numbers_sort(sizes->items, sizes->len);
    double sum = 0;
    for (size_t i = 0; i < kept; i++)
        sum += sizes->items[i] * sizes->items[i];
    return sqrt(sum / (double)kept / KEPT_VARIANCE / 2);
}

static double to_scale(const struct curve *curve, double value)
{
    if (curve->scale == SCALE_ROOT)
        return count_stabilize(value / curve->unit);
    return curve->scale == SCALE_LOG ? log(value) : value;
}

double curve_value(const struct curve *curve, double amount)
{
    if (curve->scale == SCALE_ROOT)
        return fmax(pow(fmax(amount, 0) / 2, 2) - 3.0 / 8, 0) * curve->unit;
    return curve->scale == SCALE_LOG ? exp(amount) : amount;
}

static bool is_same_place(struct curve_place a, struct curve_place b)
{
    return a.point == b.point && a.machine == b.machine;
}

// ---- Runs to readings.

// The runs that have a value, on the curve's scale.
struct scaled_runs {
    size_t count;
    struct curve_place *places;
    double *amounts;
};

static void scaled_runs_deinit(struct scaled_runs *runs)
{
    free(runs->places);
    free(runs->amounts);
}

static double noise_of_runs(const struct scaled_runs *runs)
{
    CLEANUP(double_list_deinit) double_list sizes = {0};
    for (size_t i = 1; i < runs->count; i++)
        if (is_same_place(runs->places[i - 1], runs->places[i]))
            VEC_PUSH(&sizes, fabs(runs->amounts[i] - runs->amounts[i - 1]));
    return noise_of_differences(&sizes);
}

static void draw_in_outliers(double *amounts, size_t count, double noise)
{
    double middle = numbers_median(amounts, count);
    // These runs may be noisier than most, and then half of them are still this near.
    double own =
        fmin(middle - amounts[(count - 1) / 4], amounts[count - 1 - (count - 1) / 4] - middle);
    double reach = FARTHEST_RUN * fmax(noise, own);
    for (size_t i = 0; i < count; i++)
        amounts[i] = fmax(middle - reach, fmin(amounts[i], middle + reach));
}

static void add_reading(struct curve *curve, struct curve_place place, const double *amounts,
                        size_t count)
{
    if (!curve->points.len || VEC_LAST(&curve->points).point != place.point)
        VEC_PUSH(&curve->points, {place.point, (uint32_t)curve->readings.len});
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += amounts[i];
    VEC_PUSH(&curve->readings, {place.machine, sum / (double)count});
    struct curve_point *point = &VEC_LAST(&curve->points);
    point->reading_count++;
    point->runs += (double)count;
    point->scatter += numbers_squared_deviations(amounts, count);
    point->scatter_df += (double)count - 1;
}

static void take_readings(struct curve *curve, const struct timed_values *values)
{
    CLEANUP(scaled_runs_deinit)
    struct scaled_runs runs = {0, NEW(struct curve_place, values->count),
                               NEW(double, values->count)};
    double sum = 0;
    for (size_t i = 0; i < values->count; i++) {
        if (isnan(values->values[i]))
            continue;
        runs.places[runs.count] = values->places[i];
        sum += runs.amounts[runs.count++] = to_scale(curve, values->values[i]);
    }
    if (!runs.count)
        return;
    double typical = curve_value(curve, sum / (double)runs.count);
    curve->resolution = to_scale(curve, typical + curve->unit) - to_scale(curve, typical);

    double noise = fmax(noise_of_runs(&runs), curve->resolution);
    for (size_t start = 0, end = 0; start < runs.count; start = end) {
        while (end < runs.count && is_same_place(runs.places[start], runs.places[end]))
            end++;
        if (end - start > 2)
            draw_in_outliers(runs.amounts + start, end - start, noise);
        add_reading(curve, runs.places[start], runs.amounts + start, end - start);
    }
}

// ---- Readings to levels.

struct visit {
    uint64_t key; // the place of its machine's first reading
    uint32_t point, reading;
};

// Gives a machine its offset from the levels at its own points or else next to them, and adds its
// readings to the levels. `counts` says, by point, how many readings a level has so far.
static void align_machine(struct curve *curve, const struct visit *visits, size_t count,
                          uint32_t *counts)
{
    struct curve_point *points = curve->points.items;
    CLEANUP(double_list_deinit) double_list gaps = {0};
    for (const struct visit *visit = visits; visit < visits + count; visit++) {
        size_t reach = !counts[visit->point];
        for (size_t near = visit->point - MIN(reach, visit->point);
             near <= visit->point + reach && near < curve->points.len; near++)
            if (counts[near])
                VEC_PUSH(&gaps, curve->readings.items[visit->reading].value - points[near].level);
    }
    thin_out(&gaps);
    double offset = gaps.len ? numbers_median(gaps.items, gaps.len) : 0;
    curve->offsets[curve->readings.items[visits->reading].machine] = offset;
    for (const struct visit *visit = visits; visit < visits + count; visit++) {
        double *level = &points[visit->point].level;
        *level += (curve->readings.items[visit->reading].value - offset - *level) /
                  ++counts[visit->point];
    }
}

// Machines are taken in the order in which they appear, so each has a neighbour to go by.
static void find_levels(struct curve *curve, size_t machine_count)
{
    AUTO_FREE uint32_t *firsts = NEW(uint32_t, machine_count); // by machine, plus one
    AUTO_FREE struct visit *visits = NEW(struct visit, curve->readings.len);
    for (uint32_t i = 0; i < curve->points.len; i++) {
        const struct curve_point *point = &curve->points.items[i];
        for (uint32_t at = point->first_reading; at < point->first_reading + point->reading_count;
             at++) {
            uint32_t *first = &firsts[curve->readings.items[at].machine];
            *first = *first ?: at + 1;
            visits[at] = (struct visit){*first, i, at};
        }
    }
    sort_by_key(visits, curve->readings.len, sizeof *visits);
    AUTO_FREE uint32_t *counts = NEW(uint32_t, curve->points.len);
    for (size_t start = 0, end = 0; start < curve->readings.len; start = end) {
        while (end < curve->readings.len && visits[end].key == visits[start].key)
            end++;
        align_machine(curve, visits + start, end - start, counts);
    }
}

static void find_noise(struct curve *curve)
{
    struct curve_point *points = curve->points.items;
    size_t count = curve->points.len, blocks = MAX(count / NOISE_BLOCK, 1);
    CLEANUP(double_list_deinit) double_list sizes = {0};
    for (size_t block = 0; block < blocks; block++) {
        size_t start = block * count / blocks, end = (block + 1) * count / blocks;
        double scatter = 0, df = 0;
        sizes.len = 0;
        for (size_t i = start; i < end; i++) {
            if (i > start)
                VEC_PUSH(&sizes, fabs(points[i].level - points[i - 1].level));
            scatter += points[i].scatter;
            df += points[i].scatter_df;
        }
        double noise = noise_of_differences(&sizes);
        double run_noise = fmax(sqrt(scatter / fmax(df, 1)), curve->resolution);
        for (size_t i = start; i < end; i++)
            points[i].noise = fmax(noise, run_noise / sqrt(points[i].runs));
    }
}

static void take_out_spikes(struct curve *curve)
{
    struct curve_point *points = curve->points.items;
    size_t count = curve->points.len, kept = 0;
    for (size_t i = 0; i < count; i++) {
        double around[2 * LONGEST_SPIKE + 1];
        for (size_t j = 0; j < COUNT_OF(around); j++)
            around[j] = points[MIN(MAX(i + j, LONGEST_SPIKE) - LONGEST_SPIKE, count - 1)].level;
        double distance = points[i].level - numbers_median(around, COUNT_OF(around));
        points[i].spike = fabs(distance) > FARTHEST_POINT * points[i].noise ? distance : 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (points[i].spike != 0)
            VEC_PUSH(&curve->spikes, points[i]);
        else
            points[kept++] = points[i];
    }
    curve->points.len = kept;
}

void curve_init(struct curve *curve, const struct timed_values *values)
{
    *curve = (struct curve){
        .scale = values->scale,
        .unit = values->resolution,
        .offsets = NEW(double, values->machine_count),
        .sums = NEW(struct machine_sum, values->machine_count),
    };
    take_readings(curve, values);
    find_levels(curve, values->machine_count);
    find_noise(curve);
    take_out_spikes(curve);
}

void curve_deinit(struct curve *curve)
{
    VEC_FREE(&curve->points);
    VEC_FREE(&curve->spikes);
    VEC_FREE(&curve->readings);
    free(curve->offsets);
    free(curve->sums);
}

// ---- Comparing each machine with itself. The readings of a point share a weight of 1.

#define EACH_READING(reading, curve, point)                                                      \
    for (const struct curve_reading *reading = (curve)->readings.items + (point)->first_reading, \
                                    *end_ = reading + (point)->reading_count;                    \
         reading < end_; reading++)

static void sum_by_machine(const struct curve *curve, const struct curve_point *points,
                           size_t count, const double *shape)
{
    for (size_t i = 0; i < count; i++) {
        double weight = 1.0 / points[i].reading_count;
        EACH_READING(reading, curve, &points[i])
        {
            curve->sums[reading->machine].weight += weight;
            curve->sums[reading->machine].sum += weight * (shape ? shape[i] : reading->value);
        }
    }
}

static void clear_sums(const struct curve *curve, const struct curve_point *points, size_t count)
{
    for (size_t i = 0; i < count; i++)
        EACH_READING(reading, curve, &points[i])
    curve->sums[reading->machine] = (struct machine_sum){0};
}

double curve_centre(const struct curve *curve, size_t start, size_t end, const double *shape,
                    double *centred)
{
    const struct curve_point *points = curve->points.items + start;
    sum_by_machine(curve, points, end - start, shape);
    double df = 0;
    for (size_t i = 0; i < end - start; i++) {
        double weight = 1.0 / points[i].reading_count, distance = 0;
        EACH_READING(reading, curve, &points[i])
        {
            const struct machine_sum *all = &curve->sums[reading->machine];
            double inverse = 1 / all->weight;
            distance += weight * ((shape ? shape[i] : reading->value) - all->sum * inverse);
            df += weight * weight * inverse;
        }
        centred[i] = distance;
    }
    clear_sums(curve, points, end - start);
    return df;
}

void curve_weigh_splits(const struct curve *curve, size_t start, size_t end, double *weights)
{
    const struct curve_point *points = curve->points.items + start;
    // With a shape of zeros, each machine's sum is free to hold its weight before the split.
    memset(weights, 0, (end - start) * sizeof *weights);
    sum_by_machine(curve, points, end - start, weights);
    double total = 0;
    for (size_t i = 0; i < end - start; i++) {
        weights[i] = total;
        EACH_READING(reading, curve, &points[i])
        {
            struct machine_sum *machine = &curve->sums[reading->machine];
            total -= machine->sum * (1 - machine->sum / machine->weight);
            machine->sum += 1.0 / points[i].reading_count;
            total += machine->sum * (1 - machine->sum / machine->weight);
        }
    }
    clear_sums(curve, points, end - start);
}
