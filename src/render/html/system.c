#include "render/html/system.h"

#include "base/memory.h"
#include "compare/verdict.h"
#include "render/system/finding_text.h"
#include "render/system/write.h"
#include "system/series.h"

// Of a mean of joined ticks, the page shows three digits. The rest would only take room.
enum { THINNED_BITS = 11 };

// Writes one round: a run of each side.
struct system_writer {
    size_t side_count;
    const struct report_system *runs[SIDE_COUNT]; // NULL beyond `side_count`
    const struct system *systems[SIDE_COUNT];     // theirs
    struct report_data *data;
    struct json_writer *json;
    id_list order[SIDE_COUNT];       // each side's series, as their points are stored
    size_t point_counts[SIDE_COUNT]; // of those
};

// A side with fewer runs shows its last again, and one with none shows nothing.
static const struct report_system *run_of(const struct report_input *side, size_t round)
{
    static const struct report_system none;
    return side->systems.len ? &side->systems.items[MIN(round, side->systems.len - 1)] : &none;
}

static void system_writer_deinit(struct system_writer *writer)
{
    VEC_FREE(&writer->order[SIDE_BASE]);
    VEC_FREE(&writer->order[SIDE_NEW]);
}

static void put_series(struct system_writer *writer, size_t side, uint32_t id)
{
    struct json_writer *json = writer->json;
    if (id == NO_ID) {
        json_put_null(json, NULL);
        return;
    }
    const struct system *system = writer->systems[side];
    const struct track *track = &system->timeline.tracks.items[id];
    double mean = series_mean_value(system, id);
    json_begin_object(json, NULL);
    json_put_str(json, "unavailable", series_names_of(system, id).unavailable);
    json_put_float(json, "mean", mean);
    json_put_float(json, "low", isnan(mean) ? NAN : track->totals.low);
    json_put_float(json, "high", isnan(mean) ? NAN : track->totals.high);
    json_put_integer(json, "first", (int64_t)writer->point_counts[side]);
    json_put_integer(json, "count", (int64_t)track->points.len);
    json_end_object(json);
    VEC_PUSH(&writer->order[side], id);
    writer->point_counts[side] += track->points.len;
}

