#include "stats/steps.h"

#include <math.h>

#include "base/memory.h"
#include "stats/distribution.h"
#include "stats/shift.h"

// Unless it says otherwise, a threshold here was tuned as those of shift.c were.

// A step is tested on so many points a side at most. More would find only steps that are too small
// to place, and would take slow drift for them.
enum { REACH = 48, WIDEST_SUM = 32, FARTHEST_MOVE = 5 };

// In standard errors, and far below what a test demands.
static const double PROPOSED = 3.5;

// Of alpha. The places for a step share the last equally. The rest is a margin, since the model of
// the noise is chosen from the same few points.
static const double NEWEST_SHARE = 0.1, CREEP_SHARE = 0.1, STEPS_SHARE = 0.2;

// In standard deviations of one point. The place of a smaller step would be a guess.
static const double MIN_STEP = 1, MIN_CREEP = 2;

// Enough small steps would explain any drift, and make each other look significant. So a step must
// also hold when only the steps of this many standard deviations are granted.
static const double SHARP_STEP = 3;

// A place is ruled out if it fits worse than the best by so many variances. 7.35 would give 95% in
// a long history of normal noise (Siegmund, International Statistical Review 56, 1988).
static const double WORSE_FIT = 9;

// Creep takes so many points, and must amount to so many of the smallest step.
enum { SHORTEST_CREEP = 8, STEPS_IN_CREEP = 2 };

// Spikes are a habit of the history from this number on, and this share of its points.
static const double HABIT_COUNT = 2, HABIT_SHARE = 0.02;

struct finder {
    const struct step_search *search;
    struct curve curve;
    id_list cuts;             // the steps so far, as places among the curve's points
    VEC(struct shift) shifts; // by cut
};

static void finder_deinit(struct finder *finder)
{
    curve_deinit(&finder->curve);
    VEC_FREE(&finder->cuts);
    VEC_FREE(&finder->shifts);
}

// The segment before the cut `i` starts here, and the one after it ends there.
static size_t start_before(const struct finder *finder, size_t i)
{
    return i ? finder->cuts.items[i - 1] : 0;
}

static size_t end_after(const struct finder *finder, size_t i)
{
    return i + 1 < finder->cuts.len ? finder->cuts.items[i + 1] : finder->curve.points.len;
}

static size_t reach_back(size_t from, size_t reach, size_t limit)
{
    return from - MIN(reach, from - limit);
}

// ---- Proposing.

// Adds to `cuts` the places in a segment where the means of `width` points on either side differ
// most. `sums` are the running sums of the levels.
static void propose_in(const struct curve *curve, const double *sums, size_t start, size_t end,
                       size_t width, id_list *cuts)
{
    size_t best = 0;
    double best_score = 0;
    for (size_t split = start + 1; split < end; split++) {
        if (best && split > best + width) {
            VEC_PUSH(cuts, (uint32_t)best);
            start = best;
            best = 0;
        }
        size_t first = reach_back(split, width, start), last = MIN(split + width, end);
        double left = (double)(split - first), right = (double)(last - split);
        double gap = (sums[last] - sums[split]) * left - (sums[split] - sums[first]) * right;
        double noise = curve->points.items[split].noise;
        double score = gap * gap / (left * right * (left + right) * noise * noise);
        if (score > (best ? best_score : PROPOSED * PROPOSED)) {
            best = split;
            best_score = score;
        }
    }
    if (best)
        VEC_PUSH(cuts, (uint32_t)best);
}

static void propose(struct finder *finder)
{
    const struct curve *curve = &finder->curve;
    AUTO_FREE double *sums = NEW(double, curve->points.len + 1);
    for (size_t i = 0; i < curve->points.len; i++)
        sums[i + 1] = sums[i] + curve->points.items[i].level - curve->points.items[0].level;
    for (size_t width = 1; width <= WIDEST_SUM; width *= 2) {
        id_list cuts = {0};
        for (size_t i = 0; i <= finder->cuts.len; i++) {
            size_t end = i < finder->cuts.len ? finder->cuts.items[i] : curve->points.len;
            propose_in(curve, sums, start_before(finder, i), end, width, &cuts);
            if (i < finder->cuts.len)
                VEC_PUSH(&cuts, (uint32_t)end);
        }
        VEC_FREE(&finder->cuts);
        finder->cuts = cuts;
    }
}

// ---- Placing and testing.

// What a step would take from the sum of squares, at each place between a cut's neighbours.
struct gains {
    size_t start, end;
    double items[2 * REACH];
};

