#include "system/conditions.h"

#include <math.h>

#include "system/summary.h"

// What a change of code can hardly explain. Each has a comparing rule.
static const struct measure_name watched[CONDITION_COUNT + 1] = {
    {"processes", "other-cpu"},
    {"cpu", "steal"},
};
static const char *const units[CONDITION_COUNT] = {UNIT_CORES, UNIT_PERCENT};

void conditions_add_needs(struct system_needs *needs)
{
    if (!(needs->parts & (SYSTEM_SERIES | SYSTEM_TIMELINE | SYSTEM_READINGS)))
        needs->only = watched;
    needs->parts |= SYSTEM_MACHINE | SYSTEM_TIMELINE;
}

void conditions_add(struct conditions *conditions, enum side side, const struct system *system)
{
    settings_survey_add(&conditions->settings, side, system);
    for (size_t i = 0; i < CONDITION_COUNT && system_seconds(system) >= MIN_JUDGED_SECONDS; i++) {
        uint32_t id = system_find_series(system, str_of(watched[i].collector),
                                         str_of(watched[i].name), STR(""));
        if (id != NO_ID && !isnan(series_mean_value(system, id)))
            VEC_PUSH(&conditions->means[i][side], series_mean_value(system, id));
    }
}

static void find_shift(const struct conditions *conditions, size_t i, const struct rule *rule,
                       finding_list *findings)
{
    if (rule->test != TEST_MOVED || strcmp(rule->collector, watched[i].collector) != 0 ||
        strcmp(rule->name, watched[i].name) != 0)
        return;
    __auto_type means = conditions->means[i];
    struct finding finding = {rule, str_of(rule->collector), str_of(rule->name), STR(""),
                              str_of(units[i])};
    if (rule_is_met_by_shift(rule, (const double *[]){means[0].items, means[1].items},
                             (size_t[]){means[0].len, means[1].len}, SIZE_MAX, &finding))
        VEC_PUSH(findings, finding);
}

void conditions_find(struct conditions *conditions, finding_list *findings)
{
    settings_survey_end(&conditions->settings);
    findings_of_settings(&conditions->settings, findings);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        for (const struct rule *rule = rules; rule->id; rule++)
            find_shift(conditions, i, rule, findings);
}

void conditions_deinit(struct conditions *conditions)
{
    settings_survey_deinit(&conditions->settings);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
            VEC_FREE(&conditions->means[i][side]);
}
