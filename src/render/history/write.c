#include "render/history/write.h"

#include <math.h>

#include "render/history/words.h"
#include "render/text/table.h"
#include "render/verdict/write.h"
#include "stats/numbers.h"

void event_render_causes(struct history_event *event, const struct verdict *verdict, enum form form,
                         bool has_colour)
{
    if (!verdict->changes.len)
        return;
    if (form == FORM_TEXT) {
        changes_print_text(verdict, &verdict->changes, has_colour, &event->causes);
    } else if (form == FORM_MARKDOWN) {
        changes_print_markdown(verdict, &verdict->changes, &event->causes);
    } else {
        changes_put_json(&(struct json_writer){&event->causes, .depth = 1}, NULL,
                         &verdict->set->dict, &verdict->changes);
        buffer_c_str(&event->causes);
    }
}

// ---- Sparklines.

enum { SPARK_COLUMNS = 40, SPARK_HEIGHTS = 8 };

// The full height stands for at least this share of the level, so that calm doesn't look wild.
static const double MIN_SPARK_RANGE = 0.1;

static size_t column_of(const struct history_series *series, size_t point)
{
    return point * MIN(series->points.len, SPARK_COLUMNS) / series->points.len;
}

// Each column is the median of its points, or NaN. Returns how many there are.
static size_t find_columns(const struct history_series *series, const struct quantity *quantity,
                           double columns[SPARK_COLUMNS])
{
    AUTO_FREE double *levels = NEW(double, series->points.len);
    size_t count = 0;
    for (size_t point = 0; point < series->points.len; count++) {
        size_t known = 0;
        for (; point < series->points.len && column_of(series, point) == count; point++)
            if (!isnan(quantity->levels[point]))
                levels[known++] = quantity->levels[point];
        numbers_sort(levels, known);
        columns[count] = known ? (levels[(known - 1) / 2] + levels[known / 2]) / 2 : NAN;
    }
    return count;
}

static void add_sparkline(const struct history_series *series, const struct quantity *quantity,
                          struct buffer *out)
{
    static const char *const bars[SPARK_HEIGHTS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double columns[SPARK_COLUMNS], low = INFINITY, high = -INFINITY;
    size_t count = find_columns(series, quantity, columns);
    for (size_t i = 0; i < count; i++) {
        low = fmin(low, columns[i]);
        high = fmax(high, columns[i]);
    }
    double range = fmax(high - low, MIN_SPARK_RANGE * fabs(high));
    for (size_t i = 0; i < count; i++) {
        double height = range > 0 ? fmax(0, fmin((columns[i] - low) / range, 1)) : 0;
        buffer_add_text(out, isnan(columns[i]) ? "·" : bars[lround(height * (SPARK_HEIGHTS - 1))]);
    }
}

// The mean of the newest runs that have it.
static void add_newest(const struct prose *prose, const struct history_series *series,
                       const struct quantity *quantity)
{
    for (size_t point = series->points.len; point--;)
        if (!isnan(quantity->levels[point])) {
            prose_quantity_value(prose, quantity, quantity->levels[point]);
            return;
        }
}

// A mark under each column that holds a step.
static void add_marks(const struct benchmark_history *benchmark, struct buffer *out)
{
    size_t next = 0;
    VEC_EACH (event, &benchmark->events) {
        size_t column = column_of(benchmark->series, event->point);
        if (event->is_creep || column < next)
            continue;
        buffer_add_repeated(out, ' ', column - next);
        buffer_add_char(out, '^');
        next = column + 1;
    }
}

static size_t count_hidden(const struct history_series *series)
{
    size_t hidden = 0;
    VEC_EACH (quantity, &series->quantities)
        hidden += quantity->kind != QUANTITY_FUNCTION && !quantity_is_shown(series, quantity);
    return hidden;
}

// ---- Text for a terminal.

static void write_sparklines(const struct benchmark_history *benchmark, bool has_colour,
                             struct output *output)
{
    const struct history_series *series = benchmark->series;
    CLEANUP(table_deinit) struct table table = table_of("llr", has_colour);
    VEC_EACH (quantity, &series->quantities) {
        if (!quantity_is_shown(series, quantity))
            continue;
        prose_quantity(&(struct prose){.out = table_cell(&table, STYLE_PLAIN)}, quantity);
        add_sparkline(series, quantity, table_cell(&table, STYLE_PLAIN));
        add_newest(&(struct prose){.out = table_cell(&table, STYLE_PLAIN)}, series, quantity);
    }
    if (benchmark->events.len && !benchmark->events.items[0].is_creep) {
        table_cell(&table, STYLE_PLAIN);
        add_marks(benchmark, table_cell(&table, STYLE_BOLD));
        table_cell(&table, STYLE_PLAIN);
    }
    table_write(&table, output);
    if (count_hidden(series))
        buffer_printf(&output->buffer, "and %zu more without a change\n", count_hidden(series));
    buffer_add_char(&output->buffer, '\n');
}

static void write_benchmark_text(const struct benchmark_history *benchmark, bool has_colour,
                                 struct output *output)
{
    const struct history_series *series = benchmark->series;
    struct buffer *out = &output->buffer;
    CLEANUP(buffer_deinit) struct buffer line = {0};
    struct prose prose = {.out = &line};
    prose_benchmark(&prose, series);
    buffer_add_text(&line, ": ");
    prose_findings(&prose, benchmark);
    styled_print(out, buffer_str(&line), STYLE_BOLD, has_colour);
    buffer_add_text(out, "\n\n");
    write_sparklines(benchmark, has_colour, output);

