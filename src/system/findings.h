// Finds what is worth telling about the machine on which runs were recorded.
//
// A *finding* is a rule (rules.h) that a run's system metrics meet, together with the evidence:
// "the CPUs were saturated", or "a disk answered more slowly than on the base side". There are
// three entry points. findings_of_run judges one run. findings_between compares two runs in detail.
// `struct conditions` compares two whole sets of runs, by their settings and a few means, to warn
// that a verdict may be due to the machine. render/system/finding_text.h puts findings into words.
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

// Finds the settings in which two sides differ. Each side may have many runs. All zeros is empty.
struct settings_survey {
    VEC(struct setting_difference) differences; // once it has ended
    struct intern_table texts, keys, sightings;
    VEC(struct surveyed_setting) settings;
    VEC(uint8_t) sides_by_text; // a bit for each side that has settings of this collector
};

// All base runs must come first.
void settings_survey_add(struct settings_survey *survey, enum side side,
                         const struct system *system);

// Fills `differences` with the settings that have no value in common between the sides. It leaves
// out collectors that only one side ran, and numbers that the kernel adjusts by itself.
void settings_survey_end(struct settings_survey *survey);
void settings_survey_deinit(struct settings_survey *survey);

// A shorter run is not judged. The kernel counts CPU time in hundredths of a second, so over half a
// second a share is already uncertain by 2%.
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

// These add findings, the gravest first. The runs need their timeline and settings.
void findings_of_run(const struct system *system, finding_list *findings);
void findings_between(const struct system *const sides[SIDE_COUNT],
                      const struct settings_survey *ended, finding_list *findings);

void findings_deinit(finding_list *findings);

enum { CONDITION_COUNT = 2 };

// Tells whether two sets of runs were recorded on different machines, with other settings, or
// beside other work. It keeps very little of each run. All zeros is empty.
struct conditions {
    struct settings_survey settings;
    VEC(double) means[CONDITION_COUNT][SIDE_COUNT]; // by run
};

// Adds to what a command needs of its runs.
void conditions_add_needs(struct system_needs *needs);

// All base runs must come first.
void conditions_add(struct conditions *conditions, enum side side, const struct system *system);

// Call this once all runs are added. The findings borrow from `conditions`.
void conditions_find(struct conditions *conditions, finding_list *findings);
void conditions_deinit(struct conditions *conditions);
