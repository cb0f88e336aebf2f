#include "render/history/words.h"

#include <math.h>

#include "render/text/amount.h"
#include "render/verdict/measures.h"
#include "text/shorten.h"

enum { SHORT_HASH = 10, SHORTEST_FULL_HASH = 40, WIDEST_LABEL = 60 };
enum { USUAL_CHARTS = 6, MAX_LISTED = 4, MAX_LINES = 8 };

static void quote_short(const struct prose *prose, struct str text)
{
    CLEANUP(buffer_deinit) struct buffer shown = {0};
    shorten_arguments(&shown, text, WIDEST_LABEL, "…");
    prose_quote(prose, buffer_str(&shown));
}

void prose_benchmark(const struct prose *prose, const struct history_series *series)
{
    if (series->benchmark.len)
        prose_quote(prose, series->benchmark);
    else
        buffer_add_text(prose->out, "Runs without a benchmark tag");
}

void prose_commit(const struct prose *prose, struct str commit)
{
    bool is_hash = commit.len >= SHORTEST_FULL_HASH;
    for (size_t i = 0; i < commit.len; i++)
        is_hash &= char_is_hex(commit.ptr[i]);
    prose_quote(prose, is_hash ? str_first(commit, SHORT_HASH) : commit);
}

void day_print(int64_t date_ns, struct buffer *out)
{
    size_t start = out->len;
    date_print(date_ns, out);
    out->len = MIN(out->len, start + strlen("2026-03-01"));
}

void prose_quantity(const struct prose *prose, const struct quantity *quantity)
{
    static const char *const openings[] = {
        [QUANTITY_TOTAL] = "total ", [QUANTITY_MEASURE] = "", [QUANTITY_FUNCTION] = "share of "};
    if (quantity->kind == QUANTITY_RESOURCE) {
        buffer_add_text(prose->out, resource_names[quantity->resource]);
        return;
    }
    buffer_add_text(prose->out, openings[quantity->kind]);
    if (quantity->kind == QUANTITY_FUNCTION)
        quote_short(prose, quantity->about.name);
    else
        prose_quote(prose, quantity->about.name);
    buffer_add_text(prose->out, quantity->is_inclusive ? " and callees" : "");
}

void prose_quantity_value(const struct prose *prose, const struct quantity *quantity, double value)
{
    if (quantity->kind == QUANTITY_FUNCTION)
        amount_print_percent(prose->out, value);
    else
        prose_measure_value(prose, quantity->about.unit, value);
}

