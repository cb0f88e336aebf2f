#include "compare/measures.h"

#include <strings.h>

#include "compare/totals.h"
#include "stats/numbers.h"
#include "text/secrets.h"

// Runs take the same time if the sides' medians, and half of all runs, are within this share of the
// overall median. A timer's length is a round number, to which starting and stopping add at most
// the same share and ROUND_SLACK_NS. Below MIN_LENGTH_NS that would fit any time, and a run that
// used less than BUSY_SHARE of a CPU was plainly waiting. All are rules of thumb.
static const double STEADY_SHARE = 0.03, LOOSEST_SHARE = 0.15, ROUND_SHARE = 0.01;
static const double ROUND_SLACK_NS = 5e6, MIN_LENGTH_NS = 5e7, BUSY_SHARE = 0.1;

static const struct scores *scores_of(const struct verdict *verdict, size_t run)
{
    return &verdict->set->runs.items[run].scores;
}

// Fills the observations in the measure's unit, and counts them by side.
static struct error *observe(struct verdict *verdict, struct tested_measure *measure)
{
    struct design design = verdict->set->design;
    struct str unit = measure->kind.unit;
    measure->observations = ARENA_NEW(&verdict->arena, double, design.runs);
    for (size_t run = 0; run < design.runs; run++) {
        const struct score *score = scores_find(scores_of(verdict, run), measure->kind.name);
        measure->observations[run] = score ? score_mean(score) : NAN;
        if (!score)
            continue;
        measure->runs[design_side(design, run)]++;
        if (str_equal(score->kind.unit, unit))
            continue;
        double own_ns = unit_in_nanoseconds(score->kind.unit), usual_ns = unit_in_nanoseconds(unit);
        if (own_ns == 0 || usual_ns == 0)
            return error_new("%s is in '%s' in one run, and in '%s' in another",
                             measure->kind.name.ptr, unit.ptr, score->kind.unit.ptr);
        measure->observations[run] *= own_ns / usual_ns;
    }
    return NULL;
}

// What a timer may go by. The second stands for the CPU time of a thread, and the third is that of
// all threads, which a busy machine disturbs least.
enum timer_clock { BY_WALL, BY_WALL_WITHOUT_QUEUEING, BY_CPU };

// Returns the time that all runs took, give or take `share`, or else 0.
static double steady_length_ns(const struct run_set *set, enum timer_clock clock, double share)
{
    struct design design = set->design;
    AUTO_FREE double *times = NEW(double, design.runs);
    for (size_t run = 0; run < design.runs; run++) {
        const struct run_summary *summary = &set->runs.items[run].summary;
        times[run] = summary->resources[clock == BY_CPU ? RESOURCE_CPU : RESOURCE_WALL] -
                     (clock == BY_WALL_WITHOUT_QUEUEING ? summary->queue_ns : 0);
    }
    double base = numbers_median(times, design.base_runs);
    double new = numbers_median(times + design.base_runs, design_side_runs(design, SIDE_NEW));
    double length = numbers_median(times, design.runs);
    for (size_t run = 0; run < design.runs; run++)
        times[run] = fabs(times[run] - length);
    bool is_steady = fabs(new - base) <= share * length &&
                     numbers_median(times, design.runs) <= share * length / 2;
    return is_steady && length >= MIN_LENGTH_NS ? length : 0;
}

// One significant digit, or 15 or 25.
static bool is_round(double length_ns)
{
    if (length_ns == 0)
        return false;
    double step = pow(10, floor(log10(length_ns)));
    step /= length_ns < 3 * step ? 2 : 1;
    return fmod(length_ns, step) <= ROUND_SHARE * length_ns + ROUND_SLACK_NS;
}

// CPU time is also steady for a set amount of work whose rate changes, so only a round one counts.
static bool takes_same_time(const struct run_set *set, double share, bool must_be_round)
{
    for (enum timer_clock clock = BY_WALL; clock <= BY_CPU; clock++) {
        double length_ns = steady_length_ns(set, clock, share);
        if (must_be_round ? is_round(length_ns) : length_ns > 0 && clock != BY_CPU)
            return true;
    }
    return false;
}

