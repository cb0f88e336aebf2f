// scorch info: says what the inputs are and hold.

#include "base/number.h"
#include "cli/load.h"
#include "query/select.h"
#include "render/text/amount.h"
#include "render/text/health_report.h"
#include "render/text/table.h"
#include "views/summary.h"
#include "json/writer.h"

struct info_settings {
    struct load_options load;
    bool wants_json;
};

struct survey {
    const struct load_options *options;
    struct inventory inventory;
    struct health health;
    bool is_sampled; // by the kernel, so that it is worth saying that all is well
    struct stack_dict dict;
    struct vector vector; // of the default metric
    struct intern_table collectors;
    uint64_t series_count, tick_count, setting_count;
};

static void survey_deinit(struct survey *survey)
{
    inventory_deinit(&survey->inventory);
    health_deinit(&survey->health);
    stack_dict_deinit(&survey->dict);
    vector_deinit(&survey->vector);
    intern_deinit(&survey->collectors);
}

static void survey_add_system(struct survey *survey, const struct system *system)
{
    survey->series_count += system->series.len;
    survey->tick_count += system->tick_count;
    survey->setting_count += system->settings.len;
    VEC_EACH (measure, &system->measures)
        intern_add(&survey->collectors, system_text(system, measure->collector));
    VEC_EACH (setting, &system->settings)
        intern_add(&survey->collectors, system_text(system, setting->collector));
}

static struct error *survey_add(void *arg, struct profile *profile, struct warnings *warnings)
{
    struct survey *survey = arg;
    health_add(&survey->health, profile);
    CLEANUP(projection_deinit) struct projection projection = {0};
    if (profile->samples.metrics.len) {
        uint32_t metric;
        TRY(profile_choose_metric(profile, survey->options->metric, &survey->vector, &metric));
        TRY(project_profile_taking_stacks(profile, &survey->options->view, &survey->dict, warnings,
                                          &projection));
        TRY(projection_add_to(&projection, profile, metric, NO_ID, &survey->vector));
    }
    survey_add_system(survey, &profile->system);
    survey->is_sampled |= profile_find_metadata(profile, STR(META_SAMPLES_LOST)) != NULL;
    return inventory_add(&survey->inventory, profile, &projection);
}

static struct str text_of(const struct survey *survey, uint32_t id)
{
    return intern_get(&survey->inventory.strings, id);
}

static void put_system_json(const struct survey *survey, struct json_writer *json)
{
    json_begin_object(json, "system");
    json_begin_array(json, "collectors");
    VEC_EACH (name, &survey->collectors.list)
        json_put_str(json, NULL, *name);
    json_end_array(json);
    json_put_integer(json, "series", (int64_t)survey->series_count);
    json_put_integer(json, "ticks", (int64_t)survey->tick_count);
    json_put_integer(json, "settings", (int64_t)survey->setting_count);
    json_end_object(json);
}