    VEC_EACH (event, &benchmark->events) {
        line.len = 0;
        prose_event(&prose, series, event);
        struct quantity_change summary = event_summary(series, event);
        styled_print(out, buffer_str(&line),
                     quantity_change_is_worse(&summary) ? STYLE_BAD : STYLE_GOOD, has_colour);
        buffer_add_char(out, '\n');
        prose_event_lines(&(struct prose){.out = out}, series, event, "  ");
        buffer_add(out, event->causes.len ? buffer_str(&event->causes) : STR("\n"));
    }
    line.len = 0;
    prose_passed_over(&prose, benchmark);
    if (line.len) {
        paragraph_print(out, buffer_str(&line), 0, 0);
        buffer_add_char(out, '\n');
    }
}

void history_write_text(const struct commit_history *history, const struct history_gate *gate,
                        bool has_colour, struct output *output)
{
    VEC_EACH (benchmark, &history->benchmarks)
        write_benchmark_text(benchmark, has_colour, output);
    if (gate) {
        CLEANUP(buffer_deinit) struct buffer sentence = {0};
        prose_history_gate(&(struct prose){.out = &sentence}, gate);
        paragraph_print(&output->buffer, buffer_str(&sentence), 0, 0);
    } else {
        output->buffer.len--; // no empty line ends it
    }
}

// ---- Markdown.

static void add_benchmark_markdown(const struct benchmark_history *benchmark, struct buffer *out)
{
    const struct history_series *series = benchmark->series;
    struct prose prose = {.out = out, .is_markdown = true};
    struct prose cells = {.out = out, .is_markdown = true, .is_in_table = true};
    buffer_add_text(out, "### ");
    prose_benchmark(&prose, series);
    buffer_add_text(out, ": ");
    prose_findings(&prose, benchmark);
    buffer_add_text(out, "\n\n| | over the commits | newest |\n|---|---|--:|\n");
    VEC_EACH (quantity, &series->quantities) {
        if (!quantity_is_shown(series, quantity))
            continue;
        buffer_add_text(out, "| ");
        prose_quantity(&cells, quantity);
        buffer_add_text(out, " | `");
        add_sparkline(series, quantity, out);
        buffer_add_text(out, "` | ");
        add_newest(&cells, series, quantity);
        buffer_add_text(out, " |\n");
    }
    if (count_hidden(series))
        buffer_printf(out, "| %zu more without a change | | |\n", count_hidden(series));
    buffer_add_char(out, '\n');

    VEC_EACH (event, &benchmark->events) {
        buffer_add_text(out, "#### ");
        prose_event(&prose, series, event);
        buffer_add_text(out, "\n\n");
        prose_event_lines(&prose, series, event, "- ");
        buffer_add_char(out, '\n');
        buffer_add(out, buffer_str(&event->causes));
    }
    size_t start = out->len;
    prose_passed_over(&prose, benchmark);
    buffer_add_text(out, out->len > start ? "\n\n" : "");
}

void history_write_markdown(const struct commit_history *history, const struct history_gate *gate,
                            struct output *output)
{
    if (gate) {
        prose_history_gate(&(struct prose){.out = &output->buffer, .is_markdown = true}, gate);
        buffer_add_text(&output->buffer, "\n\n");
    }
    VEC_EACH (benchmark, &history->benchmarks)
        add_benchmark_markdown(benchmark, &output->buffer);
    output->buffer.len--; // no empty line ends it
}

// ---- JSON.

static void put_commit(struct json_writer *json, const char *key,
                       const struct history_series *series, uint32_t point)
{
    json_put_str(json, key, series->points.items[point].commit);
}

static void put_commits(struct json_writer *json, const char *key,
                        const struct history_series *series, const id_list *points)
{
    json_begin_array(json, key);
    VEC_EACH (point, points)
        put_commit(json, NULL, series, *point);
    json_end_array(json);
}

static void put_amounts(struct json_writer *json, const struct estimate *estimate)
{
    json_put_float(json, "before", estimate->before);
    json_put_float(json, "after", estimate->after);
    json_begin_array(json, "ci");
    json_put_float(json, NULL, estimate->low);
    json_put_float(json, NULL, estimate->high);
    json_end_array(json);
}

static void put_event(struct json_writer *json, const struct history_series *series,
                      const struct history_event *event)
{
    json_begin_object(json, NULL);
    if (!event->is_creep)
        put_commit(json, "commit", series, event->point);
    put_commit(json, "from", series, event->earliest);
    put_commit(json, "to", series, event->latest);
    struct quantity_change summary = event_summary(series, event);
    json_put_text(json, "quantity", quantity_key(summary.quantity));
    put_amounts(json, &summary.change.estimate);
    json_put_bool(json, "worse", quantity_change_is_worse(&summary));
    json_put_literal(json, "changes", event->causes.len ? event->causes.items : "[]");
    json_begin_array(json, "quantities");
    VEC_EACH (found, &event->changes) {
        if (found->quantity->kind == QUANTITY_FUNCTION)
            continue;
        json_begin_object(json, NULL);
        json_put_text(json, "name", quantity_key(found->quantity));
        put_amounts(json, &found->change.estimate);
        json_put_float(json, "p", found->change.estimate.p);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static double mean_at(const struct quantity *quantity, const struct history_point *point)
{
    double sum = 0, count = 0;
    for (size_t run = point->first_run; run < point->first_run + point->run_count; run++)
        if (!isnan(quantity->values[run])) {
            sum += quantity->values[run];
            count++;
        }
    return count > 0 ? sum / count : NAN;
}

static void put_points(struct json_writer *json, const struct history_series *series,
                       struct output *output)
{
    CLEANUP(buffer_deinit) struct buffer date = {0};
    json_begin_array(json, "points");
    VEC_EACH (point, &series->points) {
        json_begin_object(json, NULL);
        json_put_str(json, "commit", point->commit);
        date.len = 0;
        date_print(point->date_ns, &date);
        json_put_str(json, "date", buffer_str(&date));
        json_put_integer(json, "runs", point->run_count);
        json_begin_array(json, "values");
        VEC_EACH (quantity, &series->quantities)
            if (quantity->kind != QUANTITY_FUNCTION)
                json_put_float(json, NULL, mean_at(quantity, point));
        json_end_array(json);
        json_end_object(json);
        output_drain(output);
    }
    json_end_array(json);
}

static void put_benchmark(struct json_writer *json, const struct benchmark_history *benchmark,
                          struct output *output)
{
    const struct history_series *series = benchmark->series;
    json_begin_object(json, NULL);
    json_put_str(json, "benchmark", series->benchmark);
    json_begin_array(json, "quantities");
    VEC_EACH (quantity, &series->quantities) {
        if (quantity->kind == QUANTITY_FUNCTION)
            continue;
        json_begin_object(json, NULL);
        json_put_text(json, "name", quantity_key(quantity));
        json_put_str(json, "unit", quantity->about.unit);
        json_put_text(json, "better", quantity->about.is_higher_better ? "higher" : "lower");
        json_end_object(json);
    }
    json_end_array(json);
    put_points(json, series, output);
    for (int is_creep = 0; is_creep < 2; is_creep++) {
        json_begin_array(json, is_creep ? "creep" : "steps");
        VEC_EACH (event, &benchmark->events)
            if (event->is_creep == is_creep)
                put_event(json, series, event);
        json_end_array(json);
    }
    put_commits(json, "spikes", series, &benchmark->spikes);
    put_commits(json, "refactorings", series, &benchmark->refactorings);
    json_begin_array(json, "machines");
    VEC_EACH (machine, &series->machines) {
        json_begin_object(json, NULL);
        json_put_str(json, "name", machine->name);
        put_commit(json, "from", series, machine->first_point);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_gate(struct json_writer *json, const struct history_gate *gate)
{
    json_begin_object(json, "gate");
    json_put_text(json, "result", gate_result_words[gate->result]);
    json_put_str(json, "commit", gate->commit);
    json_begin_array(json, "checks");
    VEC_EACH (check, &gate->checks) {
        json_begin_object(json, NULL);
        json_put_str(json, "benchmark", check->series->benchmark);
        if (check->quantity) {
            json_put_text(json, "name", quantity_key(check->quantity));
            json_put_float(json, "limit", check->limit_percent);
            put_amounts(json, &check->estimate);
        }
        json_put_text(json, "result", gate_result_words[check->result]);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void history_write_json(const struct commit_history *history, const struct history_gate *gate,
                        struct output *output)
{
    struct json_writer json = {&output->buffer};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "series");
    VEC_EACH (benchmark, &history->benchmarks)
        put_benchmark(&json, benchmark, output);
    json_end_array(&json);
    if (gate)
        put_gate(&json, gate);
    json_end_object(&json);
}
