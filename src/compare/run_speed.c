#include "compare/run_speed.h"

#include "base/memory.h"

enum { ENOUGH_FUNCTIONS = 8, REFINEMENTS = 3 };

struct gauge {
    const double *counts;
    double mean;
};

static bool start_from_medians(struct design design, const struct gauge *gauges, size_t count,
                               double *speeds)
{
    AUTO_FREE double *ratios = NEW(double, count);
    for (size_t run = 0; run < design.runs; run++) {
        for (size_t i = 0; i < count; i++)
            ratios[i] = gauges[i].counts[run] / gauges[i].mean;
        numbers_sort(ratios, count);
        speeds[run] = (ratios[(count - 1) / 2] + ratios[count / 2]) / 2;
        if (speeds[run] <= 0)
            return false;
    }
    return true;
}

// Averages the gauges again, trusting each by how well the present speeds explain it. Returns the
// variance that sampling alone would give the result.
static double refine(struct design design, const struct gauge *gauges, size_t count, double *speeds)
{
    AUTO_FREE double *corrected = NEW(double, design.runs);
    AUTO_FREE double *sums = NEW(double, design.runs);
    double mean_speed = observations_mean(design, speeds), expected = 0, variance = 0;
    for (const struct gauge *gauge = gauges; gauge < gauges + count; gauge++) {
        for (size_t run = 0; run < design.runs; run++)
            corrected[run] = gauge->counts[run] * mean_speed / speeds[run];
        double dispersion = fmax(1, observations_variance(design, corrected) / gauge->mean);
        double trust = 1 / (dispersion * dispersion);
        for (size_t run = 0; run < design.runs; run++)
            sums[run] += trust * gauge->counts[run];
        expected += trust * gauge->mean;
        variance += trust * trust * dispersion * gauge->mean;
    }
    for (size_t run = 0; run < design.runs; run++)
        speeds[run] = sums[run] / expected;
    return variance / (expected * expected);
}

bool run_speeds_estimate(const struct features *features, const double *observations,
                         double *speeds)
{
    struct design design = features->design;
    AUTO_FREE struct gauge *gauges = NEW(struct gauge, features->list.len);
    size_t count = 0;
    for (size_t i = 0; i < features->list.len; i++) {
        const double *counts = observations + i * design.runs;
        double mean = observations_mean(design, counts);
        if (features->list.items[i].kind == FEATURE_SELF && mean >= STEADY_COUNT)
            gauges[count++] = (struct gauge){counts, mean};
    }
    if (count < ENOUGH_FUNCTIONS || !start_from_medians(design, gauges, count, speeds))
        return false;
    double sampling_variance = 0;
    for (int i = 0; i < REFINEMENTS; i++)
        sampling_variance = refine(design, gauges, count, speeds);
    return observations_variance(design, speeds) > 2 * sampling_variance;
}
