#include "cli/options/measures.h"

#include "compare/gate.h"

static struct error *add_measure(const struct option_spec *spec, void *field, const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return error_new("'%s' is not a name and a pattern, such as 'rps=([0-9.]+) requests'",
                         text);
    struct str name = str_between(text, equals);
    for (unsigned subject = 0; subject < GATE_SUBJECT_COUNT; subject++)
        if (str_is(name, gate_subject_key(subject)))
            return error_new("'%.*s' is what scorch calls a number of its own; choose another name",
                             STR_ARGS(name));
    return measure_patterns_add(field, name, equals + 1);
}

static struct error *add_higher(const struct option_spec *spec, void *field, const char *text)
{
    VEC_PUSH(&((struct measure_patterns *)field)->higher_is_better, text);
    return NULL;
}

static void measure_options_deinit(void *settings)
{
    measure_patterns_deinit(settings);
}

static const struct option_spec measure_options[] = {
    {"measure", "NAME=RE", add_measure, 0,
     "compare a number that each run prints: the first group of the pattern's last match; may be "
     "repeated; the results of benchmark suites need no option"},
    {"higher-is-better", "NAME", add_higher, 0,
     "more of this measure is better, as of requests a second; may be repeated"},
    {0},
};

const struct option_group measure_option_group = {"Measures", measure_options,
                                                  .deinit = measure_options_deinit};

struct error *measure_options_check(const struct measure_patterns *patterns)
{
    VEC_EACH (name, &patterns->higher_is_better) {
        bool is_known = false;
        VEC_EACH (measure, &patterns->list)
            is_known |= str_is(measure->name, *name);
        if (!is_known)
            return error_new("--higher-is-better: no --measure is named '%s'", *name);
    }
    return NULL;
}
