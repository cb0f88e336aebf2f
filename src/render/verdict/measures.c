#include "render/verdict/measures.h"

#include "base/memory.h"
#include "base/setting.h"
#include "compare/measures.h"
#include "render/text/amount.h"
#include "render/text/table.h"

// A table has a row for every measure that changed, and for others up to this many in all.
enum { USUAL_ROWS = 20, MAX_UNMATCHED = 5 };

// How much worse it got, as a share of the base. That is infinite if the base is 0.
static double worsening(const struct tested_measure *measure)
{
    struct estimate cost = measure_cost(measure);
    return cost.delta == 0 ? 0 : cost.delta / cost.before;
}

// "+3.1% to +3.9%", or in the measure's unit if the base is 0.
static void add_interval(const struct prose *prose, const struct tested_measure *measure)
{
    const struct estimate *estimate = &measure->estimate;
    const double ends[] = {estimate->low, estimate->high};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        buffer_add_text(prose->out, i ? " to " : "");
        if (estimate->before == 0)
            buffer_printf(prose->out, "%.3g", ends[i]);
        else
            amount_print_change(prose->out, ends[i] / fabs(estimate->before));
    }
}

// "100% slower in BM_parse (95%: 96% to 104%)", or "worse in rps, by 33% (95%: 30% to 36%)".
static void add_change(const struct prose *prose, const struct tested_measure *measure)
{
    struct buffer *out = prose->out;
    struct estimate cost = measure_cost(measure);
    bool is_worse = cost.delta > 0;
    bool is_time = unit_in_nanoseconds(measure->kind.unit) > 0 && !measure->kind.is_higher_better &&
                   cost.before > 0;
    if (is_time) {
        amount_print_percent(out, fabs(worsening(measure)));
        buffer_add_text(out, is_worse ? " slower in " : " faster in ");
    } else {
        buffer_add_text(out, is_worse ? "worse in " : "better in ");
    }
    prose_quote(prose, measure->kind.name);
    if (cost.before == 0) {
        buffer_add_text(out, ", which was 0");
        return;
    }
    if (!is_time) {
        buffer_add_text(out, measure->estimate.delta > 0 ? ", which rose by " : ", which fell by ");
        amount_print_percent(out, fabs(worsening(measure)));
    }
    buffer_add_text(out, " (95%: ");
    amount_print_percent(out, (is_worse ? cost.low : -cost.high) / cost.before);
    buffer_add_text(out, " to ");
    amount_print_percent(out, (is_worse ? cost.high : -cost.low) / cost.before);
    buffer_add_char(out, ')');
}

// Adds the largest change that goes the way of `sign`, after `opening`. Returns whether there is
// one.
static bool add_largest(const struct prose *prose, const char *opening, double sign,
                        bool must_count)
{
    const struct tested_measure *largest = NULL;
    size_t count = 0;
    VEC_EACH (measure, &prose->verdict->measures) {
        if (!measure->estimate.is_significant || sign * worsening(measure) <= 0 ||
            (must_count && !verdict_counts(prose->verdict, &measure->estimate)))
            continue;
        if (!count++ || sign * worsening(measure) > sign * worsening(largest))
            largest = measure;
    }
    if (!largest)
        return false;
    buffer_add_text(prose->out, opening);
    add_change(prose, largest);
    if (count > 1)
        buffer_printf(prose->out, " and %s in %zu more", sign > 0 ? "worse" : "better", count - 1);
    return true;
}

bool prose_measure_finding(const struct prose *prose)
{
    if (prose->verdict->outcome != OUTCOME_INCONCLUSIVE) {
        AUTO_FREE char *start = memory_printf("%s is ", prose_side(prose, SIDE_NEW));
        bool is_worse = add_largest(prose, start, 1, true);
        return add_largest(prose, is_worse ? ", but " : start, -1, true) || is_worse;
    }
    AUTO_FREE char *opening = memory_printf("inconclusive: %s looks ", prose_side(prose, SIDE_NEW));
    if (!add_largest(prose, opening, 1, false) && !add_largest(prose, opening, -1, false))
        return false;
    buffer_add_text(prose->out, ", but the machine's drift could explain that");
    return true;
}

