#include "stats/bisection.h"

#include <math.h>

#include "base/memory.h"
#include "stats/numbers.h"
#include "stats/two_sample.h"

// Amounts here are shares of the rise between the ends. All constants were tuned on the simulation
// of tests/unit/test_bisection.c.
enum { MAX_PASSES = 8, MAX_BATCHES = 8, MAX_SECOND_OPINIONS = 4, MAX_REST_BATCHES = 3 };
enum { MIN_STEP_ROUNDS = 3, MIN_TO_CONFIRM = 10, MAX_STEP_ROUNDS = 30 };

// The logarithm of the odds that a judgement needs, at first and once the search has gone back.
static const double FIRST_EVIDENCE = 4, LATER_EVIDENCE = 7;

// In standard errors. One test passes the first by chance once in 2,000. A search that went wrong
// tries several times, so a version that is to be blamed must pass the second.
static const double CLEAR_Z = 3.3, BLAME_Z = 4;

// A smaller standard error than this can't change a decision that matters.
static const double SMALL_ERROR = 0.08;

// Moving code about can cost a little too. So a step below the first of these shares counts only
// if the search has come to it twice, and one below the second never does.
static const double MAJOR_STEP = 0.4, MINOR_STEP = 0.15;

void difference_list_deinit(difference_list *differences)
{
    VEC_FREE(differences);
}

// Winsorizes at three standard deviations from the median, going by the median deviation.
static struct rise summarize(const difference_list *differences, double least_noise)
{
    static const double MAD_TO_DEVIATION = 1.4826;
    size_t count = differences->len;
    if (!count)
        return (struct rise){0};
    AUTO_FREE double *work = NEW(double, count);
    memcpy(work, differences->items, count * sizeof *work);
    double middle = numbers_median(work, count), sum = 0;
    for (size_t i = 0; i < count; i++)
        work[i] = fabs(work[i] - middle);
    double reach = 3 * fmax(MAD_TO_DEVIATION * numbers_median(work, count), least_noise);
    for (size_t i = 0; i < count; i++)
        sum += work[i] = fmin(fmax(differences->items[i], middle - reach), middle + reach);
    return (struct rise){sum / (double)count, sqrt(numbers_squared_deviations(work, count) /
                                                   (double)MAX(count - 1, (size_t)1))};
}

struct rise rise_of(const difference_list *differences)
{
    return summarize(differences, 0);
}

// The batches for one purpose and two places.
struct series {
    struct batch first; // that still counts
    unsigned count;
    difference_list differences;
    double level, error;
    unsigned checks; // that it has been through
};

struct search {
    struct bisection bisection;
    struct bisection_lab lab;
    bool *is_broken; // by place
    VEC(struct series *) series;
    double threshold, evidence;
};

static void search_deinit(struct search *search)
{
    VEC_EACH (series, &search->series) {
        difference_list_deinit(&(*series)->differences);
        free(*series);
    }
    VEC_FREE(&search->series);
    free(search->is_broken);
}

static struct series *series_for(struct search *search, enum batch_purpose purpose, size_t before,
                                 size_t after)
{
    VEC_EACH (series, &search->series) {
        struct batch first = (*series)->first;
        if (first.purpose == purpose && first.before == before && first.after == after)
            return *series;
    }
    VEC_PUSH(&search->series, NEW(struct series, 1));
    VEC_LAST(&search->series)->first = (struct batch){purpose, before, after};
    return VEC_LAST(&search->series);
}

static void series_forget(struct series *series)
{
    series->first.number += series->count;
    series->count = 0;
    series->differences.len = 0;
}

// Enough for that standard error, if the noise is that of the ends.
static unsigned rounds_for(const struct search *search, double error, unsigned fewest)
{
    struct rise ends = search->bisection.rise;
    return (unsigned)fmin(fmax(ceil(pow(ends.noise / ends.size / error, 2)), fewest),
                          MAX_STEP_ROUNDS);
}

