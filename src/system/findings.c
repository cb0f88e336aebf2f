#include "system/findings.h"

#include <fnmatch.h>
#include <math.h>

#include "base/memory.h"
#include "base/number.h"
#include "system/series.h"

// Neighbouring readings are correlated, so a run's noise is judged by the method of batch means:
// from the means of a few long blocks of time. Even those drift together, so a whole run counts as
// two independent observations. The numbers are cautious rules of thumb, and are not derived.
// tests/cli/commands/test_system_findings.py has the shifts that must be found.
enum { BLOCKS = 8, INDEPENDENT_PER_RUN = 2, MIN_VALUES = 3 };

// The level of each series' test. The comparing rules test 14 series, and more for each disk and
// RDMA device. By Bonferroni's inequality, 25 such tests have at most a 5% chance of a false
// finding.
#define SHIFT_ALPHA 0.002

static bool matches_any(const char *patterns, struct str name)
{
    for (struct str rest = str_of(patterns); rest.len;) {
        struct str word = str_take_word(&rest);
        AUTO_FREE char *pattern = memory_printf("%.*s", STR_ARGS(word));
        if (!fnmatch(pattern, name.ptr, 0))
            return true;
    }
    return false;
}

static void list_watched(const struct rule *rule, const struct system *system, id_list *watched)
{
    AUTO_FREE bool *is_named = NEW(bool, system->measures.len);
    for (size_t id = 0; id < system->measures.len; id++) {
        const struct measure *measure = &system->measures.items[id];
        is_named[id] = str_is(system_text(system, measure->collector), rule->collector) &&
                       matches_any(rule->name, system_text(system, measure->name));
    }
    for (uint32_t id = 0; id < system->series.len; id++) {
        const struct series *series = &system->series.items[id];
        if (is_named[series->measure] && rule->of_instances == (series->instance != 0) &&
            !isnan(series_mean_value(system, id)))
            VEC_PUSH(watched, id);
    }
}

static struct finding finding_of_series(const struct rule *rule, const struct system *system,
                                        uint32_t series)
{
    struct series_names names = series_names_of(system, series);
    return (struct finding){rule,           names.collector, names.name,
                            names.instance, names.unit,      .seconds = system_seconds(system)};
}

static bool is_long_enough(const struct rule *rule, const struct system *system)
{
    return rule->test == TEST_HAPPENED ||
           system_seconds(system) >= fmax(rule->min_seconds * 0.95, MIN_JUDGED_SECONDS);
}

// Whether `seconds` is a notable part of a run that lasted `of`. As a rule of thumb that is a
// twentieth of it. It must be more than one tick of a second, unless that is most of the run, and
// half a minute always counts.
static bool is_good_part(double seconds, double of)
{
    return seconds >= fmin(fmax(of / 20, fmin(1.5, 0.6 * of)), 30);
}

static double divisor_of(const struct rule *rule, const struct system *system, struct str instance)
{
    if (!rule->over_name)
        return 1;
    uint32_t id =
        system_find_series(system, str_of(rule->over_collector), str_of(rule->over_name), instance);
    double mean = id == NO_ID ? NAN : series_mean_value(system, id);
    return mean > 0 ? mean : NAN;
}

// Returns how strongly the series meets the rule, or NaN if it doesn't.
static double test_series(const struct system *system, uint32_t series, struct finding *finding)
{
    const struct rule *rule = finding->rule;
    struct totals totals = system->timeline.tracks.items[series].totals;
    if (rule->test == TEST_HAPPENED) {
        finding->value = totals.sum;
        return totals.sum >= rule->level ? totals.sum : NAN;
    }
    if (rule->test == TEST_OFTEN_ABOVE) {
        finding->value = totals.high;
        finding->reference = series_seconds_above(system, series, rule->level);
        return is_good_part(finding->reference, finding->seconds) ? finding->reference : NAN;
    }
    finding->value = series_mean_value(system, series);
    finding->reference = divisor_of(rule, system, finding->instance);
    double share = finding->value / finding->reference;
    double excess = rule->test == TEST_MEAN_BELOW ? rule->level - share : share - rule->level;
    bool counts = finding->value >= rule->floor && totals.sum >= rule->min_total;
    return counts && excess >= 0 ? excess : NAN;
}

struct strongest {
    struct finding finding;
    double strength;
    size_t count;
};

static void strongest_offer(struct strongest *strongest, struct finding finding, double strength)
{
    if (isnan(strength) || (strongest->count++ && strength <= strongest->strength))
        return;
    strongest->finding = finding;
    strongest->strength = strength;
}

static void strongest_add_to(struct strongest *strongest, finding_list *findings)
{
    strongest->finding.others = strongest->count - 1;
    if (strongest->count)
        VEC_PUSH(findings, strongest->finding);
}

