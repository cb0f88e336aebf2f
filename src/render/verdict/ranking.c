#include "render/verdict/ranking.h"

#include "base/memory.h"
#include "compare/gate.h"
#include "compare/measures.h"
#include "profile/profile.h"
#include "render/text/amount.h"
#include "render/text/table.h"
#include "render/verdict/prose.h"
#include "render/verdict/write.h"

// Beyond this share, a row's amount and its change would seem to contradict the base's row.
#define MAX_UNTOLD_BASE_GAP 0.1

// What the variants are ranked by, as one verdict has it.
struct yardstick {
    const char *name, *unit;
    struct estimate estimate;
    bool is_higher_better;
};

// A suite's benchmarks differ in size, so each counts by its ratio. Their mean has no test.
static struct yardstick mean_of_benchmarks(const struct verdict *verdict)
{
    double sum = 0, count = 0;
    VEC_EACH (measure, &verdict->measures) {
        double growth = log(measure->estimate.after / measure->estimate.before);
        if (measure_is_benchmark_speed(measure) && isfinite(growth)) {
            sum += measure->kind.is_higher_better ? -growth : growth;
            count++;
        }
    }
    return (struct yardstick){"relative time (geometric mean)", UNIT_COUNT,
                              estimate_untested(1, exp(sum / fmax(count, 1)))};
}

// The user's own measure comes first, then a suite's, and then time.
static struct yardstick yardstick_of(const struct verdict *verdict)
{
    const struct tested_measure *chosen = NULL;
    size_t speeds = 0;
    VEC_EACH (measure, &verdict->measures) {
        if (!measure->kind.is_benchmark || measure_is_benchmark_speed(measure))
            chosen = measure;
        speeds = measure->kind.is_benchmark ? speeds + (chosen == measure) : 0;
        if (!measure->kind.is_benchmark)
            break;
    }
    if (speeds > 1)
        return mean_of_benchmarks(verdict);
    if (chosen)
        return (struct yardstick){chosen->kind.name.ptr, chosen->kind.unit.ptr ?: UNIT_COUNT,
                                  chosen->estimate, chosen->kind.is_higher_better};
    const char *unit = verdict->set->unit;
    if (verdict->is_normalized)
        return (struct yardstick){"sum of the causes", unit, verdict->sum_of_changes};
    if (verdict->has_resource[RESOURCE_WALL])
        return (struct yardstick){resource_names[RESOURCE_WALL], UNIT_NANOSECONDS,
                                  verdict->resources[RESOURCE_WALL]};
    return (struct yardstick){"total", unit, verdict->total};
}

struct row {
    size_t variant;
    const struct verdict *verdict; // for the base, the first one
    struct yardstick yardstick;
    double worsening; // as a share of the base
};

static int by_worsening(const void *a, const void *b)
{
    const struct row *first = a, *second = b;
    return COMPARE(first->worsening, second->worsening) ?: COMPARE(first->variant, second->variant);
}

// Returns a new array.
static struct row *rank(const struct variant_ranking *ranking)
{
    struct row *rows = NEW(struct row, ranking->count);
    for (size_t variant = 0; variant < ranking->count; variant++) {
        const struct verdict *verdict = ranking->verdicts[variant ? variant - 1 : 0];
        struct yardstick yardstick = yardstick_of(verdict);
        const struct estimate *estimate = &yardstick.estimate;
        double share =
            variant && estimate->before != 0 ? estimate->delta / fabs(estimate->before) : 0;
        rows[variant] =
            (struct row){variant, verdict, yardstick, yardstick.is_higher_better ? -share : share};
    }
    qsort(rows, ranking->count, sizeof *rows, by_worsening);
    return rows;
}

enum column { NAME, AMOUNT, CHANGE, RANGE, OUTCOME, GATE, CAUSE, COMMAND, COLUMN_COUNT };

static const char alignments[] = "lrrlllll";

