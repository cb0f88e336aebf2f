#include "render/html/ranking.h"

#include "base/number.h"
#include "experiment/sweep_point.h"
#include "text/secrets.h"

static bool is_harmless_number(const char *text)
{
    AUTO_FREE char *command = memory_printf("program %s", text);
    CLEANUP(buffer_deinit) struct buffer masked = {0};
    secrets_mask_text(&masked, str_of(command), MASK_FOR_PUBLICATION);
    double number;
    return number_parse_float(str_of(text), &number) && str_is(buffer_str(&masked), command);
}

// A report hides more than a run does, so it shows a value only as far as its command shows it. A
// short number is shown even from within a hidden word, such as a script.
static const char *shown_value(const struct variant_ranking *ranking, size_t variant,
                               const struct sweep_value *value)
{
    if (is_harmless_number(value->text))
        return value->text;
    // A command shows more beside some variants than beside others.
    for (size_t other = 1; other < ranking->count; other++)
        if ((!variant || other == variant) &&
            strstr(ranking->verdicts[other - 1]->commands[variant ? SIDE_NEW : SIDE_BASE],
                   value->text))
            return value->text;
    return SECRET_MASK;
}

// NULL if the variant is the same all along its curve.
static const struct sweep_value *value_along(const struct sweep_point *point)
{
    VEC_EACH (value, &point->values)
        if (!strcmp(value->parameter, point->along))
            return value;
    return NULL;
}

static void put_curve(const struct variant_ranking *ranking, size_t first, struct json_writer *json)
{
    const struct sweep_point *points = ranking->sweep->items, *start = &points[first];
    const struct verdict *verdict = ranking->verdicts[first ? first - 1 : 0];
    CLEANUP(buffer_deinit) struct buffer name = {0};
    sweep_print_template(start, start->template, verdict->commands[first ? SIDE_NEW : SIDE_BASE],
                         &name);
    VEC_EACH (value, &start->values)
        if (value != value_along(start))
            buffer_printf(&name, ", %s=%s", value->parameter, shown_value(ranking, first, value));
    if (*start->revision)
        buffer_printf(&name, " # %s", start->revision);
    json_begin_object(json, NULL);
    json_put_str(json, "name", buffer_str(&name));
    json_begin_array(json, "points");
    for (size_t variant = first; variant < ranking->count; variant++) {
        if (points[variant].curve != first)
            continue;
        json_begin_object(json, NULL);
        json_put_integer(json, "variant", (int64_t)variant);
        if (value_along(&points[variant]))
            json_put_integer(json, "value", (int64_t)points[variant].place);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_values(const struct variant_ranking *ranking, struct json_writer *json)
{
    const char *texts[MAX_VARIANTS] = {0};
    size_t count = 0;
    for (size_t variant = 0; variant < ranking->count; variant++) {
        const struct sweep_point *point = &ranking->sweep->items[variant];
        const struct sweep_value *value = value_along(point);
        count = MAX(count, point->place + 1);
        if (value && shown_value(ranking, variant, value) == value->text)
            texts[point->place] = value->text;
    }
    json_begin_array(json, "values");
    for (size_t place = 0; place < count; place++)
        json_put_text(json, NULL, texts[place] ?: SECRET_MASK);
    json_end_array(json);
}

static void put_sweep(const struct variant_ranking *ranking, struct json_writer *json)
{
    if (!ranking->sweep || !ranking->sweep->count) {
        json_put_null(json, "sweep");
        return;
    }
    json_begin_object(json, "sweep");
    json_put_text(json, "parameter", ranking->sweep->items[0].along);
    put_values(ranking, json);
    json_begin_array(json, "curves");
    for (size_t variant = 0; variant < ranking->count; variant++)
        if (ranking->sweep->items[variant].curve == variant)
            put_curve(ranking, variant, json);
    json_end_array(json);
    json_end_object(json);
}

void report_ranking_put(const struct variant_ranking *ranking, struct json_writer *json)
{
    json_begin_object(json, "ranking");
    ranking_put_table(ranking, json);
    put_sweep(ranking, json);
    json_end_object(json);
}