static bool stands_out(const struct system *system, const id_list *watched,
                       struct strongest *strongest)
{
    if (strongest->count != 1 || watched->len < 2)
        return false;
    struct finding *finding = &strongest->finding;
    double sum = 0;
    VEC_EACH (id, watched)
        sum += series_mean_value(system, *id);
    finding->reference = (sum - finding->value) / (double)(watched->len - 1);
    return finding->reference <= finding->value / 3;
}

static void apply_to_series(const struct rule *rule, const struct system *system,
                            finding_list *findings)
{
    CLEANUP(id_list_deinit) id_list watched = {0};
    list_watched(rule, system, &watched);
    struct strongest strongest = {0};
    VEC_EACH (id, &watched) {
        struct finding finding = finding_of_series(rule, system, *id);
        double strength = test_series(system, *id, &finding);
        strongest_offer(&strongest, finding, strength);
    }
    if (rule->test != TEST_STANDS_OUT || stands_out(system, &watched, &strongest))
        strongest_add_to(&strongest, findings);
}

static void apply_to_settings(const struct rule *rule, const struct system *system,
                              finding_list *findings)
{
    VEC_EACH (setting, &system->settings) {
        struct finding finding = {rule,
                                  system_text(system, setting->collector),
                                  system_text(system, setting->name),
                                  STR(""),
                                  STR(""),
                                  .values = {system_text(system, setting->value)}};
        if (str_is(finding.collector, rule->collector) && str_is(finding.name, rule->name) &&
            str_is(finding.values[0], rule->value)) {
            VEC_PUSH(findings, finding);
            return;
        }
    }
}

static int compare_findings(const void *first, const void *second)
{
    const struct finding *a = first, *b = second;
    return COMPARE(a->rule->severity, b->rule->severity) ?: COMPARE(a->rule, b->rule);
}

static void sort_from(finding_list *findings, size_t first)
{
    if (findings->len > first)
        qsort(findings->items + first, findings->len - first, sizeof *findings->items,
              compare_findings);
}

void findings_of_run(const struct system *system, finding_list *findings)
{
    size_t first = findings->len;
    for (const struct rule *rule = rules; rule->id; rule++) {
        if (rule->test == TEST_SETTING_IS)
            apply_to_settings(rule, system, findings);
        else if (!rule_compares(rule) && is_long_enough(rule, system))
            apply_to_series(rule, system, findings);
    }
    sort_from(findings, first);
}

static bool is_large_shift(const struct rule *rule, double before, double after)
{
    double rise = after - before;
    double shift = rule->test == TEST_MOVED ? fabs(rise) : rule->test == TEST_ROSE ? rise : -rise;
    double baseline = rule->test == TEST_MOVED ? fmin(before, after) : before;
    return shift >= rule->floor && shift >= rule->level * baseline;
}

// Whether two sides' values meet a comparing rule. Gives their means in `finding`.
static bool rule_is_met_by_shift(const struct rule *rule, const double *const values[SIDE_COUNT],
                                 const size_t counts[SIDE_COUNT], size_t max_independent,
                                 struct finding *finding)
{
    if (MIN(counts[SIDE_BASE], counts[SIDE_NEW]) < MIN_VALUES)
        return false;
    struct estimate shift = welch_test(values, counts, max_independent);
    finding->reference = shift.before;
    finding->value = shift.after;
    return is_large_shift(rule, shift.before, shift.after) && shift.p <= SHIFT_ALPHA;
}

// A run, cut into equal lengths of time.
struct blocks {
    const struct system *system;
    size_t starts[BLOCKS + 1]; // slots
};

// A slot belongs to the block that its middle is in.
static struct blocks blocks_of(const struct system *system)
{
    struct blocks blocks = {system};
    double at = 0, length = system_seconds(system) / BLOCKS;
    VEC_EACH (slot, &system->timeline.slots) {
        double span = (double)slot->span_ns / 1e9;
        for (size_t i = 1; i <= BLOCKS; i++)
            blocks.starts[i] += i == BLOCKS || at + span / 2 < (double)i * length;
        at += span;
    }
    return blocks;
}

// Returns how many `means` it gave: one for each block that isn't mostly a gap.
static size_t take_means(const struct blocks *blocks, uint32_t series, double *means)
{
    size_t count = 0;
    for (size_t i = 0; i < BLOCKS; i++) {
        double seconds;
        means[count] = series_mean_between(blocks->system, series, blocks->starts[i],
                                           blocks->starts[i + 1], &seconds);
        count += seconds >= system_seconds(blocks->system) / BLOCKS / 2;
    }
    return count;
}