bool prose_fixed_length(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    if (verdict->measures.len || (verdict->length == LENGTH_FREE && !verdict->is_normalized))
        return false;
    if (verdict->is_normalized)
        buffer_add_text(prose->out, "no function's share changed; shares say nothing of the total");
    else if (verdict->length == LENGTH_FIXED)
        buffer_add_text(prose->out, "inconclusive: the runs have a fixed length, so their time "
                                    "can't say which is faster");
    else
        buffer_add_text(prose->out,
                        "inconclusive: both take the same time, but that may be a fixed length");
    return true;
}

void prose_measure_check(const struct prose *prose, const struct gate_check *check)
{
    const struct tested_measure *measure = check->measure;
    struct buffer *out = prose->out;
    prose_quote(prose, measure->kind.name);
    if (isnan(measure->estimate.high)) {
        buffer_add_text(out, " was not tested");
        return;
    }
    if (measure->estimate.is_significant && 100 * worsening(measure) > check->limit_percent) {
        buffer_add_text(out, measure->kind.is_higher_better ? " fell " : " rose ");
        buffer_add_text(out, measure->estimate.before == 0 ? "from 0" : "by ");
        if (measure->estimate.before != 0)
            amount_print_percent(out, worsening(measure));
        buffer_printf(out, ", beyond the limit of %g%%%s", check->limit_percent,
                      check->result == GATE_FAIL ? "" : ", but that could be drift");
        return;
    }
    buffer_add_text(out, " changed by ");
    add_interval(prose, measure);
    buffer_printf(out, ", %s the limit of %g%%",
                  check->result == GATE_PASS ? "within" : "and so may be beyond",
                  check->limit_percent);
}

static void remark_on_unmatched(const struct prose *prose, enum side side)
{
    size_t count = 0;
    VEC_EACH (measure, &prose->verdict->unmatched_measures) {
        if (!measure->runs[side] || count++ >= MAX_UNMATCHED)
            continue;
        if (count == 1)
            buffer_printf(prose->out, "Only in %s, and so not compared: ", side_words[side]);
        buffer_add_text(prose->out, count > 1 ? ", " : "");
        prose_quote(prose, measure->kind.name);
    }
    if (count > MAX_UNMATCHED)
        buffer_printf(prose->out, " and %zu more", count - MAX_UNMATCHED);
    buffer_add_text(prose->out, count ? ".\n\n" : "");
}

static void remark_on_work(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    const struct tested_measure *rate = measures_find_work(verdict);
    buffer_add_text(prose->out, "The runs have a fixed length, so only the measures decide.");
    if (verdict->set->is_per_work) {
        buffer_add_text(prose->out, " Each profile is scaled to the same work, that of an average "
                                    "base run, going by ");
        if (rate)
            prose_quote(prose, rate->kind.name);
        buffer_add_text(prose->out, rate ? "." : "the benchmarks' results.");
    } else if (!verdict->lacks_samples) {
        buffer_add_text(prose->out, " They don't say how much work each function did, so the "
                                    "profiles are compared as shares.");
    }
    buffer_add_text(prose->out, "\n\n");
}

void prose_measure_remarks(const struct prose *prose)
{
    const struct verdict *verdict = prose->verdict;
    remark_on_unmatched(prose, SIDE_BASE);
    remark_on_unmatched(prose, SIDE_NEW);
    if (verdict_rests_on_measures(verdict)) {
        if (verdict->has_resource[RESOURCE_WALL] || !verdict->lacks_samples)
            remark_on_work(prose);
    } else if (verdict->length != LENGTH_FREE) {
        buffer_printf(prose->out,
                      "A run that stops after a set time does less work if it is slower, and only "
                      "its functions' shares can show a change. If it prints how much it did, 'ab "
                      "%s' compares that.\n\n",
                      setting_name(SETTING_MEASURE));
    }
}

// The table.

enum { COLUMN_NAME, COLUMN_BASE, COLUMN_NEW, COLUMN_CHANGE, COLUMN_RANGE, COLUMN_RESULT, COLUMNS };

void prose_measure_value(const struct prose *prose, struct str unit, double value)
{
    // A file could put anything in a unit, so only those that scorch writes are shown.
    bool is_known = unit_in_nanoseconds(unit) > 0 || str_is(unit, UNIT_BYTES) ||
                    str_is(unit, UNIT_OPERATIONS_A_SECOND);
    amount_print_float(prose->out, fabs(value) >= 1000 ? round(value) : value,
                       is_known ? unit.ptr : UNIT_COUNT);
}

