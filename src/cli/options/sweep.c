#include "cli/options/sweep.h"

static struct error *add_parameter(struct sweep_options *sweep, const char *name)
{
    if (!*name || strpbrk(name, "{}, "))
        return error_new("'%s' is not a name, such as the n of {n}", name);
    VEC_EACH (earlier, &sweep->parameters)
        if (!strcmp(earlier->name, name))
            return error_new("{%s} has its values already", name);
    VEC_PUSH(&sweep->parameters, {name});
    return NULL;
}

// Returns the place of the word at hand among its option's.
static unsigned take_word(struct sweep_options *sweep, const struct option_spec *spec)
{
    unsigned place = sweep->words_taken;
    sweep->words_taken = place == spec->more_words ? 0 : place + 1;
    return place;
}

static struct error *set_list(const struct option_spec *spec, void *field, const char *text)
{
    struct sweep_options *sweep = field;
    return take_word(sweep, spec) ? parameter_add_list(&VEC_LAST(&sweep->parameters), text)
                                  : add_parameter(sweep, text);
}

static struct error *set_range(const struct option_spec *spec, void *field, const char *text)
{
    struct sweep_options *sweep = field;
    unsigned place = take_word(sweep, spec);
    if (!place)
        return add_parameter(sweep, text);
    if (place == 1)
        VEC_PUSH(&sweep->ranges, {sweep->parameters.len - 1, text});
    else
        VEC_LAST(&sweep->ranges).to = text;
    return NULL;
}

static void sweep_options_deinit(void *settings)
{
    struct sweep_options *sweep = settings;
    parameters_deinit(&sweep->parameters);
    VEC_FREE(&sweep->ranges);
}

static const struct option_spec sweep_options[] = {
    {"parameter-list", "NAME A,B,...", set_list, 0,
     "make a command for each of these values of {NAME}; may be repeated", .letter = 'L',
     .more_words = 1},
    {"parameter-scan", "NAME FROM TO", set_range, 0, "likewise, for each number from FROM to TO",
     .letter = 'P', .more_words = 2},
    {"parameter-step-size", "STEP", option_set_text, offsetof(struct sweep_options, step),
     "the step between those numbers (default 1)", .letter = 'D'},
    {0},
};

const struct option_group sweep_option_group = {"Sweeps", sweep_options, NULL,
                                                sweep_options_deinit};

struct error *sweep_spell_out(struct sweep_options *sweep, const word_list *commands,
                              const struct runner_options *runner, struct lineup *lineup)
{
    if (sweep->step && !sweep->ranges.len)
        return error_new("-D is the step of a -P, and there is none");
    VEC_EACH (range, &sweep->ranges)
        TRY(error_at("--parameter-scan",
                     parameter_add_range(&sweep->parameters.items[range->parameter], range->from,
                                         range->to, sweep->step ?: "1")));
    const char *helpers[] = {runner->prepare, runner->server.load, runner->server.ready};
    return lineup_init(lineup, &sweep->parameters, commands->items, commands->len, helpers,
                       COUNT_OF(helpers));
}
