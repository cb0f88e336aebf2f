// Compares two sets of runs, and gives a verdict.
//
// Runs are paired where they can be (pairing.h). The total, the wall time and other resources are
// tested first (totals.h). Then one of two methods looks for the places that changed: the default
// one (locate.h), or Hotelling's (hotelling.h). The default one sees only the runs that the total
// rests on, so that its causes add up to it. docs/internals/statistics.md describes both.
//
// `alpha` bounds the chance of any false alarm, so it is divided among the tests that can decide
// the outcome, by Bonferroni's inequality. Half goes to the places and half to the total, which
// shares its half with the wall time and peak memory if those are known, and with any measures
// (measures.h). Where runs have a fixed length, the measures get all but peak memory's share.
//
// Before that, an experiment with many variants divides it equally among its comparisons with the
// base. The runs say how many those were, so a later comparison of any two gets the same share.
//
// Thresholds in this folder are of three kinds, and each says which it is. Some are derived. Some
// were *tuned*: chosen by resampling recordings of programs with planted changes. The rest are
// *rules of thumb*. After changing any, run the `verdicts` suite of bench/, which measures the
// rates of false alarms and of detection, and tests/cli/compare/, which has the special cases.
#pragma once

#include "compare/verdict.h"

struct compare_options {
    enum method method;
    double alpha;        // the chance of any false alarm
    bool is_interleaved; // even if the runs don't say so
    bool is_normalized;  // compare shares of the total
    bool skips_causes;   // which is much quicker; not among shares, where they give the net change
};

// Fills a zeroed verdict. Each side needs a run. The set's dictionary may gain stacks, and its
// runs may change places within their side. Of duets and plain rounds, it keeps one kind.
MUST_CHECK struct error *compare_runs(struct run_set *set, const struct compare_options *options,
                                      struct verdict *verdict);
