// System metrics for a terminal: findings first, then the series, the recorder's cost and its log.
#include "base/memory.h"
#include "base/number.h"
#include "render/system/finding_text.h"
#include "render/system/write.h"
#include "render/text/amount.h"
#include "render/text/table.h"
#include "system/series.h"
#include "text/utf8.h"

// The series of one collector as a table, with a sparkline for each.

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
    series_pair_print_instance(table_cell(table, STYLE_PLAIN), listing->systems, pair);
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

// `pairs` are all of one collector. Those that are not available are named below the table.
static void series_table_write(const struct system_listing *listing,
                               const struct series_pair *pairs, size_t count, bool has_colour,
                               struct output *output)
{
    bool is_paired = system_listing_sides(listing) > 1;
    const char *collector = series_pair_names(listing->systems, pairs).collector.ptr;
    CLEANUP(table_deinit)
    struct table table = table_of(is_paired ? "llrrlrrlr" : "llrrrrrl", has_colour);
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

enum {
    FINDING_INDENT = 10,
    MAX_SETTINGS = 20, // of a collector, among those that differ
    MAX_LOG_ENTRIES = 40,
    LONGEST_SETTING = 48,
};

struct page {
    const struct system_listing *listing;
    bool has_colour;
    struct output *output;
    struct buffer *out;
};

static const char *side_suffix(const struct page *page, enum side side)
{
    if (system_listing_sides(page->listing) == 1)
        return "";
    return side == SIDE_BASE ? " (base)" : " (new)";
}

static void add_heading(struct page *page, const char *heading, const char *suffix)
{
    buffer_add_char(page->out, '\n');
    styled_print(page->out, str_of(heading), STYLE_BOLD, page->has_colour);
    buffer_printf(page->out, "%s\n", suffix);
}

static void add_extent(struct page *page, enum side side)
{
    const struct system *system = page->listing->systems[side];
    struct buffer *out = page->out;
    utf8_add_printable(out, str_of(page->listing->names[side]));
    buffer_printf(out, "%s: ", side_suffix(page, side));
    amount_print_integer(out, (int64_t)system->tick_count, UNIT_COUNT);
    buffer_printf(out, " tick%s in ", number_plural(system->tick_count));
    amount_print_float(out, 1e9 * system_seconds(system), UNIT_NANOSECONDS);
    buffer_add_char(out, '\n');
}

static void add_finding(struct page *page, const struct finding *finding, const char *suffix)
{
    enum severity severity = finding->rule->severity;
    struct str word = str_of(severity_words[severity]);
    styled_print(page->out, word, severity == SEVERITY_NOTE ? STYLE_BOLD : STYLE_BAD,
                 page->has_colour);
    buffer_add_repeated(page->out, ' ', FINDING_INDENT - word.len);
    buffer_printf(page->out, "%s [%s]%s\n", finding->rule->headline, finding->rule->id, suffix);
    CLEANUP(buffer_deinit) struct buffer evidence = {0};
    finding_print_evidence(&evidence, finding);
    paragraph_print(page->out, buffer_str(&evidence), FINDING_INDENT, FINDING_INDENT);
    AUTO_FREE char *advice = advice_text(&finding->rule->advice);
    paragraph_print(page->out, str_of(advice), FINDING_INDENT, FINDING_INDENT);
}

static void add_findings(struct page *page)
{
    const struct system_listing *listing = page->listing;
    size_t count =
        listing->shifts.len + listing->findings[SIDE_BASE].len + listing->findings[SIDE_NEW].len;
    add_heading(page, count ? "Findings" : "No findings.", "");
    VEC_EACH (finding, &listing->shifts)
        add_finding(page, finding, "");
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        VEC_EACH (finding, &listing->findings[side])
            add_finding(page, finding, side_suffix(page, side));
}

static void add_setting_value(struct table *table, struct str collector, struct str name,
                              struct str value, bool is_uncut)
{
    struct str shown = is_uncut ? value : utf8_first(value, LONGEST_SETTING);
    struct buffer *cell = table_cell(table, value.len ? STYLE_PLAIN : STYLE_DIM);
    setting_print_value(cell, collector, name, value.len ? shown : STR("unset"));
    buffer_add_text(cell, shown.len < value.len ? "…" : "");
}

static void add_differing_settings(struct page *page)
{
    const struct system_listing *listing = page->listing;
    if (!listing->settings.differences.len)
        return;
    CLEANUP(table_deinit) struct table table = table_of("llll", page->has_colour);
    table_add_headings(&table, (const char *[]){"Settings that differ", "", "base", "new"});
    struct str collector = STR("");
    size_t of_collector = 0, left_out = 0;
    VEC_EACH (setting, &listing->settings.differences) {
        of_collector = str_equal(setting->collector, collector) ? of_collector + 1 : 1;
        collector = setting->collector;
        if (of_collector > MAX_SETTINGS && !listing->shows_settings) {
            left_out++;
            continue;
        }
        buffer_add(table_cell(&table, STYLE_PLAIN), collector);
        buffer_add(table_cell(&table, STYLE_PLAIN), setting->name);
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
            add_setting_value(&table, collector, setting->name, setting->values[side],
                              listing->shows_settings);
    }
    buffer_add_char(page->out, '\n');
    table_write(&table, page->output);
    if (left_out)
        buffer_printf(page->out, "and %zu more; %s lists all\n", left_out,
                      setting_name(SETTING_SETTINGS));
}

static void add_settings(struct page *page)
{
    const struct system *system = page->listing->systems[SIDE_BASE];
    CLEANUP(table_deinit) struct table table = table_of("ll", page->has_colour);
    uint32_t collector = NO_ID;
    VEC_EACH (setting, &system->settings) {
        struct str collector_name = system_text(system, setting->collector);
        if (!page->listing->shows_settings && !str_is(collector_name, COLLECTOR_MACHINE))
            continue;
        if (setting->collector != collector) {
            table_add_headings(&table, (const char *[]){"", ""});
            table_add_headings(&table, (const char *[]){collector_name.ptr, ""});
        }
        collector = setting->collector;
        struct str name = system_text(system, setting->name);
        buffer_add(table_cell(&table, STYLE_PLAIN), name);
        add_setting_value(&table, collector_name, name, system_text(system, setting->value), true);
    }
    table_write(&table, page->output);
}

static void add_series(struct page *page)
{
    const struct system_listing *listing = page->listing;
    const struct series_pair *pairs = listing->pairs.items;
    for (size_t first = 0, end = 0; first < listing->pairs.len; first = end) {
        struct str collector = series_pair_names(listing->systems, &pairs[first]).collector;
        while (end < listing->pairs.len &&
               str_equal(series_pair_names(listing->systems, &pairs[end]).collector, collector))
            end++;
        buffer_add_char(page->out, '\n');
        series_table_write(listing, pairs + first, end - first, page->has_colour, page->output);
    }
}

static void add_costs(struct page *page, enum side side)
{
    const struct system *system = page->listing->systems[side];
    cost_list costs = {0};
    system_list_costs(system, &costs);
    if (!costs.len)
        return;
    CLEANUP(table_deinit) struct table table = table_of("llrrrr", page->has_colour);
    table_add_headings(&table,
                       (const char *[]){"collector", "phase", "calls", "failures", "total", "max"});
    double total_ns = 0;
    VEC_EACH (cost, &costs) {
        buffer_add(table_cell(&table, STYLE_PLAIN), cost->collector);
        buffer_add_text(table_cell(&table, STYLE_PLAIN), cost->phase);
        amount_print_integer(table_cell(&table, STYLE_PLAIN), cost->calls, UNIT_COUNT);
        amount_print_integer(table_cell(&table, STYLE_PLAIN), cost->failures, UNIT_COUNT);
        amount_print_integer(table_cell(&table, STYLE_PLAIN), cost->total_ns, UNIT_NANOSECONDS);
        amount_print_integer(table_cell(&table, STYLE_PLAIN), cost->max_ns, UNIT_NANOSECONDS);
        total_ns += (double)cost->total_ns;
    }
    VEC_FREE(&costs);
    CLEANUP(buffer_deinit) struct buffer sum = {0};
    buffer_printf(&sum, "%s: ", side_suffix(page, side));
    amount_print_float(&sum, total_ns, UNIT_NANOSECONDS);
    add_heading(page, "The recorder's own cost", buffer_c_str(&sum));
    table_write(&table, page->output);
}

static void add_log(struct page *page, enum side side)
{
    const struct profile *profile = page->listing->runs[side];
    const struct system *system = &profile->system;
    if (!system->log.len)
        return;
    add_heading(page, "Log", side_suffix(page, side));
    CLEANUP(table_deinit) struct table table = table_of("rll", page->has_colour);
    size_t shown = MIN(system->log.len, (size_t)MAX_LOG_ENTRIES);
    for (const struct log_entry *entry = system->log.items; entry < system->log.items + shown;
         entry++) {
        buffer_printf(table_cell(&table, STYLE_DIM), "%.1f s",
                      (double)profile_offset_ns(profile, entry->time_ns) / 1e9);
        buffer_add(table_cell(&table, STYLE_PLAIN), system_text(system, entry->collector));
        buffer_add(table_cell(&table, STYLE_PLAIN), system_text(system, entry->text));
    }
    table_write(&table, page->output);
    if (shown < system->log.len)
        buffer_printf(page->out, "and %zu more; %s gives all\n", system->log.len - shown,
                      setting_name(SETTING_JSON));
}

void system_write_text(const struct system_listing *listing, bool has_colour, struct output *output)
{
    struct page page = {listing, has_colour, output, &output->buffer};
    size_t sides = system_listing_sides(listing);
    for (enum side side = SIDE_BASE; side < sides; side++)
        add_extent(&page, side);
    add_findings(&page);
    (sides == 1 ? add_settings : add_differing_settings)(&page);
    add_series(&page);
    if (listing->hidden_count) {
        buffer_add_text(page.out, "\nHidden for being all zero: ");
        amount_print_integer(page.out, (int64_t)listing->hidden_count, "series");
        buffer_printf(page.out, " (%s)\n", setting_name(SETTING_SHOW_ZERO));
    }
    for (enum side side = SIDE_BASE; side < sides; side++) {
        add_costs(&page, side);
        add_log(&page, side);
    }
}