static void add_count(struct buffer *out, size_t count, const char *noun)
{
    amount_print_integer(out, (int64_t)count, UNIT_COUNT);
    buffer_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

void prose_findings(const struct prose *prose, const struct benchmark_history *benchmark)
{
    size_t steps = 0;
    VEC_EACH (event, &benchmark->events)
        steps += !event->is_creep;
    if (steps)
        add_count(prose->out, steps, "step");
    if (steps < benchmark->events.len)
        buffer_add_text(prose->out, steps ? " and slow creep" : "slow creep");
    buffer_add_text(prose->out, benchmark->events.len ? " in " : "no step found in ");
    add_count(prose->out, benchmark->series->points.len, "commit");
    buffer_add_text(prose->out, " (");
    add_count(prose->out, benchmark->series->runs.len, "run");
    buffer_add_char(prose->out, ')');
}

// ---- Events.

static const char *direction_word(const struct history_series *series,
                                  const struct history_event *event)
{
    struct quantity_change summary = event_summary(series, event);
    bool is_worse = quantity_change_is_worse(&summary);
    VEC_EACH (found, &event->changes)
        if (found->quantity->kind != QUANTITY_FUNCTION &&
            quantity_change_is_worse(found) != is_worse)
            return "Mixed";
    return is_worse ? "Worse" : "Better";
}

static void add_range(const struct prose *prose, const struct history_series *series,
                      const struct history_event *event)
{
    buffer_add_text(prose->out, "from ");
    prose_commit(prose, series->points.items[event->earliest].commit);
    buffer_add_text(prose->out, " to ");
    prose_commit(prose, series->points.items[event->latest].commit);
}

void prose_event(const struct prose *prose, const struct history_series *series,
                 const struct history_event *event)
{
    struct buffer *out = prose->out;
    buffer_add_text(out, direction_word(series, event));
    if (event->is_creep) {
        buffer_add_text(out, " by slow creep, ");
        add_range(prose, series, event);
        return;
    }
    const struct history_point *point = &series->points.items[event->point];
    buffer_add_text(out, " at ");
    prose_commit(prose, point->commit);
    buffer_add_text(out, " (");
    day_print(point->date_ns, out);
    buffer_add_text(out, point->subject.len ? "): " : ")");
    if (point->subject.len)
        prose_quote(prose, point->subject);
}

// As a share of the level before, or as an amount if that is 0.
static void add_difference(const struct prose *prose, const struct estimate *estimate,
                           double amount)
{
    if (fabs(estimate->before) > 1e-9 * fabs(estimate->delta))
        amount_print_change(prose->out, amount / fabs(estimate->before));
    else
        buffer_printf(prose->out, "%+.3g", amount);
}

static void add_interval(const struct prose *prose, const struct estimate *estimate)
{
    add_difference(prose, estimate, estimate->low);
    buffer_add_text(prose->out, " to ");
    add_difference(prose, estimate, estimate->high);
}

static void add_change(const struct prose *prose, const struct quantity_change *found)
{
    const struct estimate *estimate = &found->change.estimate;
    prose_quantity(prose, found->quantity);
    buffer_add_text(prose->out, ": ");
    prose_quantity_value(prose, found->quantity, estimate->before);
    buffer_add_text(prose->out, " → ");
    prose_quantity_value(prose, found->quantity, estimate->after);
    buffer_add_text(prose->out, ", ");
    add_difference(prose, estimate, estimate->delta);
    if (isnan(estimate->high)) {
        buffer_add_text(prose->out, ", going by the causes alone");
        return;
    }
    buffer_add_text(prose->out, " (95%: ");
    add_interval(prose, estimate);
    buffer_add_char(prose->out, ')');
}

void prose_event_lines(const struct prose *prose, const struct history_series *series,
                       const struct history_event *event, const char *prefix)
{
    struct buffer *out = prose->out;
    struct quantity_change summary = event_summary(series, event);
    size_t count = 0;
    VEC_EACH (found, &event->changes) {
        if ((count && found->quantity->kind == QUANTITY_FUNCTION) || count++ >= MAX_LINES)
            continue;
        buffer_add_text(out, prefix);
        add_change(prose, count == 1 ? &summary : found);
        buffer_add_char(out, '\n');
    }
    if (count > MAX_LINES)
        buffer_printf(out, "%sand %zu more\n", prefix, count - MAX_LINES);
    if (!event->is_creep && event->earliest < event->latest) {
        buffer_printf(out, "%sit could be any commit ", prefix);
        add_range(prose, series, event);
        buffer_add_char(out, '\n');
    }
    if (!event->cause_count && summary.quantity->kind == QUANTITY_TOTAL)
        buffer_printf(out, "%sno function stands out as the cause\n", prefix);
}

const struct quantity_change *event_change_of(const struct history_event *event,
                                              const struct quantity *quantity)
{
    VEC_EACH (found, &event->changes)
        if (found->quantity == quantity)
            return found;
    return NULL;
}

bool quantity_is_shown(const struct history_series *series, const struct quantity *quantity)
{
    if (quantity->kind != QUANTITY_FUNCTION)
        return quantity < series->quantities.items + USUAL_CHARTS || quantity->course.steps.len ||
               quantity->course.has_creep;
    size_t heavier = 0;
    for (const struct quantity *other = series->quantities.items; other < quantity; other++)
        heavier += other->is_cause;
    return quantity->is_cause && heavier < USUAL_CHARTS;
}

// ---- What was passed over.

// "a spike at 3f2a", or "9 spikes, the last at 3f2a, 77b0". `points` ascend.
static void add_passed(const struct prose *prose, const struct history_series *series,
                       const id_list *points, const char *one, const char *many, size_t start)
{
    struct buffer *out = prose->out;
    if (!points->len)
        return;
    buffer_add_text(out, out->len > start ? "; " : "Passed over: ");
    if (points->len == 1)
        buffer_printf(out, "%s at ", one);
    else
        buffer_printf(out, "%zu %s%s at ", points->len, many,
                      points->len > MAX_LISTED ? ", the last" : "");
    size_t first = points->len - MIN(points->len, MAX_LISTED);
    for (size_t i = first; i < points->len; i++) {
        buffer_add_text(out, i > first ? ", " : "");
        prose_commit(prose, series->points.items[points->items[i]].commit);
    }
}

void prose_passed_over(const struct prose *prose, const struct benchmark_history *benchmark)
{
    const struct history_series *series = benchmark->series;
    size_t start = prose->out->len;
    add_passed(prose, series, &benchmark->spikes, "a spike", "spikes", start);
    add_passed(prose, series, &benchmark->refactorings, "a refactoring", "refactorings", start);
    CLEANUP(id_list_deinit) id_list arrivals = {0};
    VEC_EACH (machine, &series->machines)
        if (machine->first_point)
            VEC_PUSH(&arrivals, machine->first_point);
    add_passed(prose, series, &arrivals, "a new machine", "new machines", start);
    buffer_add_text(prose->out, prose->out->len > start ? "." : "");
}

// ---- The gate.

static void add_check(const struct prose *prose, const struct history_check *check)
{
    struct buffer *out = prose->out;
    const struct estimate *estimate = &check->estimate;
    if (check->series->benchmark.len) {
        buffer_add_text(out, "in ");
        prose_benchmark(prose, check->series);
        buffer_add_text(out, ", ");
    }
    if (!check->quantity) {
        buffer_add_text(out, check->series->failed_at_newest
                                 ? "every run failed"
                                 : "the runs seem to have a fixed length, and no measure");
        return;
    }
    prose_quantity(prose, check->quantity);
    if (check->result == GATE_FAIL) {
        buffer_add_text(out, " stepped by ");
        add_difference(prose, estimate, estimate->delta);
        buffer_printf(out, ", beyond the limit of %g%%", check->limit_percent);
    } else if (isnan(estimate->high)) {
        buffer_add_text(out, " has too few runs on this machine to be tested");
    } else {
        buffer_add_text(out, " changed by ");
        add_interval(prose, estimate);
        buffer_printf(out, ", %s the limit of %g%%",
                      check->result == GATE_PASS ? "within" : "and so may be beyond",
                      check->limit_percent);
    }
}

void prose_history_gate_reasons(const struct prose *prose, const struct history_gate *gate)
{
    size_t count = 0;
    VEC_EACH (check, &gate->checks) {
        if (check->result != gate->result || count++ >= MAX_LISTED)
            continue;
        buffer_add_text(prose->out, count > 1 ? "; " : "");
        add_check(prose, check);
    }
    if (count > MAX_LISTED)
        buffer_printf(prose->out, "; and likewise %zu more", count - MAX_LISTED);
    if (!count)
        buffer_add_text(prose->out, "its runs have nothing that a limit applies to");
}

void prose_history_gate(const struct prose *prose, const struct history_gate *gate)
{
    const char *bold = prose->is_markdown ? "**" : "";
    buffer_printf(prose->out, "%s%s%s at ", bold, gate_openings[gate->result], bold);
    prose_commit(prose, gate->commit);
    buffer_add_text(prose->out, ": ");
    prose_history_gate_reasons(prose, gate);
    buffer_add_char(prose->out, '.');
}
