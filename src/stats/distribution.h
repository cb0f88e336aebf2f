// Tail probabilities and critical values of the F and Student's t distributions.
//
// A test turns its statistic into a p-value with a tail, and builds a confidence interval from a
// critical value. Both distributions reduce to the regularized incomplete beta function (Abramowitz
// and Stegun, 26.5.8 and 26.6.2). Tails are computed directly and never as 1 - cdf, so a tail of
// 1e-200 has as many correct digits as one of 0.1.
#pragma once

// The chance of a value above `f`.
double f_tail(double f, double numerator_df, double denominator_df);

// The value whose f_tail is `tail`, which must lie between 0 and 1.
double f_critical(double tail, double numerator_df, double denominator_df);

// The chance of a value further from zero than `t`, in either direction.
double student_tails(double t, double df);

// The positive value whose student_tails is `tails`.
double student_critical(double tails, double df);
