// System metrics for programs: JSON and CSV.
#include "base/memory.h"
#include "compare/verdict.h"
#include "render/system/finding_text.h"
#include "render/system/write.h"
#include "system/series.h"
#include "text/csv.h"
#include "text/utf8.h"
#include "json/writer.h"

static void put_findings(struct json_writer *json, const finding_list *findings)
{
    CLEANUP(buffer_deinit) struct buffer message = {0};
    json_begin_array(json, "findings");
    VEC_EACH (finding, findings) {
        message.len = 0;
        finding_print_message(&message, finding);
        json_begin_object(json, NULL);
        json_put_text(json, "rule", finding->rule->id);
        json_put_text(json, "severity", severity_words[finding->rule->severity]);
        json_put_str(json, "message", buffer_str(&message));
        AUTO_FREE char *advice = advice_text(&finding->rule->advice);
        json_put_text(json, "advice", advice);
        json_put_str(json, "collector", finding->collector);
        json_put_str(json, "name", finding->name);
        json_put_str(json, "instance", finding->instance);
        json_end_object(json);
    }
    json_end_array(json);
}

// Most values repeat the one before, and copying is far cheaper than printing.
static void put_values(struct json_writer *json, const double *values, size_t count)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    json_begin_array(json, "values");
    for (size_t i = 0; i < count; i++) {
        if (!i || values[i] != values[i - 1]) {
            text.len = 0;
            json_put_float(&(struct json_writer){&text}, NULL, values[i]);
        }
        json_put_literal(json, NULL, buffer_c_str(&text));
    }
    json_end_array(json);
}

static void put_series(struct json_writer *json, const struct system *system, uint32_t id,
                       double *values)
{
    static const char *const kinds[] = {"gauge", "counter", "ratio"};
    static const char *const directions[] = {"neither", "low", "high"};
    struct series_names names = series_names_of(system, id);
    struct series_summary summary = series_summarize(system, id);
    json_begin_object(json, NULL);
    json_put_str(json, "collector", names.collector);
    json_put_str(json, "name", names.name);
    json_put_str(json, "instance", names.instance);
    json_put_str(json, "unit", names.unit);
    json_put_text(json, "kind", kinds[system_measure_of(system, id)->kind]);
    json_put_text(json, "good", directions[system_measure_of(system, id)->good]);
    json_put_str(json, "help", names.help);
    if (names.unavailable.len)
        json_put_str(json, "unavailable", names.unavailable);
    json_put_float(json, "mean", summary.mean);
    json_put_float(json, "min", summary.low);
    json_put_float(json, "p50", summary.p50);
    json_put_float(json, "p90", summary.p90);
    json_put_float(json, "p99", summary.p99);
    json_put_float(json, "max", summary.high);
    series_values(system, id, values);
    put_values(json, values, system->timeline.slots.len);
    json_end_object(json);
}

void system_put_costs(const struct system *system, const char *key, struct json_writer *json)
{
    cost_list costs = {0};
    system_list_costs(system, &costs);
    json_begin_array(json, key);
    VEC_EACH (cost, &costs) {
        json_begin_object(json, NULL);
        json_put_str(json, "collector", cost->collector);
        json_put_text(json, "phase", cost->phase);
        json_put_integer(json, "calls", cost->calls);
        json_put_integer(json, "failures", cost->failures);
        json_put_integer(json, "total_ns", cost->total_ns);
        json_put_integer(json, "max_ns", cost->max_ns);
        json_end_object(json);
    }
    json_end_array(json);
    VEC_FREE(&costs);
}

