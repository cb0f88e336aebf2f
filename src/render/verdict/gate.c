// The gate's result, and the checks that decided it.
#include "compare/gate.h"
#include "render/verdict/measures.h"

static void add_subject(const struct prose *prose, unsigned subject)
{
    if (subject != GATE_TOTAL) {
        buffer_add_text(prose->out, resource_names[subject]);
    } else if (prose->verdict->is_normalized) {
        buffer_add_text(prose->out, "the sum of the causes");
    } else {
        buffer_add_text(prose->out, "total ");
        prose_quote(prose, str_of(prose->verdict->set->metric));
    }
}

void prose_gate_check(const struct prose *prose, const struct gate_check *check)
{
    const struct estimate *estimate = check->estimate;
    struct buffer *out = prose->out;
    if (check->measure) {
        prose_measure_check(prose, check);
        return;
    }
    struct prose of_part = *prose;
    if (check->part) {
        of_part.verdict = check->part;
        prose = &of_part;
        buffer_add_text(out, gate_check_key(check));
    } else {
        add_subject(prose, check->subject);
    }
    if (check->has_unseen) {
        buffer_add_text(out, " is not fully known, as the recordings left some out");
        return;
    }
    if (isnan(estimate->high)) {
        buffer_add_text(out, " was not tested");
        return;
    }
    bool may_be_drift = check->result == GATE_UNDECIDED && estimate->is_significant &&
                        100 * estimate->delta > check->limit_percent * estimate->before;
    if (check->result == GATE_FAIL || may_be_drift) {
        buffer_add_text(out, " rose by ");
        prose_size_against(prose, estimate->delta, estimate->before);
        buffer_printf(out, ", above the limit of %g%%%s", check->limit_percent,
                      may_be_drift ? ", but that could be drift" : "");
        return;
    }
    buffer_add_text(out, " changed by ");
    prose_range(prose, estimate);
    buffer_printf(out, ", %s the limit of %g%%",
                  check->result == GATE_PASS ? "within" : "and so may be above",
                  check->limit_percent);
}

void prose_gate_reasons(const struct prose *prose)
{
    const struct gate *gate = prose->verdict->gate;
    enum { MAX_REASONS = 4 };
    size_t count = 0;
    for (size_t i = 0; i < gate->check_count; i++) {
        if (gate->checks[i].result != gate->result || count++ >= MAX_REASONS)
            continue;
        buffer_add_text(prose->out, count > 1 ? "; " : "");
        prose_gate_check(prose, &gate->checks[i]);
    }
    if (count > MAX_REASONS)
        buffer_printf(prose->out, "; and likewise %zu more", count - MAX_REASONS);
    if (gate->is_blind && gate->result == GATE_UNDECIDED)
        buffer_printf(prose->out, "%s%s", count ? "; " : "",
                      prose->verdict->length == LENGTH_FIXED
                          ? "the runs have a fixed length, and no measure"
                          : "the runs may have a fixed length; if they don't, name what to limit, "
                            "as in wall=10");
    else if (!gate->check_count)
        buffer_add_text(prose->out, "the runs have nothing that the limit applies to");
}

const char *const gate_openings[] = {[GATE_PASS] = "The gate passes",
                                     [GATE_UNDECIDED] = "The gate is undecided",
                                     [GATE_FAIL] = "The gate fails"};

void prose_gate(const struct prose *prose)
{
    const char *bold = prose->is_markdown ? "**" : "";
    buffer_printf(prose->out, "%s%s:%s ", bold, gate_openings[prose->verdict->gate->result], bold);
    prose_gate_reasons(prose);
    buffer_add_char(prose->out, '.');
}
