#include "experiment/run_output.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "formats/common/lines.h"
#include "formats/suites/suite.h"

// Results come last, so only the end of a longer output is read.
enum { MAX_OUTPUT_READ = 16 << 20 };

// Enough to tell outputs apart, and too little to give one away.
enum { DIGEST_MASK = 0xfff };

struct error *measure_patterns_add(struct measure_patterns *patterns, struct str name,
                                   const char *source)
{
    VEC_EACH (known, &patterns->list)
        if (str_equal(known->name, name))
            return error_new("'%.*s' is given twice", STR_ARGS(name));
    struct pattern *pattern;
    TRY(pattern_new_for_lines(str_of(source), &pattern));
    VEC_PUSH(&patterns->list, {name, pattern});
    if (!pattern_has_group(pattern))
        return error_new("'%s' needs a group around the number, as in 'took ([0-9.]+)'", source);
    return NULL;
}

void measure_patterns_deinit(struct measure_patterns *patterns)
{
    VEC_EACH (measure, &patterns->list)
        pattern_free(measure->pattern);
    VEC_FREE(&patterns->list);
    VEC_FREE(&patterns->higher_is_better);
    VEC_FREE(&patterns->limited);
}

// Commas part thousands, as in "1,234.5", unless they can't: "0,125" and "12,5" have decimals.
static bool parse_number(struct str text, double *number)
{
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    bool is_grouped = !str_starts_with(text, "0");
    struct str rest = text;
    buffer_add(&plain, str_take_until(&rest, ','));
    while (rest.len) {
        struct str group = str_take_until(&rest, ',');
        is_grouped &= name_before_any(group, ".").len == 3;
        buffer_add(&plain, group);
    }
    if (!is_grouped) {
        plain.len = 0;
        buffer_add(&plain, text);
        buffer_replace(&plain, 0, ',', '.');
    }
    return number_parse_float(buffer_str(&plain), number);
}

static struct str leading_letters(struct str text)
{
    size_t len = 0;
    while (len < text.len && (char_is_word(text.ptr[len]) || text.ptr[len] & 0x80))
        len++;
    return str_first(text, len);
}

// Programs such as wrk choose a unit to suit each number, so what follows the digits matters, even
// outside the group.
static bool parse_amount(struct str group, struct str output, double *value, struct str *unit)
{
    static const struct {
        const char *letters;
        double factor;
    } multiples[] = {{"k,K", 1e3}, {"M", 1e6}, {"G", 1e9}};
    struct str digits = str_trim(group);
    while (digits.len && !char_is_digit(digits.ptr[digits.len - 1]))
        digits.len--;
    if (!parse_number(digits, value))
        return false;
    struct str after = str_between(str_end(digits), str_end(output));
    for (size_t i = 0; i < COUNT_OF(multiples); i++)
        if (str_list_has(str_of(multiples[i].letters), leading_letters(after)))
            *value *= multiples[i].factor;
    struct str word = leading_letters(str_skip(after, str_starts_with(after, " ")));
    *unit = unit_in_nanoseconds(word) > 0 ? word : STR("");
    return isfinite(*value);
}

static struct error *read_measure(struct str output, const struct measure_patterns *patterns,
                                  const struct measure_pattern *measure, struct scores *scores)
{
    enum { LONGEST_SHOWN = 40 };
    struct str group;
    TRY(pattern_find_last_group(measure->pattern, output, &group));
    if (!group.ptr)
        return error_new("printed no %.*s: nothing matches '%s'", STR_ARGS(measure->name),
                         pattern_source(measure->pattern));
    struct measure_kind kind = {measure->name};
    double value;
    if (!parse_amount(group, output, &value, &kind.unit))
        return error_new("printed '%.*s' as its %.*s, which is not a number",
                         STR_ARGS(str_first(group, MIN(group.len, LONGEST_SHOWN))),
                         STR_ARGS(measure->name));
    VEC_EACH (name, &patterns->higher_is_better)
        kind.is_higher_better |= str_is(kind.name, *name);
    scores_add(scores, kind, value);
    return NULL;
}

struct error *scores_read(struct str output, const struct measure_patterns *patterns,
                          struct scores *scores)
{
    CLEANUP(scores_deinit) struct scores benchmarks = {0};
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    VEC_EACH (measure, &patterns->list)
        TRY(read_measure(text_plain(output, &scratch), patterns, measure, scores));
    suites_read_output(output, &benchmarks);
    VEC_EACH (score, &benchmarks.list)
        if (!scores_find(scores, score->kind.name))
            scores_add(scores, score->kind, score_mean(score));
    return NULL;
}

static void note_scores(void *arg, struct profile *profile)
{
    struct run_output *output = arg;
    struct stat status;
    if (!output->fd || fstat(output->fd, &status))
        return;
    size_t size = (size_t)MIN(status.st_size, MAX_OUTPUT_READ);
    // The heap might keep this memory, which would then count in the next command's peak.
    char *bytes = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        memory_exhausted();
    ssize_t count = pread(output->fd, bytes, size, status.st_size - (off_t)size);
    struct str text = {bytes, (size_t)MAX(count, 0)};
    output->was_read = true;
    output->failure = scores_read(text, output->patterns, &output->scores);
    profile_set_scores(profile, &output->scores);
    if (text.len)
        profile_set_number_metadata(profile, STR(META_OUTPUT_DIGEST),
                                    (int64_t)(hash_bytes(text.ptr, text.len) & DIGEST_MASK),
                                    STR(UNIT_COUNT));
    munmap(bytes, size + 1);
}

void run_output_attach(struct run_output *output, struct record_request *request)
{
    request->finisher = (struct profile_finisher){note_scores, output};
}

void run_output_deinit(struct run_output *output)
{
    scores_deinit(&output->scores);
    error_free(output->failure);
}

void expected_scores_deinit(expected_scores *expected)
{
    VEC_EACH (scores, expected)
        scores_deinit(scores);
    VEC_FREE(expected);
}

static bool has_score_for(const struct scores *scores, struct str name)
{
    VEC_EACH (score, &scores->list)
        if (measure_kind_answers_to(&score->kind, name))
            return true;
    return false;
}

static struct error *check_scores(struct run_output *output, expected_scores *expected,
                                  unsigned variant, const char *name)
{
    if (!output->was_read)
        return NULL;
    if (output->failure)
        return error_new("%s %s", name, output->failure->message);
    VEC_EACH (limited, &output->patterns->limited)
        if (!has_score_for(&output->scores, *limited))
            return error_new(
                "'%.*s' has a limit, but %s printed no such measure, and it is not wall, "
                "cpu, peak_memory or total",
                STR_ARGS(*limited), name);
    if (variant >= expected->len)
        VEC_RESIZE(expected, variant + 1, 0);
    struct scores *first = &expected->items[variant];
    VEC_EACH (score, &first->list)
        if (!scores_find(&output->scores, score->kind.name))
            return error_new("%s printed no result for %s this time", name, score->kind.name.ptr);
    VEC_EACH (other, expected)
        if (other->list.len && !output->scores.list.len)
            return error_new("%s printed no benchmark's result, unlike another command", name);
    if (!first->list.len) {
        *first = output->scores;
        output->scores = (struct scores){0};
    }
    return NULL;
}

struct error *run_output_check(struct run_output *output, expected_scores *expected,
                               unsigned variant, const char *name)
{
    return error_as(ERROR_COMMAND_FAILED, check_scores(output, expected, variant, name));
}
