#include "cli/options/verdict.h"

#include "base/number.h"

// The permutation test takes 100 / alpha permutations.
static const double MIN_ALPHA = 0.0001, MAX_ALPHA = 0.5;

static struct error *set_alpha(const struct option_spec *spec, void *field, const char *text)
{
    double *alpha = field;
    if (!number_parse_float(str_of(text), alpha) || *alpha < MIN_ALPHA || *alpha > MAX_ALPHA)
        return error_new("'%s' is not a chance from %g to %g", text, MIN_ALPHA, MAX_ALPHA);
    return NULL;
}

// Any other name is a measure's, and those are known only from the runs.
static void set_named_limit(struct gate_limits *limits, struct str name, double percent)
{
    for (unsigned subject = 0; subject < GATE_SUBJECT_COUNT; subject++)
        if (str_is(name, gate_subject_key(subject))) {
            limits->own[subject] = (struct gate_limit){true, percent};
            return;
        }
    VEC_PUSH(&limits->named, {name, percent});
}

static struct error *set_gate(const struct option_spec *spec, void *field, const char *text)
{
    struct verdict_options *options = field;
    const char *equals = strrchr(text, '='), *amount = equals ? equals + 1 : text;
    struct str number = str_of(amount);
    number.len -= str_ends_with(number, "%");
    double percent;
    if (!number_parse_float(number, &percent) || percent < 0)
        return error_new("'%s' is not a percentage, such as 2 or 0.5%%", amount);
    if (equals == text)
        return error_new("'%s' has no name before its '='", text);
    if (equals)
        set_named_limit(&options->limits, str_between(text, equals), percent);
    else
        options->limits.time = (struct gate_limit){true, percent};
    options->has_gate = true;
    return NULL;
}

static void verdict_options_deinit(void *settings)
{
    VEC_FREE(&((struct verdict_options *)settings)->limits.named);
}

static void test_options_init(void *settings)
{
    ((struct compare_options *)settings)->alpha = 0.05;
}

#define TEST_FIELD(name) offsetof(struct compare_options, name)

#define ALPHA_OPTION                                                                               \
    {                                                                                              \
        "alpha", "P", set_alpha, TEST_FIELD(alpha), "the chance of any false alarm (default 0.05)" \
    }

static const struct option_spec test_options[] = {
    {"interleaved", NULL, option_set_flag, TEST_FIELD(is_interleaved),
     "the sides were recorded in turns, so rule out drift, and compare equal sides in pairs"},
    {"normalize", NULL, option_set_flag, TEST_FIELD(is_normalized),
     "compare shares of the total, for recordings of a fixed length", .letter = 'n'},
    ALPHA_OPTION,
    {"method", "NAME", option_set_word, TEST_FIELD(method),
     "auto, or hotelling for the test of arXiv 2301.08941", .words = method_words},
    {0},
};

const struct option_group test_option_group = {"Telling changes from noise", test_options,
                                               test_options_init};

static const struct option_spec alpha_options[] = {ALPHA_OPTION, {0}};

const struct option_group alpha_option_group = {NULL, alpha_options, test_options_init};

#define FIELD(name) offsetof(struct verdict_options, name)

static const struct option_spec verdict_options[] = {
    {"fail-above", "[NAME=]PERCENT", set_gate, 0,
     "exit with 1 if time or a measure got significantly worse, and by more than this; or, with a "
     "NAME, if that measure, wall, cpu, peak_memory, total or a metric of --alloc did; may be "
     "repeated"},
    {"json", NULL, option_set_flag, FIELD(wants_json), "print one JSON object"},
    {"markdown", NULL, option_set_flag, FIELD(wants_markdown),
     "print Markdown, for a pull request"},
    {0},
};

const struct option_group verdict_option_group = {"The verdict", verdict_options,
                                                  .deinit = verdict_options_deinit};

// An event takes about 8 bytes of the page.
enum { DEFAULT_MAX_EVENTS = 1000000 };

static void report_options_init(void *settings)
{
    ((struct report_options *)settings)->max_events = DEFAULT_MAX_EVENTS;
}

#define REPORT_FIELD(name) offsetof(struct report_options, name)

static const struct option_spec report_options[] = {
    {"no-source", NULL, option_set_flag, REPORT_FIELD(omits_source),
     "leave out the source code of the hot functions"},
    {"max-events", "N", option_set_positive, REPORT_FIELD(max_events),
     "sum events into buckets of time if there are more than N (default 1000000)"},
    {0},
};

const struct option_group report_option_group = {"The HTML report", report_options,
                                                 report_options_init};

struct error *verdict_options_check(const struct verdict_options *options)
{
    if (options->wants_json && options->wants_markdown)
        return error_new("choose one of --json and --markdown");
    return NULL;
}

struct error *verdict_settings_check(const struct verdict_settings *settings)
{
    TRY(verdict_options_check(&settings->verdict));
    if (settings->load.view.reverse)
        return error_new("--reverse would take callers for callees; 'scorch diff' "
                         "draws a reversed graph");
    return NULL;
}
