// Holds runs against the rules. render/system/finding_text.h puts what is found into words.
#pragma once

#include "system/rules.h"
#include "system/settings.h"

// In less, the kernel's hundredths of a second are too coarse to go by.
#define MIN_JUDGED_SECONDS 0.5

// Of all the series that meet a rule, the one that does so most. It borrows from the runs.
struct finding {
    const struct rule *rule;
    struct str collector, name, instance, unit; // of that series, or of the first setting
    size_t others;                              // how many more met the rule
    double value; // what was tested: a mean, a total, or for TEST_OFTEN_ABOVE the peak
    // By test: the mean that `value` was divided by, or the seconds above the level, or the other
    // instances' mean, or the base side's mean.
    double reference;
    double seconds;                // that the run covers
    struct str values[SIDE_COUNT]; // of a setting
};

typedef VEC(struct finding) finding_list;

// These add findings, the gravest first. The runs need their history and settings.
void findings_of_run(const struct system *system, finding_list *findings);
void findings_between(const struct system *const sides[SIDE_COUNT],
                      const struct settings_survey *ended, finding_list *findings);

// The part of findings_between that needs no series.
void findings_of_settings(const struct settings_survey *ended, finding_list *findings);

// Whether two sides' values meet a comparing rule. A side's are worth `max_trials` at most.
bool rule_is_met_by_shift(const struct rule *rule, const double *const values[SIDE_COUNT],
                          const size_t counts[SIDE_COUNT], size_t max_trials,
                          struct finding *finding);

void findings_deinit(finding_list *findings);