// A few rounds can agree by chance, so the ends' noise has a say in the error, as of some rounds.
static struct error *series_extend(struct search *search, struct series *series, unsigned rounds,
                                   unsigned steps_left)
{
    enum { PRIOR_ROUNDS = 4 };
    struct batch batch = series->first;
    batch.number += series->count++;
    batch.rounds = rounds;
    batch.steps_left = steps_left;
    size_t known = series->differences.len;
    TRY(search->lab.measure(search->lab.arg, batch, &series->differences));
    if (series->differences.len == known) {
        search->is_broken[batch.after] = true;
        return search->lab.hear(search->lab.arg, batch.after, JUDGED_BROKEN);
    }
    struct rise ends = search->bisection.rise, own = summarize(&series->differences, ends.noise);
    double count = (double)series->differences.len;
    double variance = ((count - 1) * pow(own.noise, 2) + PRIOR_ROUNDS * pow(ends.noise, 2)) /
                      (count - 1 + PRIOR_ROUNDS);
    series->level = own.size / ends.size;
    series->error = sqrt(variance / count) / ends.size;
    return NULL;
}

// Between two normal distributions a whole rise apart, the logarithm of the odds is the distance
// from their middle, over the variance.
static bool is_judged(const struct search *search, const struct series *series)
{
    return series->count &&
           (fabs(series->level - search->threshold) >= search->evidence * pow(series->error, 2) ||
            series->error < SMALL_ERROR || series->count == MAX_BATCHES);
}

// A place that has been measured costs nothing. Otherwise it is the middle of the longest stretch
// without a broken version, since those tend to come in a row. Returns 0 if there is none.
static size_t choose_place(const struct search *search, size_t low, size_t high)
{
    VEC_EACH (series, &search->series) {
        size_t place = (*series)->first.after;
        if ((*series)->first.purpose == BATCH_JUDGES && (*series)->count && place > low &&
            place < high && !search->is_broken[place])
            return place;
    }
    size_t chosen = 0, longest = 1;
    for (size_t start = low, end = low + 1; end <= high; end++) {
        if (end < high && !search->is_broken[end])
            continue;
        if (end - start > longest) {
            longest = end - start;
            chosen = start + longest / 2;
        }
        start = end;
    }
    return chosen;
}

static struct error *narrow(struct search *search, size_t *low, size_t *high)
{
    *low = 0;
    *high = search->bisection.count - 1;
    unsigned rounds = rounds_for(search, sqrt(0.5 / search->evidence), MIN_STEP_ROUNDS);
    for (size_t place; (place = choose_place(search, *low, *high));) {
        struct series *series = series_for(search, BATCH_JUDGES, 0, place);
        unsigned known = series->count, steps = (unsigned)ceil(log2((double)(*high - *low)));
        while (!search->is_broken[place] && !is_judged(search, series))
            TRY(series_extend(search, series, rounds, steps + 1));
        if (search->is_broken[place])
            continue;
        bool is_bad = series->level > search->threshold;
        *(is_bad ? high : low) = place;
        if (series->count > known)
            TRY(search->lab.hear(search->lab.arg, place, is_bad ? JUDGED_BAD : JUDGED_GOOD));
    }
    return NULL;
}

static bool is_clear_rise(const struct series *series, double least, double z)
{
    return series->level >= fmax(least, z * series->error);
}

static bool is_clearly_below(const struct series *series, double least)
{
    return series->level + (series->error < SMALL_ERROR ? 0 : 1.5 * series->error) < least;
}

