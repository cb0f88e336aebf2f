#include "cli/options/rounds.h"

#include "base/number.h"
#include "cli/diagnostics.h"
#include "record/clock.h"
#include "render/text/amount.h"

#define DEFAULT_MAX_TIME_NS (30 * SECOND_NS)
static const double DEFAULT_PRECISION_PERCENT = 1;

static struct error *set_precision(const struct option_spec *spec, void *field, const char *text)
{
    double *percent = field;
    struct str number = str_of(text);
    number.len -= str_ends_with(number, "%");
    if (!number_parse_float(number, percent) || !(*percent > 0))
        return error_new("'%s' is not a percentage above 0, such as 2 or 0.5%%", text);
    return NULL;
}

#define FIELD(name) offsetof(struct experiment_plan, name)

static const struct option_spec rounds_options[] = {
    {"precision", "PERCENT", set_precision, FIELD(question.precision_percent),
     "without --runs or a gate, go on until the change is known to within this (default 1)"},
    {"max-time", "T", option_set_duration, FIELD(max_time_ns),
     "without --runs, stop after T in all, once there are ten rounds (default 30s)"},
    {"duet", NULL, option_set_flag, FIELD(has_duets),
     "run the commands together on one CPU, so that they meet the same noise"},
    {0},
};

const struct option_group rounds_option_group = {NULL, rounds_options};

// Returns the name of an option that rules duets out, or NULL.
static const char *obstacle_to_duets(const struct experiment_plan *plan,
                                     const struct record_options *record)
{
    if (plan->runner.profiler)
        return "--profiler";
    if (plan->runner.server.load)
        return "--load";
    if (plan->runner.measures.list.len)
        return "--measure";
    if (record->records_waiting)
        return "--wall";
    if (record->records_locks)
        return "--locks";
    return record->duration_ns ? "--duration" : NULL;
}

struct error *rounds_options_apply(struct experiment_plan *plan,
                                   const struct record_options *record,
                                   const struct verdict_settings *comparison)
{
    struct question *question = &plan->question;
    if (plan->has_duets && obstacle_to_duets(plan, record))
        return error_new("--duet compares the CPU time of whole commands, so it doesn't go with %s",
                         obstacle_to_duets(plan, record));
    plan->max_time_ns = plan->max_time_ns ?: DEFAULT_MAX_TIME_NS;
    if (!(question->precision_percent > 0))
        question->precision_percent = DEFAULT_PRECISION_PERCENT;
    question->load = &comparison->load;
    question->compare = &comparison->verdict.compare;
    question->limits = comparison->verdict.has_gate ? &comparison->verdict.limits : NULL;
    return NULL;
}

void rounds_show_step(const struct experiment_step *step)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (step->stage)
        buffer_printf(&text, "%s: ", step->stage);
    buffer_printf(&text, "%s %u", step->kind, step->round);
    if (step->round_count)
        buffer_printf(&text, " of %u", step->round_count);
    if (step->variant)
        buffer_printf(&text, ", running %s", step->variant);
    if (step->look && !isnan(step->look->low)) {
        buffer_add_text(&text, ", so far ");
        amount_print_change(&text, step->look->low);
        buffer_add_text(&text, " to ");
        amount_print_change(&text, step->look->high);
    }
    diagnostics_show_step(buffer_c_str(&text), step->time_left_ns);
}

static bool would_suit_duets(const struct experiment *experiment)
{
    const struct experiment_plan *plan = experiment->plan;
    return experiment_suits_duets(experiment) && !plan->has_duets &&
           !obstacle_to_duets(plan, experiment->variants.items[0].request.options) &&
           !plan->question.compare->is_normalized;
}

void rounds_advise(const struct experiment *experiment, struct warnings *warnings)
{
    const struct look *look = &experiment->look;
    bool suits_duets = would_suit_duets(experiment);
    if (!experiment->has_looked || look->is_clear || isnan(look->low) ||
        (experiment->plan->rounds && !suits_duets))
        return;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_add_text(&text, "the change is known only to within ±");
    amount_print_percent(&text, (look->high - look->low) / 2);
    if (!experiment->plan->rounds)
        buffer_add_text(&text, experiment->counted_rounds < MAX_OPEN_ROUNDS
                                   ? "; --max-time allows more rounds"
                                   : "; --runs allows more rounds");
    if (suits_duets)
        buffer_add_text(&text, "; these commands keep one CPU busy, so --duet may narrow that "
                               "tenfold, if they can run at the same time");
    warnings_add(warnings, WARNING_NOTE, "%s", buffer_c_str(&text));
}
