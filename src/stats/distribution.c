#include "stats/distribution.h"

#include <math.h>

// Bisection narrows a logarithm from a range of 1400 to 1400 / 2^60, about a double's precision.
enum { MAX_TERMS = 100000, HALVINGS = 60 };

static double log_beta(double a, double b)
{
    int sign; // lgamma itself writes a global
    return lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
}

static double away_from_zero(double x)
{
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

// The continued fraction 1 + d1 / (1 + d2 / ...) of the incomplete beta function, evaluated from
// the front by Lentz's method. It converges quickly for x below (a + 1) / (a + b + 2).
static double beta_fraction(double x, double a, double b)
{
    double value = 1, numerators = 1, denominators = 0;
    for (int term = 1; term < MAX_TERMS; term++) {
        double m = floor(term / 2.0);
        double d = term % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                            : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        denominators = 1 / away_from_zero(1 + d * denominators);
        numerators = away_from_zero(1 + d / numerators);
        value *= numerators * denominators;
        if (fabs(numerators * denominators - 1) < 1e-15)
            break;
    }
    return value;
}

// I_x(a, b). The caller gives 1 - x too, which it can compute without cancellation.
static double incomplete_beta(double x, double one_minus_x, double a, double b)
{
    double front = exp(a * log(x) + b * log(one_minus_x) - log_beta(a, b));
    if (x < (a + 1) / (a + b + 2))
        return front / (a * beta_fraction(x, a, b));
    return 1 - front / (b * beta_fraction(one_minus_x, b, a));
}

double f_tail(double f, double numerator_df, double denominator_df)
{
    double spread = numerator_df * f, sum = denominator_df + spread;
    if (f <= 0)
        return 1;
    if (isinf(sum))
        return 0;
    return incomplete_beta(denominator_df / sum, spread / sum, denominator_df / 2,
                           numerator_df / 2);
}

double f_critical(double tail, double numerator_df, double denominator_df)
{
    double log_low = -700, log_high = 700;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (log_low + log_high) / 2;
        if (f_tail(exp(middle), numerator_df, denominator_df) > tail)
            log_low = middle;
        else
            log_high = middle;
    }
    return exp(log_high);
}

double student_tails(double t, double df)
{
    return f_tail(t * t, 1, df);
}

double student_critical(double tails, double df)
{
    return sqrt(f_critical(tails, 1, df));
}