static void find_gains(const struct finder *finder, size_t i, struct gains *gains)
{
    size_t cut = finder->cuts.items[i];
    gains->start = reach_back(cut, REACH, start_before(finder, i));
    gains->end = MIN(cut + REACH, end_after(finder, i));
    double centred[2 * REACH], weights[2 * REACH], sum = 0;
    curve_centre(&finder->curve, gains->start, gains->end, NULL, centred);
    curve_weigh_splits(&finder->curve, gains->start, gains->end, weights);
    for (size_t at = 0; at < gains->end - gains->start; at++) {
        gains->items[at] = weights[at] > 1e-9 ? sum * sum / weights[at] : 0;
        sum += centred[at];
    }
}

static void move_to_best_place(struct finder *finder, size_t i)
{
    struct gains gains;
    find_gains(finder, i, &gains);
    uint32_t *cut = &finder->cuts.items[i];
    size_t end = MIN(*cut + FARTHEST_MOVE + 1, gains.end);
    for (size_t at = reach_back(*cut, FARTHEST_MOVE, gains.start + 1); at < end; at++)
        if (gains.items[at - gains.start] > gains.items[*cut - gains.start])
            *cut = (uint32_t)at;
}

// `next` is the first cut that isn't before the split. Other cuts that are smaller than `least`, in
// standard deviations of the differences between neighbours, are left as noise.
static struct shift test_split(const struct finder *finder, size_t split, size_t next, double least)
{
    uint32_t others[2 * REACH];
    struct stretch stretch = {&finder->curve, reach_back(split, REACH, 0),
                              MIN(split + REACH, finder->curve.points.len), others};
    const uint32_t *cuts = finder->cuts.items;
    while (next && cuts[next - 1] > stretch.start)
        next--;
    for (; next < finder->cuts.len && cuts[next] < stretch.end; next++)
        if (cuts[next] != split &&
            (least == 0 || fabs(finder->shifts.items[next].size) >=
                               least * finder->curve.points.items[cuts[next]].noise))
            others[stretch.cut_count++] = cuts[next];
    return shift_test_step(stretch, split);
}

// The mean level of some points, as the machine of the point `at` would read it.
static double level_of(const struct curve *curve, size_t start, size_t end, size_t at)
{
    double sum = 0;
    for (size_t i = start; i < end; i++)
        sum += curve->points.items[i].level;
    uint32_t machine = curve->readings.items[curve->points.items[at].first_reading].machine;
    return sum / (double)(end - start) + curve->offsets[machine];
}

static struct estimate estimate_from(const struct curve *curve, double before, struct shift shift)
{
    struct estimate estimate =
        estimate_untested(curve_value(curve, before), curve_value(curve, before + shift.size));
    estimate.p = shift.p;
    return estimate;
}

static void add_interval(const struct curve *curve, double before, struct shift shift,
                         struct estimate *estimate)
{
    if (isinf(shift.error))
        return;
    double margin = shift.error * student_critical(1 - CONFIDENCE, shift.df);
    estimate->low = curve_value(curve, before + shift.size - margin) - estimate->before;
    estimate->high = curve_value(curve, before + shift.size + margin) - estimate->before;
}

static double level_before(const struct finder *finder, size_t start, size_t split,
                           struct shift shift)
{
    size_t reach = shift.is_on_slope ? LONGEST_SPIKE : REACH;
    return level_of(&finder->curve, reach_back(split, reach, start), split, split);
}

static bool is_large(const struct step_search *search, const struct estimate *estimate,
                     double times)
{
    return fabs(estimate->delta) >=
           times * fmax(search->least_amount, search->least_share * fabs(estimate->before));
}

// Near either end, a step may be a spike that had no room to come back. It is taken for one if the
// history has a habit of spikes like it. At the oldest end less is at stake, so one such spike will
// do, and a single run is never believed once a few others contradict it.
static bool is_like_spikes(const struct curve *curve, size_t cut, struct shift shift)
{
    if (cut == 1 && curve->points.items[0].runs == 1 && curve->points.len > 2 * LONGEST_SPIKE)
        return true;
    double alike = 0, points = (double)(curve->points.len + curve->spikes.len);
    VEC_EACH (spike, &curve->spikes)
        alike += fabs(spike->spike) >= fabs(shift.size) / 2 &&
                 (spike == curve->spikes.items || spike[-1].point + 1 < spike->point);
    return alike >= (cut <= LONGEST_SPIKE ? 1 : HABIT_COUNT) &&
           pow(alike / points, ceil(shift.weight)) >= HABIT_SHARE;
}

// Whether a stronger step undoes it within a few points. That is a spike too, but a low one.
static bool is_undone(const struct finder *finder, size_t i)
{
    const struct shift *shifts = finder->shifts.items;
    for (size_t other = i ? i - 1 : 1; other <= i + 1 && other < finder->cuts.len; other += 2)
        if (labs((long)finder->cuts.items[other] - (long)finder->cuts.items[i]) <= LONGEST_SPIKE &&
            shifts[other].size * shifts[i].size < 0 && shifts[other].p <= shifts[i].p)
            return true;
    return false;
}

