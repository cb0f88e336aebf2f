// Finds the settings in which two sides differ. Each side may have many runs.
#pragma once

#include "profile/system/system.h"
#include "stats/two_sample.h"
#include "system/rules.h"

// The text lives as long as the survey. A value is empty on a side that lacks the setting.
struct setting_difference {
    struct str collector, name;
    struct str values[SIDE_COUNT]; // in each side's first run that has it
};

struct surveyed_setting {
    uint32_t collector, name;
    uint32_t values[SIDE_COUNT];
    bool is_shared; // some run of each side has the same value
};

// All zeros is empty.
struct settings_survey {
    VEC(struct setting_difference) differences; // once it has ended
    struct intern_table texts, keys, sightings;
    VEC(struct surveyed_setting) settings;
    VEC(uint8_t) sides_by_text; // a bit for each side that has settings of this collector
};

// All base runs must come first.
void settings_survey_add(struct settings_survey *survey, enum side side,
                         const struct system *system);

// Lists the settings of which no value is on both sides, but for collectors that only one side
// ran, and for what the kernel moves by itself.
void settings_survey_end(struct settings_survey *survey);
void settings_survey_deinit(struct settings_survey *survey);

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

enum { CONDITION_COUNT = 2 };

// All zeros is empty.
struct conditions {
    struct settings_survey settings;
    VEC(double) means[CONDITION_COUNT][SIDE_COUNT]; // by run
};

// Adds to what a command needs of its runs.
void conditions_add_needs(struct system_needs *needs);

// All base runs must come first.
void conditions_add(struct conditions *conditions, enum side side, const struct system *system);

// Once all are added. The findings borrow from `conditions`.
void conditions_find(struct conditions *conditions, finding_list *findings);
void conditions_deinit(struct conditions *conditions);
