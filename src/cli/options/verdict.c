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

static struct error *find_limit(struct gate_limits *limits, struct str name,
                                struct gate_limit **limit)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (unsigned subject = 0; subject < GATE_SUBJECT_COUNT; subject++) {
        *limit = &limits->own[subject];
        if (str_is(name, gate_subject_key(subject)))
            return NULL;
        buffer_printf(&names, "%s%s", subject ? ", " : "", gate_subject_key(subject));
    }
    return error_new("'%.*s' can't be limited; choose from %s", STR_ARGS(name),
                     buffer_c_str(&names));
}

static struct error *set_gate(const struct option_spec *spec, void *field, const char *text)
{
    struct verdict_options *options = field;
    struct gate_limit *limit = &options->limits.time;
    const char *equals = strrchr(text, '=');
    if (equals) {
        TRY(find_limit(&options->limits, str_between(text, equals), &limit));
        text = equals + 1;
    }
    struct str number = str_of(text);
    number.len -= str_ends_with(number, "%");
    if (!number_parse_float(number, &limit->percent) || limit->percent < 0)
        return error_new("'%s' is not a percentage, such as 2 or 0.5%%", text);
    options->has_gate = limit->is_set = true;
    return NULL;
}

static void test_options_init(void *settings)
{
    ((struct compare_options *)settings)->alpha = 0.05;
}

#define TEST_FIELD(name) offsetof(struct compare_options, name)

static const struct option_spec test_options[] = {
    {"interleaved", NULL, option_set_flag, TEST_FIELD(is_interleaved),
     "the sides were recorded in turns, so rule out drift, and compare equal sides in pairs"},
    {"normalize", NULL, option_set_flag, TEST_FIELD(is_normalized),
     "compare shares of the total, for recordings of a fixed length", .letter = 'n'},
    {"alpha", "P", set_alpha, TEST_FIELD(alpha), "the chance of any false alarm (default 0.05)"},
    {"method", "NAME", option_set_word, TEST_FIELD(method),
     "auto, or hotelling for the test of arXiv 2301.08941", .words = method_words},
    {0},
};

const struct option_group test_option_group = {"Telling changes from noise", test_options,
                                               test_options_init};

#define FIELD(name) offsetof(struct verdict_options, name)

static const struct option_spec verdict_options[] = {
    {"fail-above", "[NAME=]PERCENT", set_gate, 0,
     "exit with 1 if time rose significantly, and by more than this; or, with a NAME, if wall, "
     "cpu, peak_memory or total did; may be repeated"},
    {"json", NULL, option_set_flag, FIELD(wants_json), "print one JSON object"},
    {"markdown", NULL, option_set_flag, FIELD(wants_markdown),
     "print Markdown, for a pull request"},
    {0},
};

const struct option_group verdict_option_group = {"The verdict", verdict_options};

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

struct error *verdict_settings_check(const struct verdict_settings *settings)
{
    if (settings->verdict.wants_json && settings->verdict.wants_markdown)
        return error_new("choose one of --json and --markdown");
    if (settings->load.view.reverse)
        return error_new("--reverse would take callers for callees; 'scorch diff' "
                         "draws a reversed graph");
    return NULL;
}
