#include "render/system/finding_text.h"

#include "base/number.h"
#include "profile/profile.h"
#include "render/text/amount.h"

static void print_number(struct buffer *buffer, double value)
{
    double size = fabs(value);
    if (size >= 99.95 || value == round(value))
        amount_print_float(buffer, round(value) + 0.0, "");
    else if (size < 0.0005)
        buffer_add_text(buffer, value < 0 ? ">-0.001" : "<0.001");
    else
        buffer_printf(buffer, "%.*f", size >= 9.995 ? 1 : size >= 0.0995 ? 2 : 3, value);
}

void series_print_value(struct buffer *buffer, double value, struct str unit)
{
    bool is_rate = str_ends_with(unit, "/s");
    struct str plain = str_drop_last(unit, is_rate ? 2 : 0);
    if (!isfinite(value)) {
        buffer_add_char(buffer, '-');
        return;
    }
    if (str_is(plain, UNIT_PERCENT))
        amount_print_percent(buffer, value / 100);
    else if (str_is(plain, UNIT_BYTES))
        amount_print_float(buffer, value, UNIT_BYTES);
    else if (str_is(plain, UNIT_NANOSECONDS))
        amount_print_float(buffer, value, UNIT_NANOSECONDS);
    else {
        print_number(buffer, value);
        if (plain.len && !str_is(plain, UNIT_COUNT) && !str_is(plain, UNIT_RATIO))
            buffer_printf(buffer, " %.*s", STR_ARGS(plain));
    }
    buffer_add_text(buffer, is_rate ? "/s" : "");
}

static void add_value(struct buffer *buffer, const char *before, double value, struct str unit)
{
    buffer_add_text(buffer, before);
    series_print_value(buffer, value, unit);
}

void setting_print_value(struct buffer *buffer, struct str collector, struct str name,
                         struct str value)
{
    int64_t bytes;
    if (str_is(collector, COLLECTOR_MACHINE) && str_list_has(STR("memory,page-size"), name) &&
        number_parse_int(value, &bytes))
        amount_print_integer(buffer, bytes, UNIT_BYTES);
    else
        buffer_add(buffer, value);
}

static void add_setting(struct buffer *buffer, const char *before, const struct finding *finding,
                        enum side side)
{
    buffer_add_text(buffer, before);
    if (!finding->values[side].len) {
        buffer_add_text(buffer, "unset");
        return;
    }
    buffer_add_char(buffer, '\'');
    setting_print_value(buffer, finding->collector, finding->name, finding->values[side]);
    buffer_add_char(buffer, '\'');
}

static void add_mean(struct buffer *buffer, const struct finding *finding)
{
    const struct rule *rule = finding->rule;
    add_value(buffer, " averaged ", finding->value, finding->unit);
    if (rule->test == TEST_STANDS_OUT) {
        add_value(buffer, ", and that of the others ", finding->reference, finding->unit);
    } else if (rule->over_name && !strcmp(rule->over_name, "online")) {
        add_value(buffer, ", on a machine with ", finding->reference, STR(""));
        buffer_add_text(buffer, finding->reference == 1 ? " CPU" : " CPUs");
    } else if (rule->over_name) {
        add_value(buffer, ", which is ", 100 * finding->value / finding->reference,
                  STR(UNIT_PERCENT));
        buffer_printf(buffer, " of %s", rule->over_name);
    }
}

static void add_figures(struct buffer *buffer, const struct finding *finding)
{
    struct str unit = finding->unit;
    switch (finding->rule->test) {
    case TEST_MEAN_ABOVE:
    case TEST_MEAN_BELOW:
    case TEST_STANDS_OUT:
        add_mean(buffer, finding);
        break;
    case TEST_OFTEN_ABOVE:
        add_value(buffer, " was at least ", finding->rule->level, unit);
        add_value(buffer, " for ", 1e9 * finding->reference, STR(UNIT_NANOSECONDS));
        add_value(buffer, " of ", 1e9 * finding->seconds, STR(UNIT_NANOSECONDS));
        add_value(buffer, ", and reached ", finding->value, unit);
        break;
    case TEST_HAPPENED:
        add_value(buffer, " came to ", finding->value, STR(""));
        break;
    case TEST_SETTING_IS:
        add_setting(buffer, " is ", finding, SIDE_BASE);
        break;
    case TEST_ROSE:
    case TEST_FELL:
    case TEST_MOVED:
        add_value(buffer, " went from ", finding->reference, unit);
        add_value(buffer, " to ", finding->value, unit);
        break;
    case TEST_SETTINGS_DIFFER:
        add_setting(buffer, " went from ", finding, SIDE_BASE);
        add_setting(buffer, " to ", finding, SIDE_NEW);
        break;
    }
}

void finding_print_clause(struct buffer *buffer, const struct finding *finding)
{
    buffer_add(buffer, finding->name);
    if (finding->instance.len)
        buffer_printf(buffer, " of %.*s", STR_ARGS(finding->instance));
    add_figures(buffer, finding);
    if (finding->others)
        buffer_printf(buffer, " (and %zu more)", finding->others);
}

void finding_print_evidence(struct buffer *buffer, const struct finding *finding)
{
    buffer_printf(buffer, "In %.*s, ", STR_ARGS(finding->collector));
    finding_print_clause(buffer, finding);
    buffer_add_char(buffer, '.');
}

void finding_print_message(struct buffer *buffer, const struct finding *finding)
{
    buffer_printf(buffer, "%s ", finding->rule->headline);
    finding_print_evidence(buffer, finding);
}
