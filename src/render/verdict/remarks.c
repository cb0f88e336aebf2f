// A verdict's totals, and what a reader needs beside them to judge it.
#include "render/verdict/prose.h"

#include "base/number.h"
#include "base/setting.h"
#include "compare/unseen.h"
#include "profile/profile.h"
#include "render/text/amount.h"
#include "render/verdict/measures.h"

// Interrupts and differences in speed are mentioned from these shares on. Both are rules of thumb.
static const double NOTABLE_INTERRUPTS = 0.02, NOTABLE_SPEED_GAP = 0.02;

// Waiting for a CPU is mentioned from this share of the wall time on. CPU time that changed by less
// than this other share hardly changed. These are rules of thumb too.
static const double NOTABLE_QUEUEING = 0.02, SLIGHT_CPU_CHANGE = 0.1;

const char *const resource_names[] = {"wall time", "CPU time", "peak memory"};

// The tests share alpha, so a 95% interval can leave out zero and still not be enough.
const char *prose_doubt(const struct estimate *estimate)
{
    if (estimate_allows_zero(estimate))
        return "within noise";
    return fabs(estimate->delta) < MIN_SHARE * estimate->before ? "too small to count"
                                                                : "borderline";
}

void prose_test_result(const struct prose *prose, const struct estimate *estimate)
{
    if (!isnan(estimate->low)) {
        buffer_add_text(prose->out, ", 95%: ");
        prose_range(prose, estimate);
        if (!estimate->is_significant)
            buffer_printf(prose->out, ", %s", prose_doubt(estimate));
    } else if (estimate == &prose->verdict->total && total_may_be_unseen(prose->verdict)) {
        buffer_printf(prose->out, ", but %s was not all seen",
                      prose_side(prose, find_blind_side(prose->verdict->set)));
    }
    buffer_add_char(prose->out, '\n');
}

static void add_resource(const struct prose *prose, enum resource resource, const char *prefix)
{
    const char *unit = resource == RESOURCE_PEAK_MEMORY ? UNIT_BYTES : UNIT_NANOSECONDS;
    const struct estimate *estimate = &prose->verdict->resources[resource];
    buffer_printf(prose->out, "%s%s: ", prefix, resource_names[resource]);
    amount_print_float(prose->out, estimate->before, unit);
    buffer_add_text(prose->out, " → ");
    amount_print_float(prose->out, estimate->after, unit);
    buffer_add_text(prose->out, " (");
    amount_print_growth(prose->out, estimate->before, estimate->after);
    buffer_add_char(prose->out, ')');
    prose_test_result(prose, estimate);
}

static void add_extremes(const struct prose *prose, enum resource resource, const char *prefix)
{
    const struct verdict *verdict = prose->verdict;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        struct extent extent = observations_extent(verdict->set->design,
                                                   verdict->resource_observations[resource], side);
        buffer_printf(prose->out, "  %s%s: median ", prefix, side_words[side]);
        amount_print_float(prose->out, extent.median, UNIT_NANOSECONDS);
        buffer_add_text(prose->out, ", min ");
        amount_print_float(prose->out, extent.least, UNIT_NANOSECONDS);
        buffer_add_text(prose->out, ", max ");
        amount_print_float(prose->out, extent.most, UNIT_NANOSECONDS);
        buffer_add_char(prose->out, '\n');
    }
}

// Duets have no wall time of their own.
static void add_resources(const struct prose *prose, const char *prefix)
{
    const struct verdict *verdict = prose->verdict;
    enum resource first = duets_stand(&verdict->duets) ? RESOURCE_CPU : RESOURCE_WALL;
    for (enum resource resource = first; resource < RESOURCE_COUNT; resource++) {
        if (!verdict->has_resource[resource])
            continue;
        add_resource(prose, resource, prefix);
        if (resource == first && verdict->set->design.runs > SIDE_COUNT)
            add_extremes(prose, resource, prefix);
    }
}