static const char *result_word(const struct verdict *verdict, const struct tested_measure *measure)
{
    const struct estimate *estimate = &measure->estimate;
    if (isnan(estimate->low))
        return "untested";
    if (!estimate->is_significant)
        return prose_doubt(estimate);
    if (!verdict_counts(verdict, estimate))
        return "could be drift";
    return worsening(measure) > 0 ? "worse" : "better";
}

static void add_cell(const struct prose *prose, const struct tested_measure *measure, int column)
{
    const struct estimate *estimate = &measure->estimate;
    if (column == COLUMN_NAME)
        prose_quote(prose, measure->kind.name);
    else if (column == COLUMN_BASE || column == COLUMN_NEW)
        prose_measure_value(prose, measure->kind.unit,
                            column == COLUMN_BASE ? estimate->before : estimate->after);
    else if (column == COLUMN_CHANGE && estimate->before != 0)
        amount_print_change(prose->out, estimate->delta / fabs(estimate->before));
    else if (column == COLUMN_RANGE && !isnan(estimate->low))
        add_interval(prose, measure);
    else if (column == COLUMN_RESULT)
        buffer_add_text(prose->out, result_word(prose->verdict, measure));
}

static int by_concern(const void *a, const void *b)
{
    const struct tested_measure *first = a, *second = b;
    int order = COMPARE(second->estimate.is_significant, first->estimate.is_significant);
    order = order ? order : COMPARE(worsening(second), worsening(first));
    return order ? order : str_compare(first->kind.name, second->kind.name);
}

static const char *const headings[COLUMNS] = {"measure", "base",         "new",
                                              "change",  "95% interval", ""};

static void add_markdown_rows(const struct prose *prose, const struct tested_measure *rows,
                              size_t count)
{
    struct prose cells = {prose->verdict, prose->out, .is_markdown = true, .is_in_table = true};
    for (int column = 0; column < COLUMNS; column++)
        buffer_printf(prose->out, "| %s ", headings[column]);
    buffer_add_text(prose->out, "|\n|---|--:|--:|--:|---|---|\n");
    for (size_t row = 0; row < count; row++)
        for (int column = 0; column < COLUMNS; column++) {
            buffer_add_text(prose->out, column ? " | " : "| ");
            add_cell(&cells, &rows[row], column);
            buffer_add_text(prose->out, column == COLUMNS - 1 ? " |\n" : "");
        }
}

static void add_text_rows(const struct prose *prose, const struct tested_measure *rows,
                          size_t count, bool has_colour)
{
    CLEANUP(table_deinit) struct table table = table_of("lrrrll", has_colour);
    table_add_headings(&table, headings);
    for (size_t row = 0; row < count; row++) {
        enum text_style style = worsening(&rows[row]) > 0 ? STYLE_BAD : STYLE_GOOD;
        if (!verdict_counts(prose->verdict, &rows[row].estimate))
            style = STYLE_PLAIN;
        for (int column = 0; column < COLUMNS; column++) {
            bool is_styled = column == COLUMN_CHANGE || column == COLUMN_RESULT;
            struct buffer *cell = table_cell(&table, is_styled ? style : STYLE_PLAIN);
            add_cell(&(struct prose){prose->verdict, cell}, &rows[row], column);
        }
    }
    table_print(&table, prose->out);
}

void prose_measure_table(const struct prose *prose, bool has_colour)
{
    const measure_list *measures = &prose->verdict->measures;
    if (!measures->len)
        return;
    AUTO_FREE struct tested_measure *rows = NEW(struct tested_measure, measures->len);
    memcpy(rows, measures->items, measures->len * sizeof *rows);
    qsort(rows, measures->len, sizeof *rows, by_concern);
    size_t count = MIN(measures->len, USUAL_ROWS);
    while (count < measures->len && rows[count].estimate.is_significant)
        count++;
    if (prose->is_markdown)
        add_markdown_rows(prose, rows, count);
    else
        add_text_rows(prose, rows, count, has_colour);
    buffer_add_char(prose->out, '\n');
    if (count < measures->len)
        buffer_printf(prose->out, "%zu more show no change; %s lists them.\n\n",
                      measures->len - count, setting_name(SETTING_JSON));
}
