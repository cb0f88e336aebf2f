// The sentence that a verdict opens with.
#include "render/verdict/prose.h"

#include "profile/samples.h"
#include "render/text/amount.h"

// Bytes are not slow.
static const char *direction_word(const struct verdict *verdict, const struct estimate *estimate)
{
    bool is_size =
        estimate != &verdict->resources[RESOURCE_WALL] && !strcmp(verdict->set->unit, UNIT_BYTES);
    if (estimate->delta > 0)
        return is_size ? "larger" : "slower";
    return is_size ? "smaller" : "faster";
}

// "(95%: 2.9% to 5.3%)", counted in the direction of the change.
static void add_range(const struct prose *prose, const struct estimate *estimate, double whole,
                      double confidence)
{
    bool rose = estimate->delta > 0;
    buffer_printf(prose->out, " (%g%%: ", confidence);
    amount_print_percent(prose->out, (rose ? estimate->low : -estimate->high) / whole);
    buffer_add_text(prose->out, " to ");
    amount_print_percent(prose->out, (rose ? estimate->high : -estimate->low) / whole);
    buffer_add_char(prose->out, ')');
}

// "4.1% slower (95%: 2.9% to 5.3%)", of the total or of wall time.
static void add_integer(const struct prose *prose, const struct estimate *estimate, bool names_it)
{
    const struct verdict *verdict = prose->verdict;
    amount_print_percent(prose->out, fabs(estimate->delta) / estimate->before);
    buffer_printf(prose->out, " %s", direction_word(verdict, estimate));
    if (names_it) {
        buffer_add_text(prose->out, estimate == &verdict->total ? " in " : " in wall time");
        if (estimate == &verdict->total)
            prose_quote(prose, str_of(verdict->set->metric));
    }
    add_range(prose, estimate, estimate->before, 95);
}

static void add_place(const struct prose *prose, const struct change *change)
{
    buffer_printf(prose->out, "%s in ", direction_word(prose->verdict, &change->estimate));
    prose_function(prose, change->function);
}

static void add_sized_place(const struct prose *prose, const struct change *change)
{
    double total = prose->verdict->total.before;
    add_place(prose, change);
    buffer_add_text(prose->out, ", by ");
    amount_print_percent(prose->out, fabs(change->estimate.delta) / total);
    buffer_add_text(prose->out, " of the total");
    add_range(prose, &change->estimate, total, prose_confidence(prose));
}

// The largest change that has a say in the outcome and goes the way of `sign`, or NULL.
static const struct change *deciding_change(const struct verdict *verdict, double sign)
{
    VEC_EACH (change, &verdict->changes)
        if (verdict_counts(verdict, &change->estimate) && sign * change->estimate.delta > 0)
            return change;
    return NULL;
}

static void add_finding(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *wall = &verdict->resources[RESOURCE_WALL];
    bool by_wall = verdict_counts(verdict, wall),
         by_total = verdict_counts(verdict, &verdict->total);
    const struct change *rise = deciding_change(verdict, 1), *fall = deciding_change(verdict, -1);
    buffer_add_text(prose->out, "new is ");
    if (by_wall && verdict->outcome == OUTCOME_MIXED) {
        add_integer(prose, wall, true);
        buffer_add_text(prose->out, " but ");
        add_integer(prose, &verdict->total, true);
    } else if (by_wall) {
        add_integer(prose, wall, false);
    } else if (by_total) {
        add_integer(prose, &verdict->total, verdict->has_resource[RESOURCE_WALL]);
    } else if (rise && fall) {
        add_place(prose, rise);
        buffer_add_text(prose->out, " and ");
        add_place(prose, fall);
    } else {
        add_sized_place(prose, rise ? rise : fall);
    }
}

static void add_doubt(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *wall = &verdict->resources[RESOURCE_WALL];
    if (!wall->is_significant && !verdict->total.is_significant && !verdict->changes.len) {
        buffer_add_text(prose->out, "inconclusive: the profiles differ, but in no single stack");
        return;
    }
    buffer_add_text(prose->out, "inconclusive: new looks ");
    if (wall->is_significant || verdict->total.is_significant)
        add_integer(prose, wall->is_significant ? wall : &verdict->total, false);
    else
        add_sized_place(prose, verdict->changes.items);
    buffer_add_text(prose->out, ", but the machine's drift could explain that");
}

void prose_headline(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    struct design design = verdict->set->design;
    if (verdict->has_too_few_runs)
        buffer_printf(prose->out,
                      "too few runs to tell a change from noise: there are %zu against %zu, and a "
                      "test needs 3 a side (5 to find small changes)",
                      design.base_runs, design_side_runs(design, SIDE_NEW));
    else if (verdict->outcome == OUTCOME_UNCHANGED)
        buffer_add_text(prose->out, verdict->moves.len ? "no change found, other than moved work"
                                                       : "no change found");
    else if (verdict->outcome == OUTCOME_INCONCLUSIVE)
        add_doubt(prose);
    else
        add_finding(prose);
}