static double share_of_alpha(const struct curve *curve, size_t cut)
{
    return STEPS_SHARE / (double)(curve->points.len - 1) +
           (cut + 1 == curve->points.len ? NEWEST_SHARE : 0);
}

static double least_alpha(const struct finder *finder, size_t i)
{
    size_t cut = finder->cuts.items[i];
    double p = finder->shifts.items[i].p;
    if (finder->cuts.len > 1)
        p = fmax(p, test_split(finder, cut, i, SHARP_STEP).p);
    return p / share_of_alpha(&finder->curve, cut);
}

static bool holds(const struct finder *finder, size_t i)
{
    const struct curve *curve = &finder->curve;
    struct shift shift = finder->shifts.items[i];
    size_t cut = finder->cuts.items[i];
    double alpha = finder->search->alpha;
    if (shift.p > alpha * share_of_alpha(curve, cut) || fabs(shift.size) < MIN_STEP * shift.noise)
        return false;
    struct estimate estimate =
        estimate_from(curve, level_before(finder, start_before(finder, i), cut, shift), shift);
    return is_large(finder->search, &estimate, 1) && !is_like_spikes(curve, cut, shift) &&
           !is_undone(finder, i) && least_alpha(finder, i) <= alpha;
}

// Drops each cut that fails, unless a neighbour fails worse: without that one, it may yet hold.
static bool drop_weakest(struct finder *finder)
{
    size_t count = finder->cuts.len, kept = 0;
    AUTO_FREE double *weakness = NEW(double, count + 2); // by cut, from 1
    for (size_t i = 0; i < count; i++)
        weakness[i + 1] = holds(finder, i) ? 0 : finder->shifts.items[i].p + 1e-300;
    for (size_t i = 0; i < count; i++)
        if (weakness[i + 1] == 0 || weakness[i + 1] < fmax(weakness[i], weakness[i + 2]))
            finder->cuts.items[kept++] = finder->cuts.items[i];
    finder->cuts.len = kept;
    return kept < count;
}

static void settle(struct finder *finder)
{
    do {
        VEC_RESIZE(&finder->shifts, finder->cuts.len, 0);
        for (size_t i = 0; i < finder->cuts.len; i++)
            move_to_best_place(finder, i);
        for (size_t i = 0; i < finder->cuts.len; i++)
            finder->shifts.items[i] = test_split(finder, finder->cuts.items[i], i, 0);
    } while (drop_weakest(finder));
}

static struct level_change describe_step(const struct finder *finder, size_t i)
{
    const struct curve *curve = &finder->curve;
    const struct curve_point *points = curve->points.items;
    struct shift shift = finder->shifts.items[i];
    size_t cut = finder->cuts.items[i], first = cut, last = cut;
    struct gains gains;
    find_gains(finder, i, &gains);
    double least = gains.items[cut - gains.start] - WORSE_FIT * shift.noise * shift.noise;
    // On a slope every place gains, but there a step holds only if it is a sharp one.
    for (size_t at = gains.start + 1; at < gains.end && !shift.is_on_slope; at++)
        if (gains.items[at - gains.start] >= least) {
            first = MIN(first, at);
            last = MAX(last, at);
        }
    struct level_change step = {points[cut].point, points[first - 1].point + 1, points[last].point};
    // A spike that overshoots the new level is its start.
    for (size_t at = curve->spikes.len; at--;) {
        const struct curve_point *spike = &curve->spikes.items[at];
        if (spike->point + 1 == step.point && spike->spike * shift.size > 0)
            step.point--;
    }
    double before = level_before(finder, start_before(finder, i), cut, shift);
    step.estimate = estimate_from(curve, before, shift);
    add_interval(curve, before, shift, &step.estimate);
    step.least_alpha = least_alpha(finder, i);
    step.estimate.is_significant = step.estimate.is_beyond_drift = true;
    return step;
}

static struct estimate estimate_newest(const struct finder *finder)
{
    size_t split = finder->curve.points.len - 1, next = finder->cuts.len;
    next -= next && VEC_LAST(&finder->cuts) == split;
    struct shift shift = test_split(finder, split, next, 0);
    double before = level_before(finder, start_before(finder, next), split, shift);
    struct estimate estimate = estimate_from(&finder->curve, before, shift);
    add_interval(&finder->curve, before, shift, &estimate);
    return estimate;
}

// ---- Creep.

// Running sums of the levels without the steps, centred, and of those times their places.
struct ramp_sums {
    size_t count;
    double *plain, *weighted;
};

static void ramp_sums_deinit(struct ramp_sums *sums)
{
    free(sums->plain);
    free(sums->weighted);
}