static bool has_column(const struct variant_ranking *ranking, enum column column)
{
    bool has_cause = false;
    for (size_t i = 0; i + 1 < ranking->count; i++)
        has_cause |= ranking->verdicts[i]->changes.len > 0;
    const struct verdict *first = ranking->verdicts[0];
    return (column != GATE || first->gate) && (column != COMMAND || first->commands) &&
           (column != CAUSE || has_cause);
}

static const char *heading_of(const struct row *row, enum column column)
{
    static const char *const headings[] = {"",        NULL,   "change",     "95% range",
                                           "verdict", "gate", "main cause", "command"};
    return headings[column] ?: row->yardstick.name;
}

// Variants are compared with the base alone, so the base's row has only these.
static bool is_for_base(enum column column)
{
    return column == NAME || column == AMOUNT || column == COMMAND;
}

// The outcome may rest on something other than the row's figures, and must then say on what.
static void add_outcome(const struct prose *prose, const struct row *row)
{
    const struct verdict *verdict = row->verdict;
    enum outcome outcome = verdict->outcome;
    const struct estimate *shown = &row->yardstick.estimate;
    const char *doubt = shown->low > 0 || shown->high < 0 ? prose_doubt(shown) : "no change found";
    buffer_add_text(prose->out, outcome ? outcome_words[outcome] : doubt);
    bool agrees =
        (shown->low > 0 || shown->high < 0) && (row->worsening > 0) == (outcome == OUTCOME_SLOWER);
    if (agrees || (outcome != OUTCOME_SLOWER && outcome != OUTCOME_FASTER))
        return;
    buffer_add_text(prose->out, " in ");
    const struct tested_measure *changed = NULL;
    size_t count = 0;
    VEC_EACH (measure, &verdict->measures)
        if (verdict_counts(verdict, &measure->estimate) && !count++)
            changed = measure;
    if (count > 1)
        buffer_printf(prose->out, "%zu measures", count);
    else if (changed)
        prose_quote(prose, changed->kind.name);
    else if (verdict_counts(verdict, verdict_wall(verdict)))
        buffer_add_text(prose->out, resource_names[RESOURCE_WALL]);
    else if (verdict_counts(verdict, &verdict->total))
        prose_quote(prose, str_of(verdict->set->metric));
    else
        buffer_add_text(prose->out, "part");
}

static void add_amount(struct buffer *out, double amount, const char *unit)
{
    bool is_scaled = !strcmp(unit, UNIT_NANOSECONDS) || !strcmp(unit, UNIT_BYTES);
    amount_print_float(out, amount, is_scaled ? unit : UNIT_COUNT);
}

static void add_cell(const struct prose *prose, const struct variant_ranking *ranking,
                     const struct row *row, enum column column)
{
    const struct verdict *verdict = row->verdict;
    const struct estimate *estimate = &row->yardstick.estimate;
    struct buffer *out = prose->out;
    if (!row->variant && !is_for_base(column))
        return;
    if (column == NAME) {
        buffer_add_text(out, ranking->names[row->variant]);
    } else if (column == AMOUNT) {
        add_amount(out, row->variant ? estimate->after : estimate->before, row->yardstick.unit);
    } else if (column == CHANGE) {
        amount_print_growth(out, estimate->before, estimate->after);
    } else if (column == RANGE && !isfinite(estimate->high / estimate->before)) {
        buffer_add_text(out, "untested");
    } else if (column == RANGE) {
        amount_print_change(out, estimate->low / fabs(estimate->before));
        buffer_add_text(out, " to ");
        amount_print_change(out, estimate->high / fabs(estimate->before));
    } else if (column == OUTCOME) {
        add_outcome(prose, row);
    } else if (column == GATE) {
        buffer_add_text(out, gate_result_words[verdict->gate->result]);
    } else if (column == CAUSE && verdict->changes.len) {
        prose_function(prose, verdict->changes.items[0].function);
    } else if (column == COMMAND) {
        prose_quote(prose, str_of(verdict->commands[row->variant ? SIDE_NEW : SIDE_BASE]));
    }
}

