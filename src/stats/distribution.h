// Upper tails of Student's t and of F. They are computed directly, never as 1 - cdf, so a tail of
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
