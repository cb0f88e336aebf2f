// System metrics for a terminal: findings first, then the series, the recorder's cost and its log.
#include "base/number.h"
#include "render/system/finding_text.h"
#include "render/system/series_table.h"
#include "render/text/amount.h"
#include "render/text/table.h"
#include "system/summary.h"
#include "text/utf8.h"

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
    paragraph_print(page->out, str_of(finding->rule->advice), FINDING_INDENT, FINDING_INDENT);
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
                              struct str value, bool is_whole)
{
    struct str shown = is_whole ? value : utf8_first(value, LONGEST_SETTING);
    struct buffer *cell = table_cell(table, value.len ? STYLE_PLAIN : STYLE_DIM);
    setting_print_value(cell, collector, name, value.len ? shown : STR("unset"));
    buffer_add_text(cell, shown.len < value.len ? "…" : "");
}

static void add_differing_settings(struct page *page)
{
    const struct system_listing *listing = page->listing;
    if (!listing->settings.differences.len)
        return;
    CLEANUP(table_deinit) struct table table = {"llll", page->has_colour};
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
        buffer_printf(page->out, "and %zu more; --settings lists all\n", left_out);
}

static void add_settings(struct page *page)
{
    const struct system *system = page->listing->systems[SIDE_BASE];
    CLEANUP(table_deinit) struct table table = {"ll", page->has_colour};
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
    CLEANUP(table_deinit) struct table table = {"llrrrr", page->has_colour};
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
    CLEANUP(table_deinit) struct table table = {"rll", page->has_colour};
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
        buffer_printf(page->out, "and %zu more; --json gives all\n", system->log.len - shown);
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
        buffer_add_text(page.out, " (--show-zero)\n");
    }
    for (enum side side = SIDE_BASE; side < sides; side++) {
        add_costs(&page, side);
        add_log(&page, side);
    }
}