// On a busy machine even a timer is unsteady. But with a set amount of work, time would have
// followed a large change in the rate, so it may vary by a fifth of that.
static bool takes_same_time_at_any_rate(const struct verdict *verdict)
{
    const struct tested_measure *rate = measures_find_work(verdict);
    if (!rate)
        return false;
    struct estimate means = estimate_of_means(verdict->set->design, rate->observations);
    double share = fmin(fabs(log(means.after / means.before)) / 5, LOOSEST_SHARE);
    return takes_same_time(verdict->set, fmax(share, STEADY_SHARE), false);
}

// Results that never vary were not measured: the program may be copying a file that holds them.
static bool has_live_benchmark(const struct verdict *verdict)
{
    VEC_EACH (measure, &verdict->measures)
        for (size_t run = 1; measure->kind.is_benchmark && run < verdict->set->runs.len; run++)
            if (measure->observations[run] != measure->observations[0])
                return true;
    return false;
}

// A program that stops by itself must watch the clock, or else set a timer. A timer leaves no
// samples, but it is punctual, and is set to one significant digit and a tenth of a second or more.
static bool has_sign_of_timer(const struct run_set *set)
{
    static const char *const clocks[] = {"clock_gettime", "gettimeofday", "vdso"};
    for (uint32_t name = 0; name < stack_dict_name_count(&set->dict); name++)
        for (size_t i = 0; i < COUNT_OF(clocks); i++)
            if (str_find(stack_dict_name(&set->dict, name), clocks[i]))
                return true;
    double length_ns = steady_length_ns(set, BY_WALL, ROUND_SHARE);
    return length_ns >= 2 * MIN_LENGTH_NS &&
           fmod(length_ns, pow(10, floor(log10(length_ns)))) <= ROUND_SLACK_NS;
}

// An ordinary program can happen to take a round time. One that also prints something else each
// time is most likely telling how far it got.
static enum run_length find_length(const struct verdict *verdict)
{
    const struct run_set *set = verdict->set;
    // Once a time limit has cut runs of both sides, their totals can hide any change.
    bool was_stopped[SIDE_COUNT] = {false}, are_busy = true, are_timed = false;
    size_t new_outputs = 0;
    VEC_EACH (run, &set->runs) {
        const double *resources = run->summary.resources;
        was_stopped[design_side(set->design, (size_t)(run - set->runs.items))] |=
            run->summary.has_fixed_length;
        are_timed |= resources[RESOURCE_WALL] > 0 || run->bytes.len;
        are_busy &= resources[RESOURCE_CPU] >= BUSY_SHARE * resources[RESOURCE_WALL];
        new_outputs +=
            run > set->runs.items && run->summary.output_digest != run[-1].summary.output_digest;
    }
    if ((was_stopped[SIDE_BASE] && was_stopped[SIDE_NEW]) || has_live_benchmark(verdict) ||
        (verdict->measures.len && (!are_timed || verdict->is_normalized)) ||
        takes_same_time_at_any_rate(verdict))
        return LENGTH_FIXED;
    if (verdict->has_too_few_runs || !are_busy || !takes_same_time(set, ROUND_SHARE, true))
        return LENGTH_FREE;
    if (verdict->measures.len || 2 * new_outputs >= set->runs.len)
        return LENGTH_FIXED;
    return has_sign_of_timer(set) ? LENGTH_SUSPECT : LENGTH_FREE;
}

struct error *measures_gather(struct verdict *verdict)
{
    CLEANUP(intern_deinit) struct intern_table names = {0};
    size_t count = 0;
    bool has_profile = false;
    VEC_EACH (run, &verdict->set->runs) {
        has_profile |= run->bytes.len || run->summary.resources[RESOURCE_WALL] > 0;
        VEC_EACH (score, &run->scores.list) {
            if (intern_add(&names, score->kind.name) <= count)
                continue;
            count++;
            struct tested_measure measure = {score->kind};
            TRY(observe(verdict, &measure));
            bool is_shared = measure.runs[SIDE_BASE] && measure.runs[SIDE_NEW];
            VEC_PUSH(is_shared ? &verdict->measures : &verdict->unmatched_measures, measure);
        }
    }
    const measure_list *unmatched = &verdict->unmatched_measures;
    if (unmatched->len && !verdict->measures.len && !has_profile)
        return error_new("the sides have no benchmark in common: base has %s, and new has %s",
                         unmatched->items[0].kind.name.ptr, VEC_LAST(unmatched).kind.name.ptr);
    verdict->length = find_length(verdict);
    VEC_EACH (measure, unmatched)
        if (measure->kind.is_benchmark)
            verdict->length = LENGTH_FIXED;
    return NULL;
}

