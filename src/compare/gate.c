#include "compare/gate.h"

#include <math.h>

// Allows for rounding: 100 * 0.07 is slightly above 7.
static const double ROUNDING_MARGIN = 1e-12;

static double significant_rise(const struct estimate *estimate, double whole)
{
    return estimate->is_significant ? fmax(estimate->delta / whole, 0) : 0;
}

struct gate gate_decide(const struct verdict *verdict, double limit_percent)
{
    if (verdict->has_too_few_runs)
        return (struct gate){GATE_UNDECIDED};
    const struct estimate *wall = &verdict->resources[RESOURCE_WALL];
    double worst = fmax(significant_rise(&verdict->total, verdict->total.before),
                        significant_rise(wall, wall->before));
    VEC_EACH (change, &verdict->changes)
        worst = fmax(worst, significant_rise(&change->estimate, verdict->total.before));
    bool passes = 100 * worst <= limit_percent * (1 + ROUNDING_MARGIN);
    return (struct gate){passes ? GATE_PASS : GATE_FAIL, worst};
}