static void put_settings_and_log(struct json_writer *json, const struct profile *profile)
{
    const struct system *system = &profile->system;
    json_begin_array(json, "settings");
    VEC_EACH (setting, &system->settings) {
        json_begin_object(json, NULL);
        json_put_str(json, "collector", system_text(system, setting->collector));
        json_put_str(json, "name", system_text(system, setting->name));
        json_put_str(json, "value", system_text(system, setting->value));
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "log");
    VEC_EACH (entry, &system->log) {
        json_begin_object(json, NULL);
        json_put_integer(json, "time_ns", profile_offset_ns(profile, entry->time_ns));
        json_put_str(json, "collector", system_text(system, entry->collector));
        json_put_str(json, "message", system_text(system, entry->text));
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_run(struct json_writer *json, const char *key, const struct system_listing *listing,
                    enum side side, struct output *output)
{
    const struct profile *profile = listing->runs[side];
    const struct system *system = &profile->system;
    json_begin_object(json, key);
    json_put_integer(json, "interval_ns", system->interval_ns);
    json_put_integer(json, "ticks_per_time", (int64_t)MAX(system->timeline.ticks_per_slot, 1U));
    json_begin_array(json, "times_ns");
    VEC_EACH (slot, &system->timeline.slots)
        json_put_integer(json, NULL, profile_offset_ns(profile, slot->time_ns));
    json_end_array(json);

    AUTO_FREE double *values = NEW(double, system->timeline.slots.len);
    json_begin_array(json, "series");
    VEC_EACH (pair, &listing->pairs) {
        if (pair->ids[side] != NO_ID)
            put_series(json, system, pair->ids[side], values);
        output_drain(output);
    }
    json_end_array(json);
    put_findings(json, &listing->findings[side]);
    system_put_costs(system, "recorder", json);
    put_settings_and_log(json, profile);
    json_end_object(json);
}

void system_write_json(const struct system_listing *listing, struct output *output)
{
    struct json_writer json = {&output->buffer};
    if (system_listing_sides(listing) == 1) {
        put_run(&json, NULL, listing, SIDE_BASE, output);
        return;
    }
    json_begin_object(&json, NULL);
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        put_run(&json, side_words[side], listing, side, output);
    put_findings(&json, &listing->shifts);
    json_begin_array(&json, "differing_settings");
    VEC_EACH (setting, &listing->settings.differences) {
        json_begin_object(&json, NULL);
        json_put_str(&json, "collector", setting->collector);
        json_put_str(&json, "name", setting->name);
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
            if (setting->values[side].len)
                json_put_str(&json, side_words[side], setting->values[side]);
            else
                json_put_null(&json, side_words[side]);
        }
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

// The kernel may cut a process's name in the middle of a character.
static void add_csv_field(struct buffer *row, struct str text)
{
    CLEANUP(buffer_deinit) struct buffer valid = {0};
    while (text.len)
        utf8_add(&valid, utf8_take(&text));
    csv_add_text(row, buffer_str(&valid));
    buffer_add_char(row, ',');
}

static void write_csv_rows(const struct profile *profile, uint32_t id, const char *side_word,
                           struct output *output)
{
    const struct system *system = &profile->system;
    struct series_names names = series_names_of(system, id);
    const struct str fields[] = {names.collector, names.name, names.instance, names.unit};
    CLEANUP(buffer_deinit) struct buffer middle = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        add_csv_field(&middle, fields[i]);
    AUTO_FREE double *values = NEW(double, system->timeline.slots.len);
    series_values(system, id, values);
    struct buffer *out = &output->buffer;
    for (size_t slot = 0; slot < system->timeline.slots.len; slot++) {
        if (!isfinite(values[slot]))
            continue;
        if (side_word)
            buffer_printf(out, "%s,", side_word);
        int64_t time_ns = profile_offset_ns(profile, system->timeline.slots.items[slot].time_ns);
        value_print(out, (union value){.integer = time_ns}, false);
        buffer_add_char(out, ',');
        buffer_add(out, buffer_str(&middle));
        value_print(out, (union value){.floating = values[slot]}, true);
        buffer_add_char(out, '\n');
        output_drain(output);
    }
}

void system_write_csv(const struct system_listing *listing, struct output *output)
{
    size_t sides = system_listing_sides(listing);
    buffer_printf(&output->buffer, "%stime_ns,collector,name,instance,unit,value\n",
                  sides > 1 ? "side," : "");
    for (enum side side = SIDE_BASE; side < sides; side++)
        VEC_EACH (pair, &listing->pairs)
            if (pair->ids[side] != NO_ID)
                write_csv_rows(listing->runs[side], pair->ids[side],
                               sides > 1 ? side_words[side] : NULL, output);
}

struct expansion system_data_expansion(const struct system_listing *listing, bool is_csv)
{
    enum { VALUE_SIZE = 8, ROW_SIZE = 24 };
    struct expansion size = {0};
    for (enum side side = SIDE_BASE; side < system_listing_sides(listing); side++) {
        const struct system *system = listing->systems[side];
        VEC_EACH (pair, &listing->pairs) {
            uint32_t id = pair->ids[side];
            if (id == NO_ID)
                continue;
            struct series_names names = series_names_of(system, id);
            size_t row = ROW_SIZE + names.collector.len + names.name.len + names.instance.len +
                         names.unit.len;
            size.shared += system->timeline.tracks.items[id].points.len * sizeof(struct point);
            size.written_out += VALUE_SIZE * system->timeline.slots.len +
                                (is_csv ? row * series_summarize(system, id).slot_count : 0);
        }
    }
    return size;
}