void prose_totals(const struct prose *prose, const char *prefix)
{
    const struct verdict *verdict = prose->verdict;
    struct design design = verdict->set->design;
    for (enum side side = SIDE_BASE; verdict->commands && side < SIDE_COUNT; side++) {
        buffer_printf(prose->out, "%s%s: ", prefix, prose_side(prose, side));
        prose_quote(prose, str_of(verdict->commands[side]));
        buffer_add_char(prose->out, '\n');
    }
    add_resources(prose, prefix);
    if (!verdict->lacks_samples) {
        buffer_printf(prose->out, "%stotal ", prefix);
        prose_quote(prose, str_of(verdict->set->metric));
        if (verdict->has_resource[RESOURCE_WALL])
            buffer_add_text(prose->out, " in the profile");
        if (verdict->total_has_background)
            buffer_add_text(prose->out, ", plus the base's wall time");
        if (verdict->is_normalized) {
            buffer_add_text(prose->out, ": every run is scaled to ");
            prose_amount(prose, verdict->total.before);
        } else {
            buffer_add_text(prose->out, verdict->set->is_per_work ? ", for the same work: " : ": ");
            prose_before_and_after(prose, &verdict->total);
        }
        prose_test_result(prose, &verdict->total);
    }
    buffer_printf(prose->out, "%sruns: %zu base, %zu new", prefix, design.base_runs,
                  design_side_runs(design, SIDE_NEW));
    if (design.pairs)
        buffer_printf(prose->out, ", compared as %zu %s", design.pairs,
                      duets_stand(&verdict->duets) ? "duets" : "pairs");
    buffer_add_text(prose->out, design.runs > SIDE_COUNT ? "; amounts are means per run\n" : "\n");
    const struct hotelling_test *test = &verdict->hotelling;
    if (test->stacks)
        buffer_printf(prose->out, "%sHotelling's T² = %.6g, F(%zu, %zu) = %.6g, p %s %.2g\n",
                      prefix, test->t_squared, test->stacks, test->df, test->f,
                      test->p < 1e-300 ? "<" : "=", fmax(test->p, 1e-300));
}

static void remark(const struct prose *prose, const char *text)
{
    buffer_printf(prose->out, "%s\n\n", text);
}

static double largest_missed(const struct estimate *overall)
{
    return fmax(fmax(-overall->low, overall->high) / overall->before, MIN_SHARE);
}

static void remark_on_min_detectable_effect(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *wall = &verdict->resources[RESOURCE_WALL];
    const struct estimate *overall = verdict->lacks_samples ? wall : &verdict->total;
    struct buffer *out = prose->out;
    if (!isnan(overall->low)) {
        buffer_add_text(out, "An overall change of up to ");
        amount_print_percent(out, largest_missed(overall));
        if (overall != wall && verdict->has_resource[RESOURCE_WALL] && !isnan(wall->low) &&
            largest_missed(wall) > 1.2 * largest_missed(overall)) {
            buffer_add_text(out, ", or ");
            amount_print_percent(out, largest_missed(wall));
            buffer_add_text(out, " in wall time,");
        }
        buffer_add_text(out, " could have been missed. ");
    }
    if (verdict->features_tested) {
        double typical = verdict->typical_min_detectable_effect / verdict->total.before;
        double worst = verdict->worst_min_detectable_effect / verdict->total.before;
        buffer_add_text(out, "A change in one function could have been missed if it is under ");
        amount_print_percent(out, typical);
        buffer_add_text(out, " of the total");
        if (worst > 1.2 * typical) {
            buffer_add_text(out, ", or ");
            amount_print_percent(out, worst);
            buffer_add_text(out, " for the noisiest function");
        }
        buffer_add_text(out, ". ");
    }
    remark(prose, "More runs would narrow this.");
}

