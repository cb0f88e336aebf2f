#include "system/settings.h"

#include <math.h>

#include "base/number.h"

enum { BOTH_SIDES = 1 << SIDE_BASE | 1 << SIDE_NEW };

// The kernel reserves a little more or less memory at each boot, and sizes much by what is left.
#define WITH_MEMORY 0.02

// By how much of its value a number may move without anyone having changed it.
static const struct {
    const char *name;
    double share;
} drifts[] = {
    {"memory", WITH_MEMORY},
    {"fs.epoll.max_user_watches", WITH_MEMORY},
    {"fs.file-max", WITH_MEMORY},
    {"fs.inotify.max_user_watches", WITH_MEMORY},
    {"kernel.threads-max", WITH_MEMORY},
    {"net.ipv4.tcp_mem", WITH_MEMORY},
    {"net.ipv4.udp_mem", WITH_MEMORY},
    {"vm.admin_reserve_kbytes", WITH_MEMORY},
    {"vm.min_free_kbytes", WITH_MEMORY},
    {"vm.user_reserve_kbytes", WITH_MEMORY},
    {"kernel.perf_event_max_sample_rate", 1},
};

static bool are_numbers_within(struct str before, struct str after, double share)
{
    while (before.len || after.len) {
        double a, b;
        if (!number_parse_float(str_take_word(&before), &a) ||
            !number_parse_float(str_take_word(&after), &b) || fabs(b - a) > share * fmax(a, b))
            return false;
    }
    return true;
}

static bool has_only_drifted(const struct setting_difference *difference)
{
    for (size_t i = 0; i < COUNT_OF(drifts); i++)
        if (str_is(difference->name, drifts[i].name))
            return are_numbers_within(difference->values[SIDE_BASE], difference->values[SIDE_NEW],
                                      drifts[i].share);
    return false;
}

void settings_survey_add(struct settings_survey *survey, enum side side,
                         const struct system *system)
{
    struct intern_table *texts = &survey->texts;
    VEC_EACH (setting, &system->settings) {
        uint32_t key[] = {intern_add(texts, system_text(system, setting->collector)),
                          intern_add(texts, system_text(system, setting->name)),
                          intern_add(texts, system_text(system, setting->value))};
        uint32_t place = intern_add_array(&survey->keys, key, 2, sizeof *key) - 1;
        if (place == survey->settings.len)
            VEC_PUSH(&survey->settings, {key[0], key[1]});
        struct surveyed_setting *surveyed = &survey->settings.items[place];
        if (!surveyed->values[side])
            surveyed->values[side] = key[2];

        struct str sighting = {(const char *)key, sizeof key};
        if (side == SIDE_BASE)
            intern_add(&survey->sightings, sighting);
        else if (!surveyed->is_shared)
            surveyed->is_shared = intern_find(&survey->sightings, sighting) != NO_ID;
        VEC_RESIZE(&survey->sides_by_text, intern_count(texts), 0);
        survey->sides_by_text.items[key[0]] |= (uint8_t)(1U << side);
    }
}

void settings_survey_end(struct settings_survey *survey)
{
    const struct intern_table *texts = &survey->texts;
    VEC_EACH (setting, &survey->settings) {
        struct setting_difference difference = {
            intern_get(texts, setting->collector),
            intern_get(texts, setting->name),
            {intern_get(texts, setting->values[SIDE_BASE]),
             intern_get(texts, setting->values[SIDE_NEW])},
        };
        if (!setting->is_shared && setting->values[SIDE_BASE] != setting->values[SIDE_NEW] &&
            survey->sides_by_text.items[setting->collector] == BOTH_SIDES &&
            !has_only_drifted(&difference))
            VEC_PUSH(&survey->differences, difference);
    }
}

void settings_survey_deinit(struct settings_survey *survey)
{
    VEC_FREE(&survey->differences);
    intern_deinit(&survey->texts);
    intern_deinit(&survey->keys);
    intern_deinit(&survey->sightings);
    VEC_FREE(&survey->settings);
    VEC_FREE(&survey->sides_by_text);
}