// `pairs` are all the instances of one measure.
static void put_measure(struct system_writer *writer, const struct series_pair *pairs, size_t count)
{
    static const char *const good_words[] = {"neither", "low", "high"};
    struct json_writer *json = writer->json;
    struct series_names names = series_pair_names(writer->systems, pairs);
    enum side first = pairs->ids[SIDE_BASE] == NO_ID ? SIDE_NEW : SIDE_BASE;
    json_begin_object(json, NULL);
    json_put_str(json, "collector", names.collector);
    json_put_str(json, "name", names.name);
    json_put_str(json, "unit", names.unit);
    json_put_str(json, "help", names.help);
    json_put_text(json, "good",
                  good_words[system_measure_of(writer->systems[first], pairs->ids[first])->good]);
    CLEANUP(buffer_deinit) struct buffer instance = {0};
    json_begin_array(json, "instances");
    for (const struct series_pair *pair = pairs; pair < pairs + count; pair++) {
        json_begin_object(json, NULL);
        instance.len = 0;
        series_pair_print_instance(&instance, writer->systems, pair);
        json_put_str(json, "name", buffer_str(&instance));
        json_begin_array(json, "series");
        for (size_t side = 0; side < writer->side_count; side++)
            put_series(writer, side, pair->ids[side]);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_measures(struct system_writer *writer)
{
    CLEANUP(series_pairs_deinit) series_pair_list pairs = {0};
    series_pairs_list(writer->systems, true, &pairs);
    json_begin_array(writer->json, "measures");
    for (size_t first = 0, end = 0; first < pairs.len; first = end) {
        while (end < pairs.len && pairs.items[end].group == pairs.items[first].group)
            end++;
        put_measure(writer, pairs.items + first, end - first);
    }
    json_end_array(writer->json);
}

static int64_t offset_ns(const struct report_system *run, int64_t time_ns)
{
    __int128_t offset = (__int128_t)time_ns - run->start_ns;
    return (int64_t)MIN(MAX(offset, 0), INT64_MAX);
}

static void put_slots(const struct report_system *run, struct report_data *data)
{
    CLEANUP(value_list_deinit) value_list starts = {0};
    CLEANUP(value_list_deinit) value_list ends = {0};
    VEC_EACH (slot, &run->system.timeline.slots) {
        int64_t end_ns = offset_ns(run, slot->time_ns);
        VEC_PUSH(&starts, {.integer = end_ns - MIN(MAX(slot->span_ns, 0), end_ns)});
        VEC_PUSH(&ends, {.integer = end_ns});
    }
    json_begin_object(&data->json, "slots");
    report_data_put_times(data, "startNs", &starts, 0);
    report_data_put_times(data, "endNs", &ends, 0);
    json_end_object(&data->json);
}

static union value shortened(double value)
{
    int exponent;
    double fraction = frexp(value, &exponent);
    return (union value){.floating =
                             ldexp(round(ldexp(fraction, THINNED_BITS)), exponent - THINNED_BITS)};
}

static void put_points(const struct timeline *timeline, const id_list *order,
                       struct report_data *data)
{
    CLEANUP(id_list_deinit) id_list slots = {0};
    CLEANUP(value_list_deinit) value_list means = {0};
    CLEANUP(value_list_deinit) value_list lows = {0};
    CLEANUP(value_list_deinit) value_list highs = {0};
    CLEANUP(value_list_deinit) value_list weights = {0};
    VEC_EACH (series, order) {
        VEC_EACH (point, &timeline->tracks.items[*series].points) {
            VEC_PUSH(&slots, point->slot);
            VEC_PUSH(&weights, {.floating = point->weight});
            if (timeline->ticks_per_slot == 1) {
                VEC_PUSH(&means, {.floating = point->value});
                continue;
            }
            VEC_PUSH(&means, shortened(point->value));
            VEC_PUSH(&lows, shortened(point->low));
            VEC_PUSH(&highs, shortened(point->high));
        }
    }
    json_begin_object(&data->json, "points");
    report_data_put_near_ids(data, "slot", &slots);
    report_data_put_values(data, "mean", &means, true);
    report_data_put_values(data, "low", &lows, true);
    report_data_put_values(data, "high", &highs, true);
    report_data_put_values(data, "weight", &weights, true);
    json_end_object(&data->json);
}

static void put_log(const struct report_system *run, struct json_writer *json)
{
    json_begin_array(json, "log");
    VEC_EACH (entry, &run->system.log) {
        json_begin_object(json, NULL);
        json_put_integer(json, "timeNs", offset_ns(run, entry->time_ns));
        json_put_str(json, "collector", system_text(&run->system, entry->collector));
        json_put_str(json, "text", system_text(&run->system, entry->text));
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_runs(const struct system_writer *writer)
{
    struct json_writer *json = writer->json;
    json_begin_array(json, "runs");
    for (size_t at = 0; at < writer->side_count; at++) {
        const struct report_system *run = writer->runs[at];
        const struct timeline *timeline = &run->system.timeline;
        json_begin_object(json, NULL);
        json_put_integer(json, "input", (int64_t)run->input);
        json_put_integer(json, "ticksPerSlot", (int64_t)MAX(timeline->ticks_per_slot, 1));
        put_slots(run, writer->data);
        put_points(timeline, &writer->order[at], writer->data);
        system_put_costs(&run->system, "costs", json);
        put_log(run, json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_round(const struct report_input *sides, size_t side_count, size_t round,
                      struct report_data *data)
{
    CLEANUP(system_writer_deinit)
    struct system_writer writer = {side_count, .data = data, .json = &data->json};
    for (size_t side = 0; side < side_count; side++) {
        writer.runs[side] = run_of(&sides[side], round);
        writer.systems[side] = &writer.runs[side]->system;
    }
    json_begin_object(writer.json, NULL);
    put_measures(&writer);
    put_runs(&writer);
    json_end_object(writer.json);
}

// `side` is "" for the only one, and for what lies between two.
static void put_finding(const struct finding *finding, const char *side, size_t round,
                        struct json_writer *json)
{
    CLEANUP(buffer_deinit) struct buffer evidence = {0};
    finding_print_evidence(&evidence, finding);
    json_begin_object(json, NULL);
    json_put_text(json, "rule", finding->rule->id);
    json_put_text(json, "severity", severity_words[finding->rule->severity]);
    json_put_text(json, "side", side);
    json_put_integer(json, "round", (int64_t)round);
    json_put_text(json, "headline", finding->rule->headline);
    json_put_str(json, "evidence", buffer_str(&evidence));
    AUTO_FREE char *advice = advice_text(&finding->rule->advice);
    json_put_text(json, "advice", advice);
    json_put_str(json, "collector", finding->collector);
    json_put_str(json, "name", finding->name);
    json_end_object(json);
}

// Ends the survey of settings.
static void put_differences(const struct report_input *sides, struct json_writer *json)
{
    CLEANUP(findings_deinit) finding_list findings = {0};
    struct conditions *conditions = sides->conditions;
    // Whole runs are closer to independent than the blocks of one run, so they are preferred.
    if (sides[SIDE_BASE].inputs.len > 1 && sides[SIDE_NEW].inputs.len > 1) {
        conditions_find(conditions, &findings);
    } else {
        const struct system *systems[] = {&run_of(&sides[SIDE_BASE], 0)->system,
                                          &run_of(&sides[SIDE_NEW], 0)->system};
        settings_survey_end(&conditions->settings);
        findings_between(systems, &conditions->settings, &findings);
    }
    VEC_EACH (finding, &findings)
        put_finding(finding, "", 0, json);
}

// Each rule is told of once, with the first run that meets it.
static void put_findings_of_side(const struct report_input *side, const char *word,
                                 struct json_writer *json)
{
    CLEANUP(findings_deinit) finding_list findings = {0};
    CLEANUP(intern_deinit) struct intern_table told = {0};
    for (size_t round = 0; round < side->systems.len; round++) {
        findings.len = 0;
        findings_of_run(&side->systems.items[round].system, &findings);
        VEC_EACH (finding, &findings)
            if (intern_find(&told, str_of(finding->rule->id)) == NO_ID)
                put_finding(finding, word, round, json);
        VEC_EACH (finding, &findings)
            intern_add(&told, str_of(finding->rule->id));
    }
}

static void put_findings(const struct report_input *sides, size_t side_count,
                         struct json_writer *json)
{
    bool is_comparison = side_count == SIDE_COUNT;
    json_begin_array(json, "findings");
    if (is_comparison)
        put_differences(sides, json);
    for (size_t side = 0; side < side_count; side++)
        put_findings_of_side(&sides[side], is_comparison ? side_words[side] : "", json);
    json_end_array(json);
}

static void put_setting(struct json_writer *json, struct str collector, struct str name,
                        const struct str *values, size_t count)
{
    json_begin_object(json, NULL);
    json_put_str(json, "collector", collector);
    json_put_str(json, "name", name);
    json_begin_array(json, "values");
    for (size_t i = 0; i < count; i++)
        json_put_str(json, NULL, values[i]);
    json_end_array(json);
    json_end_object(json);
}

// The thousands of sysctls and kernel options are of interest only where they differ.
static void put_settings(const struct report_input *sides, struct json_writer *json)
{
    json_begin_array(json, "differences");
    VEC_EACH (setting, &sides->conditions->settings.differences)
        put_setting(json, setting->collector, setting->name, setting->values, SIDE_COUNT);
    json_end_array(json);

    const struct system *system = &run_of(&sides[!sides->systems.len], 0)->system;
    json_begin_array(json, "machine");
    VEC_EACH (setting, &system->settings) {
        struct str collector = system_text(system, setting->collector);
        struct str value = system_text(system, setting->value);
        if (str_is(collector, COLLECTOR_MACHINE))
            put_setting(json, collector, system_text(system, setting->name), &value, 1);
    }
    json_end_array(json);
}

void report_system_put(const struct report_input *sides, size_t side_count,
                       struct report_data *data)
{
    struct json_writer *json = &data->json;
    size_t round_count = MAX(sides->systems.len, sides[side_count - 1].systems.len);
    if (!round_count) {
        json_put_null(json, "system");
        return;
    }
    json_begin_object(json, "system");
    json_begin_array(json, "rounds");
    for (size_t round = 0; round < round_count; round++)
        put_round(sides, side_count, round, data);
    json_end_array(json);
    put_findings(sides, side_count, json);
    put_settings(sides, json);
    json_end_object(json);
}