static void apply_to_pairs(const struct rule *rule, const struct blocks sides[SIDE_COUNT],
                           finding_list *findings)
{
    const struct system *base = sides[SIDE_BASE].system, *new = sides[SIDE_NEW].system;
    CLEANUP(id_list_deinit) id_list watched = {0};
    list_watched(rule, base, &watched);
    struct strongest strongest = {0};
    VEC_EACH (id, &watched) {
        struct finding finding = finding_of_series(rule, base, *id);
        uint32_t other = system_find_series(new, finding.collector, finding.name, finding.instance);
        double before = series_mean_value(base, *id);
        double after = other == NO_ID ? NAN : series_mean_value(new, other);
        if (!is_large_shift(rule, before, after))
            continue;
        double means[SIDE_COUNT][BLOCKS];
        size_t counts[] = {take_means(&sides[SIDE_BASE], *id, means[SIDE_BASE]),
                           take_means(&sides[SIDE_NEW], other, means[SIDE_NEW])};
        if (!rule_is_met_by_shift(rule, (const double *[]){means[0], means[1]}, counts,
                                  INDEPENDENT_PER_RUN, &finding))
            continue;
        finding.reference = before;
        finding.value = after;
        strongest_offer(&strongest, finding, fabs(after - before));
    }
    strongest_add_to(&strongest, findings);
}

// The part of findings_between that needs no series.
static void findings_of_settings(const struct settings_survey *ended, finding_list *findings)
{
    for (const struct rule *rule = rules; rule->id; rule++) {
        if (rule->test != TEST_SETTINGS_DIFFER)
            continue;
        struct strongest strongest = {0};
        VEC_EACH (setting, &ended->differences) {
            struct finding finding = {
                rule,          setting->collector,
                setting->name, STR(""),
                STR(""),       .values = {setting->values[0], setting->values[1]}};
            if (str_is(setting->collector, rule->collector))
                strongest_offer(&strongest, finding, 0);
        }
        strongest_add_to(&strongest, findings);
    }
}

void findings_between(const struct system *const sides[SIDE_COUNT],
                      const struct settings_survey *ended, finding_list *findings)
{
    size_t first = findings->len;
    findings_of_settings(ended, findings);
    const struct blocks blocks[] = {blocks_of(sides[SIDE_BASE]), blocks_of(sides[SIDE_NEW])};
    for (const struct rule *rule = rules; rule->id; rule++)
        if (rule_compares(rule) && rule->test != TEST_SETTINGS_DIFFER &&
            is_long_enough(rule, sides[SIDE_BASE]) && is_long_enough(rule, sides[SIDE_NEW]))
            apply_to_pairs(rule, blocks, findings);
    sort_from(findings, first);
}

void findings_deinit(finding_list *findings)
{
    VEC_FREE(findings);
}

// Settings that differ between the sides.

enum { BOTH_SIDES = 1 << SIDE_BASE | 1 << SIDE_NEW };

// The kernel reserves a little more or less memory at each boot, and sizes many limits by what is
// left. 2% is a generous guess at that variation, and far less than anyone adds or removes.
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

// The conditions under which two sets of runs were recorded.

// The measures that a change of code can hardly explain. Each has a comparing rule.
static const struct measure_name condition_measures[CONDITION_COUNT + 1] = {
    {"processes", "other-cpu"},
    {"cpu", "steal"},
};
static const char *const condition_units[CONDITION_COUNT] = {UNIT_CORES, UNIT_PERCENT};

void conditions_add_needs(struct system_needs *needs)
{
    if (!(needs->parts & (SYSTEM_SERIES | SYSTEM_TIMELINE | SYSTEM_READINGS)))
        needs->only = condition_measures;
    needs->parts |= SYSTEM_MACHINE | SYSTEM_TIMELINE;
}

void conditions_add(struct conditions *conditions, enum side side, const struct system *system)
{
    settings_survey_add(&conditions->settings, side, system);
    for (size_t i = 0; i < CONDITION_COUNT && system_seconds(system) >= MIN_JUDGED_SECONDS; i++) {
        uint32_t id = system_find_series(system, str_of(condition_measures[i].collector),
                                         str_of(condition_measures[i].name), STR(""));
        if (id != NO_ID && !isnan(series_mean_value(system, id)))
            VEC_PUSH(&conditions->means[i][side], series_mean_value(system, id));
    }
}

static void find_shift(const struct conditions *conditions, size_t i, const struct rule *rule,
                       finding_list *findings)
{
    if (rule->test != TEST_MOVED || strcmp(rule->collector, condition_measures[i].collector) != 0 ||
        strcmp(rule->name, condition_measures[i].name) != 0)
        return;
    __auto_type means = conditions->means[i];
    struct finding finding = {rule, str_of(rule->collector), str_of(rule->name), STR(""),
                              str_of(condition_units[i])};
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