// A ratio needs positive amounts, but a count of allocations is often 0.
static struct estimate test_difference(struct design design, const double *observations,
                                       double level)
{
    static const double RESOLUTION = 1e-6;
    double size = 0;
    for (size_t run = 0; run < design.runs; run++)
        size = fmax(size, fabs(observations[run]));
    if (size == 0)
        return (struct estimate){.p = 1};
    struct estimate estimate =
        observations_estimate(design, observations, pow(RESOLUTION * size, 2));
    estimate_allow_for_looks(
        &estimate, design,
        observations_uncertainty(design, observations, pow(RESOLUTION * size, 2)));
    double least = MIN_SHARE * fabs(estimate.before);
    estimate.is_significant = estimate.p <= level && fabs(estimate.delta) >= least;
    estimate.is_beyond_drift = observations_is_beyond_drift(design, observations, least);
    return estimate;
}

static struct estimate test_measure(struct design all, const struct tested_measure *measure,
                                    double level)
{
    struct design design = {measure->runs[SIDE_BASE], .alpha_share = all.alpha_share};
    AUTO_FREE double *present = NEW(double, all.runs);
    bool are_positive = true;
    for (size_t run = 0; run < all.runs; run++) {
        if (isnan(measure->observations[run]))
            continue;
        present[design.runs++] = measure->observations[run];
        are_positive &= measure->observations[run] > 0;
    }
    design.pairs = design.runs == all.runs ? all.pairs : 0;
    if (design.runs < MIN_RUNS)
        return estimate_of_means(design, present);
    return are_positive ? totals_test_amounts(design, present, level)
                        : test_difference(design, present, level);
}

void measures_test(struct verdict *verdict, double level)
{
    VEC_EACH (measure, &verdict->measures)
        measure->estimate =
            test_measure(verdict->set->design, measure, level / (double)verdict->measures.len);
}

void command_names_mask(struct str *const *names, size_t count, struct arena *arena)
{
    CLEANUP(buffer_deinit) struct buffer all = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&all, "%s\n", names[i]->ptr);
    CLEANUP(intern_deinit) struct intern_table taken = {0};
    for (size_t i = 0, start = 0; i < count; i++) {
        struct str name = *names[i];
        CLEANUP(buffer_deinit) struct buffer others = {0}, masked = {0};
        buffer_add(&others, str_first(buffer_str(&all), start));
        start += strlen(name.ptr) + 1;
        buffer_add(&others, str_skip(buffer_str(&all), start));
        secrets_mask_compared(&masked, name, buffer_str(&others));
        if (intern_find(&taken, buffer_str(&masked)) != NO_ID)
            buffer_printf(&masked, " #%zu", i + 1);
        intern_add(&taken, buffer_str(&masked));
        *names[i] = arena_copy(arena, buffer_str(&masked));
    }
}

void measures_mask_commands(struct verdict *verdict)
{
    VEC(struct str *) names = {0};
    measure_list *lists[] = {&verdict->measures, &verdict->unmatched_measures};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_EACH (measure, lists[i])
            if (measure->kind.is_command)
                VEC_PUSH(&names, &measure->kind.name);
    command_names_mask(names.items, names.len, &verdict->arena);
    VEC_FREE(&names);
}

bool measure_is_benchmark_speed(const struct tested_measure *measure)
{
    const struct measure_kind *kind = &measure->kind;
    return kind->is_benchmark &&
           (str_is(kind->unit, UNIT_NANOSECONDS) || str_is(kind->unit, UNIT_OPERATIONS_A_SECOND));
}

// More is also better of a hit ratio, and only its name can tell that from a count of work.
static bool is_named_like_share(struct str name)
{
    static const char *const words[] = {"ratio", "percent", "pct", "%", "hit", "accura", "quality"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        const char *found = strcasestr(name.ptr, words[i]);
        if (found && strncasecmp(found, "ration", strlen("ration")) != 0) // as in "operations"
            return true;
    }
    return false;
}

const struct tested_measure *measures_find_work(const struct verdict *verdict)
{
    VEC_EACH (measure, &verdict->measures) {
        bool is_work = !measure->kind.is_benchmark && measure->kind.is_higher_better &&
                       !is_named_like_share(measure->kind.name);
        for (size_t run = 0; run < verdict->set->runs.len; run++)
            is_work &= measure->observations[run] > 0;
        if (is_work)
            return measure;
    }
    return NULL;
}
