// Finds the settings in which two sides differ. Each side may have many runs.
#pragma once

#include "profile/system/system.h"
#include "stats/observations.h"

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
