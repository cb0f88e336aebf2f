#include "render/history/chart.h"

#include <math.h>

#include "render/history/words.h"
#include "render/svg/xml.h"
#include "render/text/amount.h"
#include "text/date.h"

// In pixels, before the page scales the chart to its width.
enum { WIDTH = 1100, HEIGHT = 200, LEFT = 70, RIGHT = WIDTH - 40, TOP = 22, BOTTOM = HEIGHT - 24 };
enum { LABEL_WIDTH = 56, DATE_WIDTH = 170, COLOURS = 6, TICKS = 4 };

// The axis spans at least this share of the level, so that calm doesn't look wild.
static const double MIN_RANGE = 0.1;

// A run that stalled would flatten all others. So the axis ends this far beyond the levels that are
// no spikes, as a multiple of their range, and a run beyond it is drawn at the edge.
static const double FARTHEST_DOT = 2;

struct chart {
    const struct history_series *series;
    const struct quantity *quantity;
    struct buffer *out;
    struct buffer text; // plain, until flush_text
    struct prose prose; // adds to `text`
    double low, high, tick, spacing;
};

static void chart_deinit(struct chart *chart)
{
    buffer_deinit(&chart->text);
}

static void flush_text(struct chart *chart)
{
    xml_add_lines(chart->out, buffer_str(&chart->text));
    chart->text.len = 0;
}