static void write_json(const struct survey *survey, struct output *output)
{
    const struct inventory *inventory = &survey->inventory;
    struct json_writer json = {&output->buffer};
    json_begin_object(&json, NULL);
    json_put_text(&json, "format", inventory->format);
    json_put_bool(&json, "complete", !inventory->is_incomplete);
    json_put_text(&json, "default_metric", survey->vector.metric ? survey->vector.metric : "");
    json_begin_array(&json, "metrics");
    VEC_EACH (metric, &inventory->metrics) {
        json_begin_object(&json, NULL);
        json_put_str(&json, "name", text_of(survey, metric->name));
        json_put_str(&json, "unit", text_of(survey, metric->unit));
        json_put_value(&json, "total", metric->total, metric->is_float);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_put_integer(&json, "stacks", (int64_t)survey->vector.entries.len);
    json_put_integer(&json, "events", (int64_t)inventory->event_count);
    json_put_integer(&json, "duration_ns", inventory->duration_ns);
    json_begin_array(&json, "labels");
    VEC_EACH (key, &inventory->label_keys.list)
        json_put_str(&json, NULL, *key);
    json_end_array(&json);
    json_put_integer(&json, "inputs", (int64_t)inventory->run_count);
    health_put_json(&survey->health, "health", &json);
    if (survey->collectors.list.len)
        put_system_json(survey, &json);
    json_begin_object(&json, "facts");
    VEC_EACH (fact, &inventory->metadata) {
        if (fact->is_number)
            json_put_integer(&json, text_of(survey, fact->key).ptr, fact->number);
        else
            json_put_str(&json, text_of(survey, fact->key).ptr, text_of(survey, fact->text));
    }
    json_end_object(&json);
    json_end_object(&json);
}

// Returns the buffer for the row's value.
static struct buffer *add_row(struct table *table, const char *heading)
{
    buffer_add_text(table_cell(table, STYLE_BOLD), heading);
    return table_cell(table, STYLE_PLAIN);
}

static void add_metric_rows(const struct survey *survey, struct table *table)
{
    VEC_EACH (metric, &survey->inventory.metrics) {
        struct str name = text_of(survey, metric->name);
        struct buffer *cell =
            add_row(table, metric == survey->inventory.metrics.items ? "metrics" : "");
        buffer_printf(cell, "%s: ", name.ptr);
        amount_print(cell, metric->total, metric->is_float, text_of(survey, metric->unit).ptr);
        if (survey->inventory.metrics.len > 1 && str_is(name, survey->vector.metric))
            buffer_add_text(cell, " (default)");
    }
}

static void add_system_rows(const struct survey *survey, struct table *table)
{
    struct buffer *cell = add_row(table, "system");
    amount_print_integer(cell, (int64_t)survey->series_count, "series");
    buffer_add_text(cell, " at ");
    amount_print_integer(cell, (int64_t)survey->tick_count, UNIT_COUNT);
    buffer_printf(cell, " tick%s, and ", number_plural(survey->tick_count));
    amount_print_integer(cell, (int64_t)survey->setting_count, UNIT_COUNT);
    buffer_printf(cell, " setting%s; 'scorch system' shows them",
                  number_plural(survey->setting_count));
}

static void write_text(const struct survey *survey, struct output *output)
{
    const struct inventory *inventory = &survey->inventory;
    CLEANUP(table_deinit) struct table table = {"ll", output_use_colour(output)};
    if (inventory->run_count > 1)
        buffer_printf(add_row(&table, "inputs"), "%zu, summed", inventory->run_count);
    buffer_printf(add_row(&table, "format"), "%s%s", inventory->format,
                  inventory->is_incomplete ? " (incomplete)" : "");
    add_metric_rows(survey, &table);
    amount_print_integer(add_row(&table, "stacks"), (int64_t)survey->vector.entries.len,
                         UNIT_COUNT);

    struct buffer *cell = add_row(&table, "events");
    amount_print_integer(cell, (int64_t)inventory->event_count, UNIT_COUNT);
    buffer_add_text(cell, " with a time");
    if (inventory->duration_ns)
        amount_print_integer(add_row(&table, "duration"), inventory->duration_ns, UNIT_NANOSECONDS);

    cell = add_row(&table, "labels");
    buffer_add_text(cell, inventory->label_keys.list.len ? "" : "none");
    VEC_EACH (key, &inventory->label_keys.list)
        buffer_printf(cell, "%s%s", key == inventory->label_keys.list.items ? "" : ", ", key->ptr);

    if (survey->collectors.list.len)
        add_system_rows(survey, &table);
    VEC_EACH (fact, &inventory->metadata) {
        if (str_is(text_of(survey, fact->key), META_DURATION))
            continue;
        cell = add_row(&table, text_of(survey, fact->key).ptr);
        if (fact->is_number)
            amount_print_integer(cell, fact->number, text_of(survey, fact->unit).ptr);
        struct str lines = text_of(survey, fact->text);
        buffer_add(cell, str_take_until(&lines, '\n'));
        while (lines.len)
            buffer_add(add_row(&table, ""), str_take_until(&lines, '\n'));
    }
    if (survey->health.faults.len || survey->is_sampled)
        health_add_rows(&survey->health, &table);
    table_write(&table, output);
}

static struct error *info_run(void *settings, struct invocation *invocation)
{
    struct info_settings *info = settings;
    info->load.shows_health = info->load.accepts_system_alone = true;
    CLEANUP(paths_deinit) struct path_list paths = {0};
    TRY(paths_expand(&paths, &invocation->arguments.inputs, info->load.format,
                     &invocation->context.warnings));
    CLEANUP(str_list_deinit) str_list keys = {0};
    struct profile_needs needs = view_needs(&info->load.view, &keys);
    needs.events = view_drops_samples(&info->load.view); // to count those that are left
    needs.system.parts = SYSTEM_SERIES | SYSTEM_SETTINGS;

    CLEANUP(survey_deinit) struct survey survey = {.options = &info->load};
    stack_dict_init(&survey.dict);
    TRY(load_profiles(invocation, &info->load, &paths, &needs, survey_add, &survey));
    health_sort(&survey.health);

    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    (info->wants_json ? write_json : write_text)(&survey, &output);
    return output_commit(&output);
}

#define FIELD(name) offsetof(struct info_settings, name)

static const struct option_spec info_options[] = {
    {"json", NULL, option_set_flag, FIELD(wants_json), "print one JSON object"},
    {0},
};

static const struct option_group info_group = {"Options", info_options};

const struct command command_info = {
    .name = "info",
    .summary = "say what a file is and holds",
    .usage = "[OPTION...] [FILE...]",
    .description = "Prints the input's format, its metrics with their totals, how many distinct "
                   "stacks and timed events it has, its labels, and what it says of the command "
                   "and the machine. Several inputs are summed.",
    .examples = "scorch info perf.txt\n"
                "scorch info --json --time :1s perf.txt.zst\n",
    .settings_size = sizeof(struct info_settings),
    .options = (const struct option_use[]){{&info_group, 0}, LOAD_OPTION_USES(FIELD(load)), {0}},
    .run = info_run,
};
