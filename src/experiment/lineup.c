#include "experiment/lineup.h"

#include <math.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/number.h"

static struct error *too_many(void)
{
    return error_new("that makes more than %d commands, which is the most that can be compared",
                     MAX_VARIANTS);
}

void parameters_deinit(parameter_list *parameters)
{
    VEC_EACH (parameter, parameters) {
        VEC_EACH (value, &parameter->values)
            free(*value);
        VEC_FREE(&parameter->values);
    }
    VEC_FREE(parameters);
}

struct error *parameter_add_list(struct parameter *parameter, const char *list)
{
    CLEANUP(buffer_deinit) struct buffer value = {0};
    for (const char *at = list; parameter->values.len < MAX_VARIANTS; at++) {
        if (*at && *at != ',') {
            at += *at == '\\' && (at[1] == ',' || at[1] == '\\');
            buffer_add_char(&value, *at);
            continue;
        }
        VEC_PUSH(&parameter->values, memory_printf("%s", buffer_c_str(&value)));
        value.len = 0;
        if (!*at)
            return NULL;
    }
    return too_many();
}

// A double holds this many digits exactly.
enum { MAX_DIGITS = 15 };

static struct error *parse_decimal(const char *text, double *number, int *decimals)
{
    if (text[strspn(text, "+-.0123456789")] || !number_parse_float(str_of(text), number))
        return error_new("'%s' is not a number such as 8 or 0.5", text);
    const char *point = strchr(text, '.');
    *decimals = MAX(*decimals, point ? (int)strlen(point + 1) : 0);
    return NULL;
}

struct error *parameter_add_range(struct parameter *parameter, const char *from, const char *to,
                                  const char *step)
{
    double first = 0, last = 0, stride = 0;
    int decimals = 0;
    TRY(parse_decimal(from, &first, &decimals));
    TRY(parse_decimal(to, &last, &decimals));
    TRY(parse_decimal(step, &stride, &decimals));
    if (stride <= 0)
        return error_new("the step must be above 0");
    if (first > last)
        return error_new("%s is above %s; give the lower end first", from, to);
    // Counting in whole units of the last decimal keeps 0.1 + 0.2 from passing 0.3.
    double scale = pow(10, decimals);
    if (fmax(fmax(fabs(first), fabs(last)), stride) * scale >= pow(10, MAX_DIGITS))
        return error_new("the numbers have more than %d digits", MAX_DIGITS);
    for (int64_t units = llround(first * scale); units <= llround(last * scale);
         units += llround(stride * scale)) {
        if (parameter->values.len == MAX_VARIANTS)
            return too_many();
        VEC_PUSH(&parameter->values, memory_printf("%.*f", decimals, (double)units / scale));
    }
    return NULL;
}

// "${NAME}" is the shell's.
static bool is_placeholder(const char *text, const char *at, const char *name)
{
    size_t length = strlen(name);
    return *at == '{' && (at == text || at[-1] != '$') && !strncmp(at + 1, name, length) &&
           at[length + 1] == '}';
}

static bool any_holds(const char *const *texts, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        for (const char *at = texts[i]; at && *at; at++)
            if (is_placeholder(texts[i], at, name))
                return true;
    return false;
}

static const char *value_in(const parameter_list *parameters, size_t combination,
                            const struct parameter *wanted)
{
    for (const struct parameter *earlier = parameters->items; earlier < wanted; earlier++)
        combination /= earlier->values.len;
    return wanted->values.items[combination % wanted->values.len];
}

const char *lineup_value(const struct lineup *lineup, size_t variant,
                         const struct parameter *parameter)
{
    bool has_effect = lineup->is_in_helpers.items[parameter - lineup->parameters->items] ||
                      any_holds(&lineup->templates[variant], 1, parameter->name);
    return has_effect ? value_in(lineup->parameters, lineup->combinations[variant], parameter)
                      : NULL;
}

char *lineup_fill(const struct lineup *lineup, size_t variant, const char *text)
{
    if (!text || !lineup || !lineup->parameters)
        return text ? memory_printf("%s", text) : NULL;
    CLEANUP(buffer_deinit) struct buffer filled = {0};
    for (const char *at = text; *at;) {
        const struct parameter *found = NULL;
        VEC_EACH (parameter, lineup->parameters)
            found = is_placeholder(text, at, parameter->name) ? parameter : found;
        if (found)
            buffer_add_text(&filled,
                            value_in(lineup->parameters, lineup->combinations[variant], found));
        else
            buffer_add_char(&filled, *at);
        at += found ? strlen(found->name) + strlen("{}") : 1;
    }
    return memory_printf("%s", buffer_c_str(&filled));
}

char *variant_name(size_t variant)
{
    return variant > 1 ? memory_printf("new%zu", variant)
                       : memory_printf("%s", variant ? "new" : "base");
}

// A command that a parameter doesn't reach is added only with that one's first value.
static struct error *add_variant(struct lineup *lineup, const char *command, size_t combination)
{
    CLEANUP(buffer_deinit) struct buffer comment = {0};
    VEC_EACH (parameter, lineup->parameters) {
        const char *value = value_in(lineup->parameters, combination, parameter);
        if (any_holds(&command, 1, parameter->name))
            continue;
        if (lineup->is_in_helpers.items[parameter - lineup->parameters->items])
            buffer_printf(&comment, "%s %s=%s", comment.len ? "" : " #", parameter->name, value);
        else if (value != parameter->values.items[0])
            return NULL;
    }
    if (lineup->count == MAX_VARIANTS)
        return too_many();
    size_t variant = lineup->count++;
    lineup->templates[variant] = command;
    lineup->combinations[variant] = combination;
    lineup->names[variant] = variant_name(variant);
    lineup->texts[variant] = lineup_fill(lineup, variant, command);
    lineup->labels[variant] = memory_printf("%s%s", lineup->texts[variant], buffer_c_str(&comment));
    return NULL;
}

struct error *lineup_init(struct lineup *lineup, const parameter_list *parameters,
                          const char *const *commands, size_t command_count,
                          const char *const *helpers, size_t helper_count)
{
    *lineup = (struct lineup){parameters};
    size_t combinations = 1;
    VEC_EACH (parameter, parameters) {
        VEC_PUSH(&lineup->is_in_helpers, any_holds(helpers, helper_count, parameter->name));
        if (command_count && !any_holds(commands, command_count, parameter->name) &&
            !VEC_LAST(&lineup->is_in_helpers))
            return error_new("no command holds {%s}, so its values would change nothing",
                             parameter->name);
        if ((combinations *= parameter->values.len) > MAX_VARIANTS * MAX_VARIANTS)
            return too_many();
    }
    for (size_t combination = 0; combination < combinations; combination++)
        for (size_t i = 0; i < command_count; i++)
            TRY(add_variant(lineup, commands[i], combination));
    return NULL;
}

void lineup_deinit(struct lineup *lineup)
{
    VEC_FREE(&lineup->is_in_helpers);
    for (size_t variant = 0; variant < lineup->count; variant++) {
        free((char *)lineup->names[variant]);
        free((char *)lineup->texts[variant]);
        free((char *)lineup->labels[variant]);
    }
}