static bool needs_details(const struct verdict *verdict)
{
    return verdict->outcome != OUTCOME_UNCHANGED || verdict->set->left_out.len ||
           verdict->unmatched_measures.len || verdict->total.high_runs[SIDE_NEW] ||
           verdict_wall(verdict)->high_runs[SIDE_NEW] ||
           verdict_counts(verdict, &verdict->resources[RESOURCE_PEAK_MEMORY]) ||
           (verdict->gate && verdict->gate->result != GATE_PASS);
}

static void add_method(const struct variant_ranking *ranking, struct buffer *out)
{
    const struct verdict *first = ranking->verdicts[0];
    buffer_printf(out,
                  "Each is compared with base only, so close rows may be in either order. The %zu "
                  "comparisons share a %g%% chance of any false alarm.",
                  first->comparisons, 100 * first->alpha * (double)first->comparisons);
    // Each comparison decides for itself what is noise, such as waiting for a CPU.
    double shown = yardstick_of(first).estimate.before;
    for (size_t variant = 2; variant < ranking->count; variant++) {
        struct yardstick own = yardstick_of(ranking->verdicts[variant - 1]);
        if (fabs(own.estimate.before - shown) > MAX_UNTOLD_BASE_GAP * fabs(shown)) {
            buffer_printf(out, " The change of %s is from a base of ", ranking->names[variant]);
            add_amount(out, own.estimate.before, own.unit);
            buffer_add_text(out, ", as its comparison left out other noise.");
        }
    }
}

static enum text_style style_of(const struct row *row, enum column column)
{
    if (column == GATE && row->verdict->gate->result == GATE_FAIL)
        return STYLE_BAD;
    if (column == OUTCOME && row->verdict->outcome == OUTCOME_SLOWER)
        return STYLE_BAD;
    return column == OUTCOME && row->verdict->outcome == OUTCOME_FASTER ? STYLE_GOOD : STYLE_PLAIN;
}

void ranking_print_text(const struct variant_ranking *ranking, bool has_colour,
                        struct output *output)
{
    AUTO_FREE struct row *rows = rank(ranking);
    char alignment[COLUMN_COUNT + 1] = "";
    const char *headings[COLUMN_COUNT];
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (has_column(ranking, column)) {
            headings[strlen(alignment)] = heading_of(rows, column);
            alignment[strlen(alignment)] = alignments[column];
        }
    }
    CLEANUP(table_deinit) struct table table = table_of(alignment, has_colour);
    table_add_headings(&table, headings);
    for (const struct row *row = rows; row < rows + ranking->count; row++)
        for (enum column column = 0; column < COLUMN_COUNT; column++)
            if (has_column(ranking, column))
                add_cell(&(struct prose){row->verdict, table_cell(&table, style_of(row, column))},
                         ranking, row, column);
    table_write(&table, output);

    struct buffer *out = &output->buffer;
    CLEANUP(buffer_deinit) struct buffer method = {0};
    add_method(ranking, &method);
    buffer_add_char(out, '\n');
    paragraph_print(out, buffer_str(&method), 0, 0);
    for (const struct row *row = rows; row < rows + ranking->count; row++) {
        if (!row->variant || !needs_details(row->verdict))
            continue;
        buffer_printf(out, "\n== %s against base ==\n\n", ranking->names[row->variant]);
        verdict_print_text(row->verdict, has_colour, out);
    }
}

static void add_markdown_headings(const struct variant_ranking *ranking, const struct row *first,
                                  struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer rule = {0};
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (!has_column(ranking, column))
            continue;
        buffer_add_text(out, "| ");
        if (column == AMOUNT && first->verdict->measures.len) // it may be the program's own text
            prose_quote(&(struct prose){NULL, out, true, true}, str_of(heading_of(first, column)));
        else
            buffer_add_text(out, heading_of(first, column));
        buffer_add_char(out, ' ');
        buffer_add_text(&rule, alignments[column] == 'r' ? "|--:" : "|---");
    }
    buffer_printf(out, "|\n%s|\n", buffer_c_str(&rule));
}

