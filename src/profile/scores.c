#include "profile/scores.h"

// Stands for an empty word in a stored score.
#define NO_WORD "-"

void scores_deinit(struct scores *scores)
{
    VEC_EACH (score, &scores->list)
        VEC_FREE(&score->repeats);
    VEC_FREE(&scores->list);
    intern_deinit(&scores->names);
    arena_deinit(&scores->arena);
}

void scores_add(struct scores *scores, struct measure_kind kind, double value)
{
    if (!isfinite(value) || !kind.name.len)
        return;
    uint32_t id = intern_add(&scores->names, kind.name) - 1;
    if (id == scores->list.len) {
        kind.name = arena_copy(&scores->arena, kind.name);
        kind.unit = arena_copy(&scores->arena, str_take_word(&kind.unit));
        kind.function = arena_copy(&scores->arena, str_take_word(&kind.function));
        VEC_PUSH(&scores->list, {kind});
    }
    VEC_PUSH(&scores->list.items[id].repeats, value);
}

const struct score *scores_find(const struct scores *scores, struct str name)
{
    uint32_t id = intern_find(&scores->names, name);
    return id && id != NO_ID ? &scores->list.items[id - 1] : NULL;
}

double score_mean(const struct score *score)
{
    long double sum = 0;
    VEC_EACH (value, &score->repeats)
        sum += *value;
    return (double)(sum / score->repeats.len);
}

// As in "1250,1262 nanoseconds lower benchmark BM_parse".
void profile_set_scores(struct profile *profile, const struct scores *scores)
{
    VEC_EACH (score, &scores->list) {
        const struct measure_kind *kind = &score->kind;
        CLEANUP(buffer_deinit) struct buffer key = {0};
        CLEANUP(buffer_deinit) struct buffer text = {0};
        buffer_add_text(&key, META_MEASURE);
        buffer_add(&key, kind->name);
        VEC_EACH (value, &score->repeats)
            buffer_printf(&text, "%s%.17g", text.len ? "," : "", *value);
        buffer_printf(&text, " %s %s", *kind->unit.ptr ? kind->unit.ptr : NO_WORD,
                      kind->is_higher_better ? "higher" : "lower");
        if (kind->is_benchmark)
            buffer_printf(&text, " %s%s%s", kind->is_command ? "command" : "benchmark",
                          kind->function.len ? " " : "", kind->function.ptr);
        profile_set_text_metadata(profile, buffer_str(&key), buffer_str(&text));
    }
}

void profile_get_scores(const struct profile *profile, struct scores *scores)
{
    VEC_EACH (entry, &profile->metadata) {
        struct str key = profile_string(profile, entry->key);
        if (!str_starts_with(key, META_MEASURE) || entry->is_number)
            continue;
        struct str rest = profile_string(profile, entry->text), values = str_take_word(&rest);
        struct measure_kind kind = {str_skip(key, strlen(META_MEASURE)), str_take_word(&rest)};
        kind.unit.len = str_is(kind.unit, NO_WORD) ? 0 : kind.unit.len;
        kind.is_higher_better = str_is(str_take_word(&rest), "higher");
        struct str origin = str_take_word(&rest);
        kind.is_command = str_is(origin, "command");
        kind.is_benchmark = kind.is_command || str_is(origin, "benchmark");
        kind.function = str_take_word(&rest);
        for (double value; number_parse_float(str_take_until(&values, ','), &value);)
            scores_add(scores, kind, value);
    }
}

bool profile_has_scores(const struct profile *profile)
{
    VEC_EACH (entry, &profile->metadata)
        if (str_starts_with(profile_string(profile, entry->key), META_MEASURE))
            return true;
    return false;
}

double unit_in_nanoseconds(struct str unit)
{
    static const struct {
        const char *name;
        double size;
    } units[] = {{"ps", 1e-3}, {"ns", 1},     {UNIT_NANOSECONDS, 1}, {"us", 1e3},
                 {"µs", 1e3},  {"usec", 1e3}, {"ms", 1e6},           {"msec", 1e6},
                 {"s", 1e9},   {"sec", 1e9},  {"min", 6e10},         {"hr", 3.6e12}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (str_is(unit, units[i].name))
            return units[i].size;
    return 0;
}
