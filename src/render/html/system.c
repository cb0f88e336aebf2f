#include "render/html/system.h"

#include "base/memory.h"
#include "compare/verdict.h"
#include "render/system/finding_text.h"
#include "render/system/write.h"
#include "system/series.h"

// Of a mean of joined ticks, the page shows three digits. The rest would only take room.
enum { THINNED_BITS = 11 };

struct system_writer {
    const struct report_input *sides;
    size_t side_count;
    const struct system *systems[SIDE_COUNT]; // NULL beyond `side_count`
    struct report_data *data;
    struct json_writer *json;
    id_list order[SIDE_COUNT];       // each side's series, as their points are stored
    size_t point_counts[SIDE_COUNT]; // of those
};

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
    json_begin_array(json, "instances");
    for (const struct series_pair *pair = pairs; pair < pairs + count; pair++) {
        json_begin_object(json, NULL);
        json_put_str(json, "name", series_pair_names(writer->systems, pair).instance);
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

static int64_t offset_ns(const struct report_input *side, int64_t time_ns)
{
    __int128_t offset = (__int128_t)time_ns - side->system_start_ns;
    return (int64_t)MIN(MAX(offset, 0), INT64_MAX);
}

static void put_slots(const struct report_input *side, struct report_data *data)
{
    CLEANUP(value_list_deinit) value_list starts = {0};
    CLEANUP(value_list_deinit) value_list ends = {0};
    VEC_EACH (slot, &side->system.timeline.slots) {
        int64_t end_ns = offset_ns(side, slot->time_ns);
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
    VEC_EACH (series, order) {
        VEC_EACH (point, &timeline->tracks.items[*series].points) {
            VEC_PUSH(&slots, point->slot);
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
    json_end_object(&data->json);
}

static void put_log(const struct report_input *side, struct json_writer *json)
{
    json_begin_array(json, "log");
    VEC_EACH (entry, &side->system.log) {
        json_begin_object(json, NULL);
        json_put_integer(json, "timeNs", offset_ns(side, entry->time_ns));
        json_put_str(json, "collector", system_text(&side->system, entry->collector));
        json_put_str(json, "text", system_text(&side->system, entry->text));
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_runs(const struct system_writer *writer)
{
    struct json_writer *json = writer->json;
    json_begin_array(json, "runs");
    for (size_t at = 0; at < writer->side_count; at++) {
        const struct report_input *side = &writer->sides[at];
        const struct timeline *timeline = &side->system.timeline;
        json_begin_object(json, NULL);
        json_put_integer(json, "input", (int64_t)side->system_input);
        json_put_integer(json, "ticksPerSlot", (int64_t)MAX(timeline->ticks_per_slot, 1));
        put_slots(side, writer->data);
        put_points(timeline, &writer->order[at], writer->data);
        system_put_costs(&side->system, "costs", json);
        put_log(side, json);
        json_end_object(json);
    }
    json_end_array(json);
}

// Empties the list. `side` is NULL for the only run, and for what lies between two.
static void put_findings_of(finding_list *findings, const char *side, struct json_writer *json)
{
    CLEANUP(buffer_deinit) struct buffer evidence = {0};
    VEC_EACH (finding, findings) {
        evidence.len = 0;
        finding_print_evidence(&evidence, finding);
        json_begin_object(json, NULL);
        json_put_text(json, "rule", finding->rule->id);
        json_put_text(json, "severity", severity_words[finding->rule->severity]);
        json_put_text(json, "side", side ? side : "");
        json_put_text(json, "headline", finding->rule->headline);
        json_put_str(json, "evidence", buffer_str(&evidence));
        AUTO_FREE char *advice = advice_text(&finding->rule->advice);
        json_put_text(json, "advice", advice);
        json_put_str(json, "collector", finding->collector);
        json_put_str(json, "name", finding->name);
        json_end_object(json);
    }
    findings->len = 0;
}

// Ends the survey of settings.
static void find_differences(const struct system_writer *writer, finding_list *findings)
{
    struct conditions *conditions = writer->sides->conditions;
    // Whole runs are closer to independent than the blocks of one run, so they are preferred.
    if (writer->sides[SIDE_BASE].inputs.len > 1 && writer->sides[SIDE_NEW].inputs.len > 1) {
        conditions_find(conditions, findings);
        return;
    }
    settings_survey_end(&conditions->settings);
    findings_between(writer->systems, &conditions->settings, findings);
}

static void put_findings(const struct system_writer *writer)
{
    CLEANUP(findings_deinit) finding_list findings = {0};
    bool is_comparison = writer->side_count == SIDE_COUNT;
    json_begin_array(writer->json, "findings");
    if (is_comparison)
        find_differences(writer, &findings);
    put_findings_of(&findings, NULL, writer->json);
    for (size_t side = 0; side < writer->side_count; side++) {
        findings_of_run(writer->systems[side], &findings);
        put_findings_of(&findings, is_comparison ? side_words[side] : NULL, writer->json);
    }
    json_end_array(writer->json);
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
static void put_settings(const struct system_writer *writer, const struct settings_survey *survey)
{
    struct json_writer *json = writer->json;
    json_begin_array(json, "differences");
    VEC_EACH (setting, &survey->differences)
        put_setting(json, setting->collector, setting->name, setting->values, SIDE_COUNT);
    json_end_array(json);

    const struct system *system = writer->systems[!writer->systems[SIDE_BASE]->was_recorded];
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
    CLEANUP(system_writer_deinit)
    struct system_writer writer = {sides, side_count, .data = data, .json = &data->json};
    bool has_any = false;
    for (size_t side = 0; side < side_count; side++) {
        writer.systems[side] = &sides[side].system;
        has_any |= sides[side].system.was_recorded;
    }
    if (!has_any) {
        json_put_null(writer.json, "system");
        return;
    }
    json_begin_object(writer.json, "system");
    put_measures(&writer);
    put_runs(&writer);
    put_findings(&writer);
    put_settings(&writer, &sides->conditions->settings);
    json_end_object(writer.json);
}
