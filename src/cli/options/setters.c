// The kinds of value that options have.

#include <limits.h>

#include "base/memory.h"
#include "base/number.h"
#include "cli/options/parser.h"
#include "text/pattern.h"

struct error *option_set_flag(const struct option_spec *spec, void *field, const char *text)
{
    *(bool *)field = true;
    return NULL;
}

struct error *option_set_text(const struct option_spec *spec, void *field, const char *text)
{
    *(const char **)field = text;
    return NULL;
}

struct error *option_set_path(const struct option_spec *spec, void *field, const char *text)
{
    return *text ? option_set_text(spec, field, text) : error_new("the name is empty");
}

static struct error *set_unsigned(unsigned *field, const char *text, int least)
{
    int64_t number;
    if (!number_parse_int(str_of(text), &number) || number < least || number > INT_MAX)
        return error_new("'%s' is not a whole number from %d to %d", text, least, INT_MAX);
    *field = (unsigned)number;
    return NULL;
}

struct error *option_set_count(const struct option_spec *spec, void *field, const char *text)
{
    return set_unsigned(field, text, 0);
}

struct error *option_set_positive(const struct option_spec *spec, void *field, const char *text)
{
    return set_unsigned(field, text, 1);
}

struct error *option_set_size(const struct option_spec *spec, void *field, const char *text)
{
    if (!number_parse_size(str_of(text), field) || !*(uint64_t *)field)
        return error_new("'%s' is not an amount such as 5000, 64K or 2G", text);
    return NULL;
}

struct error *option_set_float(const struct option_spec *spec, void *field, const char *text)
{
    if (!number_parse_float(str_of(text), field) || *(double *)field <= 0)
        return error_new("'%s' is not a number above 0", text);
    return NULL;
}

struct error *option_set_duration(const struct option_spec *spec, void *field, const char *text)
{
    if (!number_parse_duration(str_of(text), field) || *(int64_t *)field <= 0)
        return error_new("'%s' is not a length of time such as 1.5s or 200ms", text);
    return NULL;
}

static const char *choice_at(const struct option_spec *spec, size_t place)
{
    if (spec->words)
        return spec->words[place];
    return spec->row_name ? spec->row_name(place) : NULL;
}

void option_print_choices(const struct option_spec *spec, const char *separator,
                          struct buffer *text)
{
    for (size_t i = 0; choice_at(spec, i); i++)
        buffer_printf(text, "%s%s", i ? separator : "", choice_at(spec, i));
}

char *option_help(const struct option_spec *spec)
{
    CLEANUP(buffer_deinit) struct buffer choices = {0};
    if (str_ends_with(str_of(spec->help), ":"))
        option_print_choices(spec, ", ", &choices);
    return memory_printf("%s%s%s", spec->help, choices.len ? " " : "", buffer_c_str(&choices));
}

struct error *option_set_word(const struct option_spec *spec, void *field, const char *text)
{
    for (unsigned i = 0; choice_at(spec, i); i++) {
        if (!strcmp(choice_at(spec, i), text)) {
            *(unsigned *)field = i;
            return NULL;
        }
    }
    CLEANUP(buffer_deinit) struct buffer choices = {0};
    option_print_choices(spec, ", ", &choices);
    return error_new("'%s' is not one of %s", text, buffer_c_str(&choices));
}

struct error *option_set_pattern(const struct option_spec *spec, void *field, const char *text)
{
    struct pattern **pattern = field;
    pattern_free(*pattern);
    *pattern = NULL;
    return pattern_new(str_of(text), pattern);
}