// On a busy machine, more work means more waiting for a CPU, so CPU time can be a small part of the
// change and still be its cause. It must also have grown far less than wall time, for its size.
static bool is_change_in_waiting(const struct verdict *verdict)
{
    const struct estimate *wall = verdict_wall(verdict), *cpu = &verdict->resources[RESOURCE_CPU];
    if (!verdict_counts(verdict, wall) || !verdict->has_resource[RESOURCE_CPU])
        return false;
    double cpu_growth = fabs(cpu->delta / cpu->before);
    return fmax(-cpu->low, cpu->high) < fabs(wall->delta) / 2 &&
           cpu_growth < fabs(wall->delta / wall->before) / 2 &&
           (estimate_allows_zero(cpu) || cpu_growth < SLIGHT_CPU_CHANGE);
}

// The change in the time that a recorder summed up because it couldn't sample the kernel.
static double unsampled_kernel_change(const struct run_set *set)
{
    double delta = 0;
    VEC_EACH (column, &set->columns)
        if (column->stack != EMPTY_STACK &&
            str_is(stack_dict_name(&set->dict, stack_leaf_function(&set->dict, column->stack)),
                   MARK_KERNEL))
            delta += (double)(column->sums[SIDE_NEW] / design_side_runs(set->design, SIDE_NEW) -
                              column->sums[SIDE_BASE] / set->design.base_runs);
    return delta;
}

static void remark_on_unplaced(const struct prose *prose)
{
    const struct estimate *unplaced = &prose->verdict->unplaced;
    if (!unplaced->is_significant)
        return;
    buffer_add_text(prose->out, "What the recordings place in no function changed by ");
    prose_share(prose, unplaced->delta);
    buffer_add_text(prose->out, " of the total: ");
    prose_before_and_after(prose, unplaced);
    remark(prose, unsampled_kernel_change(prose->verdict->set) / unplaced->delta > 0.5
                      ? ". That is mostly time in the kernel, which was recorded without stacks."
                      : ".");
}

// Tells of a change in the total that the listed causes don't account for.
static void remark_on_spread(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *total = &verdict->total;
    if (verdict->method != METHOD_AUTO || !verdict_counts(verdict, total))
        return;
    bool is_size = !strcmp(verdict->set->unit, UNIT_BYTES), rose = total->delta > 0;
    if (verdict->untested.len) {
        buffer_add_text(prose->out, "Most of the change seems to be in ");
        prose_function(prose, verdict->untested.items->function);
        remark(prose, ", but more runs are needed to be sure.");
        return;
    }
    if (!verdict->changes.len &&
        (is_change_in_waiting(verdict) || verdict->unplaced.is_significant)) {
        remark(prose, "No function stands out.");
        return;
    }
    if (!verdict->changes.len) {
        buffer_printf(prose->out, "No function stands out: everything is %s%s.\n\n",
                      is_size ? (rose ? "larger" : "smaller") : (rose ? "slower" : "faster"),
                      verdict->is_approximate ? ", or more runs are needed to see where" : "");
        return;
    }
    double explained = verdict->unplaced.is_significant ? verdict->unplaced.delta : 0;
    VEC_EACH (change, &verdict->changes)
        explained += change->estimate.delta;
    if ((explained < total->low || explained > total->high) &&
        fabs(total->delta - explained) >= fabs(total->delta) / 4) {
        buffer_add_text(prose->out, "The remaining ");
        prose_share(prose, total->delta - explained);
        remark(prose, " is spread over the rest of the program.");
    }
}

static void remark_on_waiting(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    if (!is_change_in_waiting(verdict))
        return;
    const struct estimate *wall = verdict_wall(verdict), *cpu = &verdict->resources[RESOURCE_CPU];
    bool is_parallel = cpu->before > (1 + SLIGHT_CPU_CHANGE) * wall->before ||
                       cpu->after > (1 + SLIGHT_CPU_CHANGE) * wall->after;
    buffer_printf(prose->out, "Wall time changed and CPU time %s, so the change is in %s.",
                  estimate_allows_zero(cpu) ? "did not" : "hardly did",
                  is_parallel ? "how much runs at once" : "waiting");
    bool misses_waits = verdict->lacks_samples || !strcmp(verdict->set->metric, "cpu");
    if (misses_waits)
        buffer_printf(prose->out, " Recording with %s shows where.", setting_name(SETTING_WALL));
    remark(prose, "");
}