static struct error *check(struct search *search, struct series *series, bool *is_confirmed)
{
    double least = series->checks++ ? MINOR_STEP : MAJOR_STEP;
    unsigned rounds = rounds_for(search, 0.8 / CLEAR_Z, MIN_TO_CONFIRM), opinions = 0;
    series_forget(series);
    *is_confirmed = false;
    while (!*is_confirmed && series->count < MAX_BATCHES && opinions < MAX_SECOND_OPINIONS) {
        TRY(series_extend(search, series, rounds, 1));
        if (search->is_broken[series->first.after] || is_clearly_below(series, least))
            break;
        if (!is_clear_rise(series, least, BLAME_Z))
            continue;
        TRY(search->lab.confirm(search->lab.arg, series->first, series->count, is_confirmed));
        opinions++;
    }
    return NULL;
}

// Gives 0 unless the rise is clear.
static struct error *measure_rest(struct search *search, size_t before, size_t after, double *share)
{
    static const double MIN_REST = 0.05;
    struct series *series = series_for(search, BATCH_MEASURES_REST, before, after);
    *share = 0;
    while (before < after && series->count < MAX_REST_BATCHES) {
        TRY(series_extend(search, series, rounds_for(search, 0.25, MIN_STEP_ROUNDS), 1));
        if (search->is_broken[after])
            break;
        if (is_clear_rise(series, MIN_REST, CLEAR_Z))
            *share = series->level;
        if (*share > 0 || is_clearly_below(series, 2 * MINOR_STEP))
            break;
    }
    return NULL;
}

// The machine's speed may have changed since the ends were compared, so a step that seems smaller
// than the whole proves little. The rest is looked for directly.
static struct error *conclude(struct search *search, const struct series *proof,
                              struct bisection_result *result)
{
    static const double NEARLY_ALL = 0.95, MOST = 0.7;
    *result = (struct bisection_result){BISECTION_FOUND, proof->first, proof->count,
                                        proof->level * search->bisection.rise.size, 1};
    if (proof->level >= NEARLY_ALL)
        return NULL;
    size_t last = search->bisection.count - 1;
    TRY(measure_rest(search, 0, proof->first.before, &result->earlier));
    TRY(measure_rest(search, proof->first.after, last, &result->later));
    double whole = proof->level + result->earlier + result->later;
    bool is_whole_line = !proof->first.before && proof->first.after == last;
    if (!is_whole_line && !(whole > proof->level) && proof->level + CLEAR_Z * proof->error < MOST)
        whole = 1; // the rest is too scattered to be found
    result->explained = proof->level / whole;
    result->earlier /= whole;
    result->later /= whole;
    return NULL;
}

struct error *bisection_run(struct bisection bisection, struct bisection_lab lab,
                            struct bisection_result *result)
{
    // Halfway up there may be only a tiny step, with larger ones on either side.
    static const double thresholds[] = {0.5, 0.25, 0.75};
    CLEANUP(search_deinit) struct search search = {bisection, lab, NEW(bool, bisection.count)};
    *result = (struct bisection_result){BISECTION_ENDS_ALIKE};
    size_t low = 0, high = bisection.count - 1;
    bool is_confirmed = !bisection.doubts_ends;
    if (bisection.doubts_ends) {
        struct series *ends = series_for(&search, BATCH_CONFIRMS, low, high);
        TRY(check(&search, ends, &is_confirmed));
        if (!is_confirmed)
            return NULL;
        if (high == 1)
            return conclude(&search, ends, result);
    }
    result->status = BISECTION_UNCONFIRMED;
    for (size_t pass = 0, tried = 0; pass < MAX_PASSES && tried < COUNT_OF(thresholds); pass++) {
        search.threshold = thresholds[tried];
        search.evidence = pass ? LATER_EVIDENCE : FIRST_EVIDENCE;
        TRY(narrow(&search, &low, &high));
        struct series *proof = series_for(&search, BATCH_CONFIRMS, low, high);
        TRY(check(&search, proof, &is_confirmed));
        if (is_confirmed)
            return conclude(&search, proof, result);
        tried += proof->checks > 1;
        series_forget(series_for(&search, BATCH_JUDGES, 0, low));
        series_forget(series_for(&search, BATCH_JUDGES, 0, high));
    }
    return NULL;
}