void ranking_print_markdown(const struct variant_ranking *ranking, struct buffer *out)
{
    AUTO_FREE struct row *rows = rank(ranking);
    buffer_printf(out, "### %zu variants, the best first\n\n", ranking->count);
    add_markdown_headings(ranking, rows, out);
    for (const struct row *row = rows; row < rows + ranking->count; row++) {
        struct prose cell = {row->verdict, out, .is_markdown = true, .is_in_table = true};
        for (enum column column = 0; column < COLUMN_COUNT; column++) {
            if (!has_column(ranking, column))
                continue;
            buffer_add_text(out, "| ");
            add_cell(&cell, ranking, row, column);
            buffer_add_char(out, ' ');
        }
        buffer_add_text(out, "|\n");
    }
    buffer_add_char(out, '\n');
    add_method(ranking, out);
    buffer_add_char(out, '\n');
    for (const struct row *row = rows; row < rows + ranking->count; row++) {
        if (!row->variant || !needs_details(row->verdict))
            continue;
        buffer_printf(out, "\n<details><summary>%s against base</summary>\n\n",
                      ranking->names[row->variant]);
        verdict_print_markdown(row->verdict, out);
        buffer_add_text(out, "\n</details>\n");
    }
}

void ranking_print_json(const struct variant_ranking *ranking, struct buffer *out)
{
    struct json_writer json = {out};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "comparisons");
    for (size_t i = 0; i + 1 < ranking->count; i++) {
        const struct verdict *verdict = ranking->verdicts[i];
        json_begin_object(&json, NULL);
        verdict_put_json(verdict, &json);
        json_end_object(&json);
    }
    json_end_array(&json);
    AUTO_FREE struct row *rows = rank(ranking);
    json_begin_array(&json, "ranking");
    for (size_t i = 0; i < ranking->count; i++)
        json_put_integer(&json, NULL, (int64_t)rows[i].variant);
    json_end_array(&json);
    if (ranking->verdicts[0]->gate) {
        json_begin_object(&json, "gate");
        json_put_text(&json, "result",
                      gate_result_words[gate_worst_result(ranking->verdicts, ranking->count - 1)]);
        json_end_object(&json);
    }
    json_end_object(&json);
}

static void put_row(const struct variant_ranking *ranking, const struct row *row,
                    struct json_writer *json)
{
    static const char *const keys[COLUMN_COUNT] = {[NAME] = "name",
                                                   [OUTCOME] = "outcome",
                                                   [GATE] = "gate",
                                                   [CAUSE] = "cause",
                                                   [COMMAND] = "command"};
    json_begin_object(json, NULL);
    json_put_integer(json, "variant", (int64_t)row->variant);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (!keys[column])
            continue;
        text.len = 0;
        if (has_column(ranking, column))
            add_cell(&(struct prose){row->verdict, &text}, ranking, row, column);
        json_put_str(json, keys[column], buffer_str(&text));
    }
    const struct estimate *estimate = &row->yardstick.estimate;
    json_put_float(json, "base", estimate->before);
    json_put_float(json, "new", row->variant ? estimate->after : estimate->before);
    json_begin_array(json, "ci");
    json_put_float(json, NULL, row->variant ? estimate->low : NAN);
    json_put_float(json, NULL, row->variant ? estimate->high : NAN);
    json_end_array(json);
    json_end_object(json);
}

void ranking_put_table(const struct variant_ranking *ranking, struct json_writer *json)
{
    AUTO_FREE struct row *rows = rank(ranking);
    json_put_text(json, "yardstick", rows->yardstick.name);
    json_put_text(json, "unit", rows->yardstick.unit);
    CLEANUP(buffer_deinit) struct buffer method = {0};
    add_method(ranking, &method);
    json_put_str(json, "method", buffer_str(&method));
    json_begin_array(json, "rows");
    for (size_t i = 0; i < ranking->count; i++)
        put_row(ranking, &rows[i], json);
    json_end_array(json);
}