static void remark_on_queueing(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *wall = &verdict->resources[RESOURCE_WALL];
    const double *queue_ns = verdict->queue_ns;
    if (verdict->queueing == QUEUEING_UNKNOWN ||
        (queue_ns[SIDE_BASE] < NOTABLE_QUEUEING * wall->before &&
         queue_ns[SIDE_NEW] < NOTABLE_QUEUEING * wall->after))
        return;
    buffer_add_text(prose->out,
                    verdict->queueing == QUEUEING_LEFT_OUT
                        ? "Wall time leaves out waiting for a CPU that other programs held: "
                        : "Wall time includes waiting for a CPU, as one side waited more under the "
                          "same load: ");
    amount_print_float(prose->out, queue_ns[SIDE_BASE], UNIT_NANOSECONDS);
    buffer_add_text(prose->out, " for base and ");
    amount_print_float(prose->out, queue_ns[SIDE_NEW], UNIT_NANOSECONDS);
    remark(prose, " for new.");
}

// "1 base run and 2 new runs in wall time", after `*separator`. It adds nothing for no runs.
static void add_run_counts(const struct prose *prose, const size_t counts[SIDE_COUNT],
                           const char *subject, const char **separator)
{
    if (!counts[SIDE_BASE] && !counts[SIDE_NEW])
        return;
    buffer_add_text(prose->out, *separator);
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        if (counts[side])
            buffer_printf(prose->out, "%s%zu %s run%s",
                          side == SIDE_NEW && counts[SIDE_BASE] ? " and " : "", counts[side],
                          side_words[side], number_plural(counts[side]));
    buffer_printf(prose->out, " in %s", subject);
    *separator = "; ";
}

static void remark_on_outliers(const struct prose *prose, bool were_left_out)
{
    const struct verdict *verdict = prose->verdict;
    const char *separator = "Outliers that are too many to be accidents, and so count: ";
    if (were_left_out)
        separator = verdict->set->design.pairs ? "Outliers that are left out, with their partners: "
                                               : "Outliers that are left out: ";
    size_t length = prose->out->len;
    for (enum resource resource = 0; resource <= RESOURCE_COUNT; resource++) {
        bool is_total = resource == RESOURCE_COUNT;
        const struct estimate *own = is_total ? &verdict->total : &verdict->resources[resource];
        add_run_counts(prose, were_left_out ? own->outliers : own->high_runs,
                       is_total ? "the profile" : resource_names[resource], &separator);
    }
    if (prose->out->len > length)
        remark(prose, ".");
}

static void remark_on_machine(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    if (verdict->changes.len && verdict->speed_ratio > 0 &&
        fabs(verdict->speed_ratio - 1) >= NOTABLE_SPEED_GAP) {
        buffer_add_text(prose->out, "Most functions changed together, by ");
        amount_print_change(prose->out, verdict->speed_ratio - 1);
        // If the total agrees, then it is the program that changed and not the machine.
        bool is_real = verdict_counts(verdict, &verdict->total) &&
                       verdict->total.delta * (verdict->speed_ratio - 1) > 0;
        if (verdict->is_normalized)
            buffer_add_text(prose->out, ", to make up the same total.");
        else
            buffer_add_text(prose->out, is_real ? "." : ", as when the machine's speed varies.");
        remark(prose, " The causes are on top of that.");
    }
    const double *shares = verdict->interrupt_shares;
    if (fmax(shares[SIDE_BASE], shares[SIDE_NEW]) >= NOTABLE_INTERRUPTS) {
        buffer_add_text(prose->out, "Interrupts are left out: ");
        amount_print_percent(prose->out, shares[SIDE_BASE]);
        buffer_add_text(prose->out, " of base and ");
        amount_print_percent(prose->out, shares[SIDE_NEW]);
        remark(prose, " of new.");
    }
}

