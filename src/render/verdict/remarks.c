// A verdict's totals, and what a reader needs beside them to judge it.
#include "render/verdict/prose.h"

#include "base/setting.h"
#include "profile/profile.h"
#include "render/text/amount.h"

// Interrupts and differences in speed are mentioned from these shares on. Both are rules of thumb.
static const double NOTABLE_INTERRUPTS = 0.02, NOTABLE_SPEED_GAP = 0.02;

// The tests share alpha, so a 95% interval can leave out zero and still not be enough.
const char *prose_doubt(const struct estimate *estimate)
{
    if (estimate->low <= 0 && estimate->high >= 0)
        return "within noise";
    return fabs(estimate->delta) < MIN_SHARE * estimate->before ? "too small to count"
                                                                : "borderline";
}

static void add_test_result(const struct prose *prose, const struct estimate *estimate)
{
    if (!isnan(estimate->low)) {
        buffer_add_text(prose->out, ", 95%: ");
        amount_print_change(prose->out, estimate->low / estimate->before);
        buffer_add_text(prose->out, " to ");
        amount_print_change(prose->out, estimate->high / estimate->before);
        if (!estimate->is_significant)
            buffer_printf(prose->out, ", %s", prose_doubt(estimate));
    }
    buffer_add_char(prose->out, '\n');
}

static void add_resource(const struct prose *prose, enum resource resource, const char *prefix)
{
    static const char *const names[] = {"wall time", "CPU time", "peak memory"};
    const char *unit = resource == RESOURCE_PEAK_MEMORY ? UNIT_BYTES : UNIT_NANOSECONDS;
    const struct estimate *estimate = &prose->verdict->resources[resource];
    buffer_printf(prose->out, "%s%s: ", prefix, names[resource]);
    amount_print_float(prose->out, estimate->before, unit);
    buffer_add_text(prose->out, " → ");
    amount_print_float(prose->out, estimate->after, unit);
    buffer_add_text(prose->out, " (");
    amount_print_growth(prose->out, estimate->before, estimate->after);
    buffer_add_char(prose->out, ')');
    add_test_result(prose, estimate);
}

void prose_totals(const struct prose *prose, const char *prefix)
{
    const struct verdict *verdict = prose->verdict;
    struct design design = verdict->set->design;
    for (enum side side = SIDE_BASE; verdict->commands && side < SIDE_COUNT; side++) {
        buffer_printf(prose->out, "%s%s: ", prefix, side_words[side]);
        prose_quote(prose, str_of(verdict->commands[side]));
        buffer_add_char(prose->out, '\n');
    }
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (verdict->has_resource[resource])
            add_resource(prose, resource, prefix);
    if (!verdict->lacks_samples) {
        buffer_printf(prose->out, "%stotal ", prefix);
        prose_quote(prose, str_of(verdict->set->metric));
        if (verdict->has_resource[RESOURCE_WALL])
            buffer_add_text(prose->out, " in the profile");
        if (verdict->is_normalized) {
            buffer_add_text(prose->out, ": every run is scaled to ");
            prose_amount(prose, verdict->total.before);
        } else {
            buffer_add_text(prose->out, ": ");
            prose_before_and_after(prose, &verdict->total);
        }
        add_test_result(prose, &verdict->total);
    }
    buffer_printf(prose->out, "%sruns: %zu base, %zu new%s\n", prefix, design.base_runs,
                  design_side_runs(design, SIDE_NEW),
                  design.runs > SIDE_COUNT ? "; amounts are means per run" : "");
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

static bool is_change_in_waiting(const struct verdict *verdict)
{
    const struct estimate *wall = &verdict->resources[RESOURCE_WALL];
    const struct estimate *cpu = &verdict->resources[RESOURCE_CPU];
    return wall->is_significant && verdict->has_resource[RESOURCE_CPU] &&
           cpu->delta / wall->delta < (cpu->is_significant ? 0.1 : 0.5) &&
           fabs(cpu->delta) < fabs(wall->delta) / 2;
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
    remark(prose, ".");
}

// Tells of a change in the total that the listed causes don't account for.
static void remark_on_spread(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *total = &verdict->total;
    if (verdict->method != METHOD_AUTO || !verdict_counts(verdict, total))
        return;
    bool is_size = !strcmp(verdict->set->unit, UNIT_BYTES), rose = total->delta > 0;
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
    buffer_printf(prose->out, "Wall time changed and CPU time %s, so the change is in waiting.",
                  verdict->resources[RESOURCE_CPU].is_significant ? "hardly did" : "did not");
    bool misses_waits = verdict->lacks_samples || !strcmp(verdict->set->metric, "cpu");
    if (misses_waits)
        buffer_printf(prose->out, " Recording with %s shows where.", setting_name(SETTING_WALL));
    remark(prose, "");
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
        remark(prose, " The changes above are on top of that.");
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

void prose_remarks(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    remark_on_runs_left_out(prose);
    if (verdict->lacks_samples)
        remark(prose, "Some runs have no samples, so only wall time was compared.");
    if (verdict->set->dict.has_estimated_stacks)
        remark(prose, ESTIMATED_STACKS_NOTICE);
    if (verdict->has_too_few_runs)
        return;
    if (verdict->outcome == OUTCOME_UNCHANGED)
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