// 1, 2 or 5 times a power of ten.
static double round_tick(double least)
{
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void find_axis(struct chart *chart)
{
    const struct history_series *series = chart->series;
    const struct quantity *quantity = chart->quantity;
    double low = INFINITY, high = -INFINITY, usual_low = INFINITY, usual_high = -INFINITY;
    const id_list *spikes = &quantity->course.spikes;
    for (size_t i = 0, spike = 0; i < series->points.len; i++) {
        const struct history_point *point = &series->points.items[i];
        double least = INFINITY;
        for (size_t run = point->first_run; run < point->first_run + point->run_count; run++) {
            least = fmin(least, quantity->values[run]);
            high = fmax(high, quantity->values[run]);
        }
        low = fmin(low, least);
        if (spike < spikes->len && spikes->items[spike] == i) {
            spike++;
        } else if (!isinf(least)) {
            usual_low = fmin(usual_low, least);
            usual_high = fmax(usual_high, fmax(least, quantity->levels[i]));
        }
    }
    double least_range = fmax(MIN_RANGE * fabs(usual_high), TICKS * quantity->resolution);
    double reach = FARTHEST_DOT * fmax(usual_high - usual_low, 2 * least_range);
    low = fmax(low, usual_low - reach);
    high = fmin(high, usual_high + reach);
    double slack = fmax(least_range - (high - low), 0) / 2;
    low = low >= 0 ? fmax(low - slack, 0) : low - slack;
    high = fmax(high + slack, low + least_range);
    double tick = (high - low) / TICKS;
    double unit = str_is(quantity->about.unit, UNIT_BYTES)
                      ? pow(1024, floor(log2(fabs(high) + tick) / 10))
                      : 1;
    chart->tick = unit * round_tick(tick / unit);
    chart->low = floor(low / chart->tick) * chart->tick;
    chart->high = ceil(high / chart->tick) * chart->tick;
}

static double x_of(const struct chart *chart, double point)
{
    return LEFT + (point + 0.5) * chart->spacing;
}

static double y_of(const struct chart *chart, double value)
{
    double share = (value - chart->low) / (chart->high - chart->low);
    return BOTTOM - fmax(0, fmin(share, 1)) * (BOTTOM - TOP);
}

static void draw_axes(struct chart *chart)
{
    for (int i = 0; i <= 2 * TICKS && chart->low + (i - 0.5) * chart->tick < chart->high; i++) {
        double value = chart->low + i * chart->tick, y = y_of(chart, value);
        buffer_printf(chart->out,
                      "<path class=\"grid\" d=\"M%d %.1fH%d\"/>"
                      "<text class=\"amount\" x=\"%d\" y=\"%.1f\">",
                      LEFT, y, RIGHT, LEFT - 8, y + 4);
        prose_quantity_value(&chart->prose, chart->quantity, value);
        flush_text(chart);
        buffer_add_text(chart->out, "</text>\n");
    }
    // Counted from the newest, which so gets a label.
    size_t stride = (size_t)ceil(DATE_WIDTH / chart->spacing), count = chart->series->points.len;
    const struct history_point *points = chart->series->points.items;
    size_t first = (count - 1) % stride;
    bool days_repeat = false;
    for (size_t i = first + stride; i < count; i += stride)
        days_repeat |= points[i].date_ns / DAY_NS == points[i - stride].date_ns / DAY_NS;
    for (size_t i = first; i < count; i += stride) {
        buffer_printf(chart->out, "<text x=\"%.1f\" y=\"%d\">", x_of(chart, (double)i), HEIGHT - 6);
        if (days_repeat)
            prose_commit(&chart->prose, points[i].commit);
        else
            day_print(points[i].date_ns, &chart->text);
        flush_text(chart);
        buffer_add_text(chart->out, "</text>\n");
    }
}

static void draw_point(struct chart *chart, size_t index)
{
    const struct history_point *point = &chart->series->points.items[index];
    buffer_add_text(chart->out, "<g>");
    prose_commit(&chart->prose, point->commit);
    buffer_add_char(&chart->text, ' ');
    prose_quote(&chart->prose, point->subject);
    const char *joint = "\n";
    for (size_t run = point->first_run; run < point->first_run + point->run_count; run++) {
        double value = chart->quantity->values[run];
        if (isnan(value))
            continue;
        buffer_printf(chart->out, "<circle class=\"m%u%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"%g\"/>",
                      chart->series->places.items[run].machine % COLOURS,
                      value < chart->low || value > chart->high ? " beyond" : "",
                      x_of(chart, (double)index), y_of(chart, value), chart->spacing < 3 ? 1.5 : 3);
        buffer_add_text(&chart->text, joint);
        prose_quantity_value(&chart->prose, chart->quantity, value);
        joint = ", ";
    }
    buffer_add_text(chart->out, "<title>");
    flush_text(chart);
    buffer_add_text(chart->out, "</title></g>\n");
}

// `free_x` is where the labels so far end.
static void draw_event(struct chart *chart, const struct history_event *event,
                       const struct quantity_change *found, size_t id, double *free_x)
{
    const struct estimate *estimate = &found->change.estimate;
    double left = x_of(chart, event->earliest - 0.5), x = x_of(chart, event->point - 0.5);
    double right = x_of(chart, event->latest + (event->is_creep ? 0.5 : -0.5));
    buffer_printf(chart->out, "<a class=\"event %s\" href=\"#event-%zu\"><title>",
                  quantity_change_is_worse(found) ? "worse" : "better", id);
    prose_event(&chart->prose, chart->series, event);
    flush_text(chart);
    buffer_add_text(chart->out, "</title>");
    buffer_printf(chart->out, "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\"/>", left - 4,
                  TOP, right - left + 8, BOTTOM - TOP);
    if (event->is_creep)
        x = (left + right) / 2;
    else
        buffer_printf(chart->out, "<path d=\"M%.1f %dV%d\"/>", x, TOP, BOTTOM);
    if (event->is_creep || x >= *free_x) {
        buffer_printf(chart->out, "<text x=\"%.1f\" y=\"%d\">%s", x,
                      event->is_creep ? TOP + 14 : TOP - 7, event->is_creep ? "creep " : "");
        if (chart->quantity->kind == QUANTITY_FUNCTION || estimate->before <= 0)
            buffer_add_text(chart->out, estimate->delta > 0 ? "▲" : "▼");
        else
            amount_print_change(chart->out, estimate->delta / estimate->before);
        buffer_add_text(chart->out, "</text>");
        *free_x = x + LABEL_WIDTH;
    }
    buffer_add_text(chart->out, "</a>\n");
}

void chart_write(const struct benchmark_history *benchmark, const struct quantity *quantity,
                 size_t first_id, struct output *output)
{
    const struct history_series *series = benchmark->series;
    CLEANUP(chart_deinit) struct chart chart = {series, quantity, &output->buffer};
    chart.prose.out = &chart.text;
    chart.spacing = (double)(RIGHT - LEFT) / (double)series->points.len;
    find_axis(&chart);
    buffer_printf(chart.out, "<svg viewBox=\"0 0 %d %d\">\n", WIDTH, HEIGHT);
    draw_axes(&chart);
    // What is drawn later takes the clicks: steps lie over creep, and dots over both.
    for (int is_creep = 1; is_creep >= 0; is_creep--) {
        double free_x = 0;
        VEC_EACH (event, &benchmark->events) {
            struct quantity_change summary = event_summary(series, event);
            const struct quantity_change *found =
                summary.quantity == quantity ? &summary : event_change_of(event, quantity);
            size_t id = first_id + (size_t)(event - benchmark->events.items);
            if (found && event->is_creep == is_creep)
                draw_event(&chart, event, found, id, &free_x);
        }
    }
    for (size_t point = 0; point < series->points.len; point++) {
        draw_point(&chart, point);
        output_drain(output);
    }
    buffer_add_text(chart.out, "</svg>\n");
}