// Neighbours with the same reason share a sentence.
static void remark_on_runs_left_out(const struct prose *prose)
{
    const struct run_set *set = prose->verdict->set;
    for (size_t first = 0, count; first < set->left_out.len; first += count) {
        const struct left_out_run *run = &set->left_out.items[first];
        for (count = 1; first + count < set->left_out.len; count++)
            if (run[count].side != run->side || strcmp(run[count].reason, run->reason) != 0)
                break;
        buffer_printf(prose->out, "Left out of %s: ", side_words[run->side]);
        prose_quote(prose, str_of(run->name));
        buffer_printf(prose->out, ", because %s", run->reason);
        if (count > 1)
            buffer_printf(prose->out, ", and %zu more like it", count - 1);
        remark(prose, ".");
    }
    if (set->omits_kernel)
        remark(prose, "Only some runs could sample the kernel, so the profiles are compared "
                      "without it. Wall time and CPU time include it.");
}

static void add_rounds(const struct prose *prose, const struct estimate *estimate, size_t rounds,
                       const char *kind)
{
    amount_print_growth(prose->out, estimate->before, estimate->after);
    if (!isnan(estimate->low)) {
        buffer_add_text(prose->out, " (95%: ");
        prose_range(prose, estimate);
        buffer_add_char(prose->out, ')');
    }
    buffer_printf(prose->out, " in %zu %s%s", rounds, kind, number_plural(rounds));
}

static void remark_on_duets(const struct prose *prose)
{
    const struct duet_check *check = &prose->verdict->duets;
    if (!check->duet_rounds)
        return;
    buffer_add_text(prose->out, "CPU time changed by ");
    add_rounds(prose, &check->duet, check->duet_rounds, "duet");
    if (check->plain_rounds) {
        buffer_add_text(prose->out, ", and by ");
        add_rounds(prose, &check->plain, check->plain_rounds, "plain round");
    }
    if (check->plain_stands)
        remark(prose, ". These disagree, as when a change depends on the cache, so the verdict "
                      "rests on the plain rounds.");
    else
        remark(prose, ". The verdict rests on the duets, which can overstate a change that "
                      "depends on the cache.");
}

void prose_remarks(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    remark_on_runs_left_out(prose);
    prose_measure_remarks(prose);
    if (verdict->lacks_samples && !verdict->measures.len)
        remark(prose, "Some runs have no samples, so only wall time was compared.");
    if (verdict->set->dict.has_estimated_stacks)
        remark(prose, ESTIMATED_STACKS_NOTICE);
    remark_on_duets(prose);
    remark_on_queueing(prose);
    if (verdict->has_too_few_runs)
        return;
    remark_on_outliers(prose, true);
    remark_on_outliers(prose, false);
    if (verdict->outcome == OUTCOME_UNCHANGED && !verdict_rests_on_measures(verdict) &&
        (verdict->lacks_samples || verdict->total.before > 0))
        remark_on_min_detectable_effect(prose);
    remark_on_unplaced(prose);
    remark_on_spread(prose);
    remark_on_waiting(prose);
    remark_on_machine(prose);
    if (verdict->is_normalized && verdict->changes.len)
        remark(prose, "These are shares, so the code that is not listed is taken to be unchanged.");
    if (verdict->is_approximate)
        remark(prose, "With so few runs the test is approximate, and misses small changes.");
    if (!verdict->is_interleaved && verdict->outcome != OUTCOME_UNCHANGED)
        buffer_printf(prose->out,
                      "A machine's speed drifts, and that passes for a change if one side was "
                      "recorded after the other. Record the sides in turns, and say so with "
                      "%s.\n\n",
                      setting_name(SETTING_INTERLEAVED));
}