static void ramp_sums_init(struct ramp_sums *sums, const struct finder *finder)
{
    size_t count = finder->curve.points.len;
    *sums = (struct ramp_sums){count, NEW(double, count + 1), NEW(double, count + 1)};
    AUTO_FREE double *levels = NEW(double, count);
    double stepped = 0, mean = 0;
    for (size_t i = 0, next = 0; i < count; i++) {
        if (next < finder->cuts.len && finder->cuts.items[next] == i)
            stepped += finder->shifts.items[next++].size;
        levels[i] = finder->curve.points.items[i].level - stepped;
        mean += levels[i] / (double)count;
    }
    for (size_t i = 0; i < count; i++) {
        sums->plain[i + 1] = sums->plain[i] + levels[i] - mean;
        sums->weighted[i + 1] = sums->weighted[i] + (levels[i] - mean) * (double)i;
    }
}

// What a ramp would take from the sum of squares.
static double ramp_gain(const struct ramp_sums *sums, size_t from, size_t to)
{
    double width = (double)(to - from), after = (double)(sums->count - to);
    double xy = (sums->weighted[to] - sums->weighted[from] -
                 (double)from * (sums->plain[to] - sums->plain[from])) /
                    width -
                sums->plain[to];
    double x = (width - 1) / 2 + after, xx = (width - 1) * (2 * width - 1) / (6 * width) + after;
    return xy * xy / (xx - x * x / (double)sums->count);
}

// Moves each end in turn. The ramp takes all of the history, unless a part fits clearly better.
static void fit_ramp(const struct finder *finder, size_t *from, size_t *to)
{
    enum { ROUNDS = 3, WIDTH = SHORTEST_CREEP - 1 };
    CLEANUP(ramp_sums_deinit) struct ramp_sums sums;
    ramp_sums_init(&sums, finder);
    size_t last = sums.count - 1, start = 0, end = last;
    double whole = ramp_gain(&sums, start, end), best = whole;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        bool moves_start = round % 2 == 0;
        for (size_t at = moves_start ? 0 : start + WIDTH; at <= (moves_start ? end - WIDTH : last);
             at++) {
            double gain = moves_start ? ramp_gain(&sums, at, end) : ramp_gain(&sums, start, at);
            if (gain > best) {
                best = gain;
                *(moves_start ? &start : &end) = at;
            }
        }
    }
    bool is_part = best - whole > WORSE_FIT * pow(finder->curve.points.items[end].noise, 2);
    *from = is_part ? start : 0;
    *to = is_part ? end : last;
}

static bool find_creep(const struct finder *finder, struct level_change *creep)
{
    const struct curve *curve = &finder->curve;
    size_t count = curve->points.len, from, to;
    if (count < SHORTEST_CREEP)
        return false;
    fit_ramp(finder, &from, &to);
    struct stretch all = {curve, 0, count, finder->cuts.items, finder->cuts.len};
    struct shift shift = shift_test_ramp(all, from, to);
    double tries = to - from + 1 < count ? (double)count : 1;
    if (shift.p * tries > finder->search->alpha * CREEP_SHARE ||
        fabs(shift.size) < MIN_CREEP * shift.noise)
        return false;
    double before =
        level_of(curve, from, from + LONGEST_SPIKE, to) - shift.size / (double)(to - from);
    uint32_t end = curve->points.items[to].point;
    *creep =
        (struct level_change){end, curve->points.items[from].point, end,
                              estimate_from(curve, before, shift), shift.p * tries / CREEP_SHARE};
    add_interval(curve, before, shift, &creep->estimate);
    creep->estimate.is_significant = creep->estimate.is_beyond_drift = true;
    return is_large(finder->search, &creep->estimate, STEPS_IN_CREEP);
}

void course_find(struct course *course, const struct step_search *search, double *levels)
{
    CLEANUP(finder_deinit) struct finder finder = {search};
    const struct curve *curve = &finder.curve;
    curve_init(&finder.curve, &search->runs);
    course->newest = estimate_untested(NAN, NAN);
    if (!curve->points.len)
        return;
    double offset = curve->offsets[VEC_LAST(&curve->readings).machine];
    const curve_point_list *lists[] = {&curve->points, &curve->spikes};
    for (size_t i = 0; levels && i < COUNT_OF(lists); i++)
        VEC_EACH (point, lists[i])
            levels[point->point] = curve_value(curve, point->level + offset);
    VEC_EACH (spike, &curve->spikes)
        VEC_PUSH(&course->spikes, spike->point);
    if (curve->points.len < 2)
        return;

    propose(&finder);
    settle(&finder);
    for (size_t i = 0; i < finder.cuts.len; i++)
        VEC_PUSH(&course->steps, describe_step(&finder, i));
    course->newest = estimate_newest(&finder);
    course->has_creep = find_creep(&finder, &course->creep);
}

void course_deinit(struct course *course)
{
    VEC_FREE(&course->steps);
    VEC_FREE(&course->spikes);
}
