#include "render/system/series_table.h"

#include "render/system/finding_text.h"
#include "render/text/amount.h"
#include "render/text/table.h"
#include "system/summary.h"
#include "text/utf8.h"

// The full block is not used, as it would run into the row above.
enum { SPARK_WIDTH = 24, PAIRED_SPARK_WIDTH = 16, SPARK_LEVELS = 7, LOWEST_BAR = 0x2581 };

// From zero up to `top`. Each bar shows the worst of its ticks, so that a peak or a dip stays.
static void add_sparkline(struct buffer *cell, const struct system *system, uint32_t id,
                          size_t width, double top)
{
    struct series_bin bins[SPARK_WIDTH];
    size_t count = MIN(width, system->timeline.slots.len), gaps = 0;
    series_thin(system, id, count, bins);
    for (size_t i = 0; i < count; i++) {
        double value =
            system_measure_of(system, id)->good == GOOD_HIGH ? bins[i].low : bins[i].high;
        if (!isfinite(value)) {
            gaps++;
            continue;
        }
        buffer_add_repeated(cell, ' ', gaps);
        gaps = 0;
        double level = top > 0 ? round((SPARK_LEVELS - 1) * fmin(fmax(value / top, 0), 1)) : 0;
        utf8_add(cell, LOWEST_BAR + (uint32_t)level);
    }
}

static void add_value(struct table *table, double value, struct str unit)
{
    series_print_value(table_cell(table, STYLE_PLAIN), value, unit);
}

static void add_figures(struct table *table, const struct system *system, uint32_t id,
                        struct str unit)
{
    struct series_summary summary = series_summarize(system, id);
    const double values[] = {summary.mean, summary.p50, summary.p90, summary.p99, summary.high};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        add_value(table, values[i], unit);
    add_sparkline(table_cell(table, STYLE_PLAIN), system, id, SPARK_WIDTH, summary.high);
}

static void add_paired_figures(struct table *table, const struct system_listing *listing,
                               const struct series_pair *pair, struct str unit)
{
    struct series_summary summaries[SIDE_COUNT];
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        summaries[side] = pair->ids[side] == NO_ID
                              ? (struct series_summary){.mean = NAN, .high = NAN, .p99 = NAN}
                              : series_summarize(listing->systems[side], pair->ids[side]);
    double top = fmax(summaries[SIDE_BASE].high, summaries[SIDE_NEW].high);
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        const struct system *system = listing->systems[side];
        uint32_t id = pair->ids[side];
        add_value(table, summaries[side].mean, unit);
        add_value(table, summaries[side].p99, unit);
        struct buffer *cell = table_cell(table, STYLE_PLAIN);
        if (summaries[side].slot_count)
            add_sparkline(cell, system, id, PAIRED_SPARK_WIDTH, top);
        else if (id != NO_ID && system->series.items[id].unavailable)
            buffer_add_text(cell, "not available");
    }
    struct buffer *cell = table_cell(table, STYLE_PLAIN);
    if (summaries[SIDE_BASE].slot_count && summaries[SIDE_NEW].slot_count)
        amount_print_growth(cell, summaries[SIDE_BASE].mean, summaries[SIDE_NEW].mean);
}

// Returns why no side has a value, or else an empty text.
static struct str why_unavailable(const struct system_listing *listing,
                                  const struct series_pair *pair)
{
    struct str why = STR("");
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        if (pair->ids[side] == NO_ID)
            continue;
        if (!isnan(series_mean_value(listing->systems[side], pair->ids[side])))
            return STR("");
        if (!why.len)
            why = series_names_of(listing->systems[side], pair->ids[side]).unavailable;
    }
    return why;
}

static void add_row(struct table *table, const struct system_listing *listing,
                    const struct series_pair *pair)
{
    struct series_names names = series_pair_names(listing->systems, pair);
    buffer_add(table_cell(table, STYLE_PLAIN), names.name);
    buffer_add(table_cell(table, STYLE_PLAIN), names.instance);
    if (system_listing_sides(listing) == 1)
        add_figures(table, listing->systems[SIDE_BASE], pair->ids[SIDE_BASE], names.unit);
    else
        add_paired_figures(table, listing, pair, names.unit);
}

static void add_rest_row(struct table *table, size_t count)
{
    table_cell(table, STYLE_PLAIN);
    struct buffer *cell = table_cell(table, STYLE_DIM);
    buffer_add_text(cell, "and ");
    amount_print_integer(cell, (int64_t)count, "more");
    for (size_t column = 2; table->alignment[column]; column++)
        table_cell(table, STYLE_PLAIN);
}

// A paragraph for each run of series with one reason.
static void write_unavailable(const struct system_listing *listing, const struct series_pair *pairs,
                              size_t count, struct output *output)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct str reason = STR("");
    for (const struct series_pair *pair = pairs; pair < pairs + count; pair++) {
        struct str why = why_unavailable(listing, pair);
        if (!why.len)
            continue;
        if (str_equal(why, reason)) {
            buffer_add_text(&text, ", ");
        } else {
            buffer_add_text(&text, text.len ? "\nnot available (" : "not available (");
            utf8_add_printable(&text, why);
            buffer_add_text(&text, "): ");
        }
        reason = why;
        struct series_names names = series_pair_names(listing->systems, pair);
        utf8_add_printable(&text, names.name);
        buffer_add_text(&text, names.instance.len ? " of " : "");
        utf8_add_printable(&text, names.instance);
    }
    for (struct str rest = buffer_str(&text); rest.len;)
        paragraph_print(&output->buffer, str_take_until(&rest, '\n'), 0, 2);
}

void series_table_write(const struct system_listing *listing, const struct series_pair *pairs,
                        size_t count, bool has_colour, struct output *output)
{
    bool is_paired = system_listing_sides(listing) > 1;
    const char *collector = series_pair_names(listing->systems, pairs).collector.ptr;
    CLEANUP(table_deinit) struct table table = {is_paired ? "llrrlrrlr" : "llrrrrrl", has_colour};
    table_add_headings(
        &table, is_paired
                    ? (const char *[]){collector, "", "base", "p99", "", "new", "p99", "", "change"}
                    : (const char *[]){collector, "", "mean", "p50", "p90", "p99", "max", ""});
    size_t most = listing->max_instances ? listing->max_instances : SIZE_MAX;
    for (const struct series_pair *pair = pairs; pair < pairs + count; pair++) {
        bool ends_group = pair + 1 == pairs + count || pair[1].group != pair->group;
        if (pair->rank > most && ends_group && pair->rank - most > 1)
            add_rest_row(&table, pair->rank - most);
        else if ((pair->rank <= most || ends_group) && !why_unavailable(listing, pair).len)
            add_row(&table, listing, pair);
    }
    if (table.cells.len > strlen(table.alignment)) {
        table_write(&table, output);
    } else {
        styled_print(&output->buffer, str_of(collector), STYLE_BOLD, has_colour);
        buffer_add_char(&output->buffer, '\n');
    }
    write_unavailable(listing, pairs, count, output);
}
