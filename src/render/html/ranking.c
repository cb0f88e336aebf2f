#include "render/html/ranking.h"

#include "text/secrets.h"

// A value may be a secret. It is shown only as far as the variant's command shows it.
static const char *shown_value(const struct variant_ranking *ranking, size_t variant,
                               const struct parameter *parameter)
{
    const char *value = lineup_value(ranking->sweep, variant, parameter);
    if (!value)
        return NULL;
    // A command shows more beside some variants than beside others.
    for (size_t other = 1; other < ranking->count; other++)
        if ((!variant || other == variant) &&
            strstr(ranking->verdicts[other - 1]->commands[variant ? SIDE_NEW : SIDE_BASE], value))
            return value;
    return SECRET_MASK;
}

static bool are_on_one_curve(const struct lineup *lineup, size_t first, size_t second,
                             const struct parameter *along)
{
    VEC_EACH (parameter, lineup->parameters)
        if (parameter != along &&
            lineup_value(lineup, first, parameter) != lineup_value(lineup, second, parameter))
            return false;
    return lineup->templates[first] == lineup->templates[second] &&
           lineup->revisions[first] == lineup->revisions[second];
}

// The variant's masked command, with the placeholders put back into those words that it shows.
static void print_template(const struct variant_ranking *ranking, size_t variant,
                           struct buffer *out)
{
    const struct verdict *verdict = ranking->verdicts[variant ? variant - 1 : 0];
    struct str masked = str_of(verdict->commands[variant ? SIDE_NEW : SIDE_BASE]);
    for (struct str rest = str_of(ranking->sweep->templates[variant]); rest.len && masked.len;) {
        struct str word = str_take_word(&rest), shown = str_take_word(&masked);
        AUTO_FREE char *template = memory_printf("%.*s", STR_ARGS(word));
        AUTO_FREE char *filled = lineup_fill(ranking->sweep, variant, template);
        buffer_add_text(out, out->len ? " " : "");
        buffer_add(out, str_is(shown, filled) ? word : shown);
    }
}

static void put_curve(const struct variant_ranking *ranking, size_t first,
                      const struct parameter *along, bool *is_placed, struct json_writer *json)
{
    const struct lineup *lineup = ranking->sweep;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    print_template(ranking, first, &name);
    VEC_EACH (parameter, lineup->parameters)
        if (parameter != along && lineup_value(lineup, first, parameter))
            buffer_printf(&name, ", %s=%s", parameter->name,
                          shown_value(ranking, first, parameter));
    if (lineup->revisions[first])
        buffer_printf(&name, " # %s", lineup->revisions[first]);
    json_begin_object(json, NULL);
    json_put_str(json, "name", buffer_str(&name));
    json_begin_array(json, "points");
    for (size_t variant = first; variant < ranking->count; variant++) {
        if (!are_on_one_curve(lineup, first, variant, along))
            continue;
        is_placed[variant] = true;
        json_begin_object(json, NULL);
        json_put_integer(json, "variant", (int64_t)variant);
        for (size_t i = 0; i < along->values.len; i++)
            if (along->values.items[i] == lineup_value(lineup, variant, along))
                json_put_integer(json, "value", (int64_t)i);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_values(const struct variant_ranking *ranking, const struct parameter *along,
                       struct json_writer *json)
{
    json_begin_array(json, "values");
    VEC_EACH (value, &along->values) {
        const char *shown = SECRET_MASK;
        for (size_t variant = 0; variant < ranking->count; variant++)
            if (shown_value(ranking, variant, along) == *value)
                shown = *value;
        json_put_text(json, NULL, shown);
    }
    json_end_array(json);
}

static void put_sweep(const struct variant_ranking *ranking, struct json_writer *json)
{
    const struct parameter *along = NULL;
    if (ranking->sweep)
        VEC_EACH (parameter, ranking->sweep->parameters)
            if (parameter->values.len > (along ? along->values.len : 1))
                along = parameter;
    if (!along) {
        json_put_null(json, "sweep");
        return;
    }
    json_begin_object(json, "sweep");
    json_put_text(json, "parameter", along->name);
    put_values(ranking, along, json);
    json_begin_array(json, "curves");
    bool is_placed[MAX_VARIANTS] = {0};
    for (size_t variant = 0; variant < ranking->count; variant++)
        if (!is_placed[variant])
            put_curve(ranking, variant, along, is_placed, json);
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
