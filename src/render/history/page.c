// The page of a history. It is complete without its script, which only opens the flame graphs.
// Those are ordinary SVG files, kept compressed, and shown in frames that can't reach the page.
#include "render/history/chart.h"
#include "render/history/words.h"
#include "render/history/write.h"
#include "render/html/data.h"
#include "render/svg/xml.h"
#include "render/verdict/write.h"

// Made from page.js and page.css by the build.
extern const char history_script[], history_stylesheet[];

enum { LEGEND_MACHINES = 6 }; // as many as have a colour of their own

// A frame inherits this policy, and a flame graph has a script and a style of its own.
static const char OPENING[] =
    "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; frame-src blob:; img-src data:; "
    "base-uri 'none'; form-action 'none'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>scorch history</title>\n<link rel=\"icon\" href=\"data:,\">\n";

// Moves plain text into an element. `tag` is its name, and any attributes.
static void add_element(struct buffer *out, const char *tag, struct buffer *text)
{
    buffer_printf(out, "<%s>", tag);
    xml_add_lines(out, str_trim_end(buffer_str(text)));
    buffer_printf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
    text->len = 0;
}

void event_render_picture(struct history_event *event, const struct verdict *verdict,
                          struct str svg)
{
    CLEANUP(buffer_deinit) struct buffer causes = {0};
    changes_print_text(verdict, &verdict->changes, false, &causes);
    CLEANUP(output_discard) struct output markup = {0};
    if (verdict->changes.len)
        add_element(&markup.buffer, "pre", &causes);
    if (svg.len) {
        CLEANUP(report_data_deinit) struct report_data data = {0};
        buffer_add(&data.text, svg);
        buffer_add_text(&markup.buffer, "<template>");
        report_data_write(&data, &markup);
        buffer_add_text(&markup.buffer, "</template>\n");
    }
    buffer_add(&event->picture, buffer_str(&markup.buffer));
}

static void add_legend(const struct history_series *series, struct buffer *out)
{
    if (series->machines.len < 2)
        return;
    buffer_add_text(out, "<p class=\"legend\">");
    for (size_t i = 0; i < MIN(series->machines.len, LEGEND_MACHINES); i++) {
        struct str name = series->machines.items[i].name;
        buffer_printf(out, "<span class=\"m%zu\">● ", i);
        xml_add_text(out, name.len ? name : STR("unknown machine"));
        buffer_add_text(out, "</span> ");
    }
    if (series->machines.len > LEGEND_MACHINES)
        buffer_printf(out, "and %zu more", series->machines.len - LEGEND_MACHINES);
    buffer_add_text(out, "</p>\n");
}

static void write_charts(const struct benchmark_history *benchmark, bool are_main, size_t first_id,
                         struct output *output)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const char *opening = are_main ? "" : "<details><summary>More, without a change</summary>\n";
    VEC_EACH (quantity, &benchmark->series->quantities) {
        if (quantity_is_shown(benchmark->series, quantity) != are_main ||
            (!are_main && quantity->kind == QUANTITY_FUNCTION))
            continue;
        buffer_printf(&output->buffer, "%s<figure>", opening);
        opening = "";
        prose_quantity(&(struct prose){.out = &text}, quantity);
        add_element(&output->buffer, "figcaption", &text);
        chart_write(benchmark, quantity, first_id, output);
        buffer_add_text(&output->buffer, "</figure>\n");
    }
    buffer_add_text(&output->buffer, are_main || opening[0] ? "" : "</details>\n");
}

static void write_event(const struct history_series *series, const struct history_event *event,
                        size_t id, struct output *output)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct prose prose = {.out = &text};
    struct quantity_change summary = event_summary(series, event);
    buffer_printf(&output->buffer, "<details class=\"event %s\" id=\"event-%zu\">",
                  quantity_change_is_worse(&summary) ? "worse" : "better", id);
    prose_event(&prose, series, event);
    add_element(&output->buffer, "summary", &text);
    prose_event_lines(&prose, series, event, "  ");
    add_element(&output->buffer, "pre", &text);
    output_write(output, buffer_str(&event->picture));
    buffer_add_text(&output->buffer, "</details>\n");
}

static void write_benchmark(const struct benchmark_history *benchmark, size_t first_id,
                            struct output *output)
{
    struct buffer *out = &output->buffer;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct prose prose = {.out = &text};
    buffer_add_text(out, "<section>\n");
    prose_benchmark(&prose, benchmark->series);
    add_element(out, "h2", &text);
    prose_findings(&prose, benchmark);
    buffer_add_text(&text, ". ");
    prose_passed_over(&prose, benchmark);
    add_element(out, "p class=\"findings\"", &text);
    add_legend(benchmark->series, out);
    write_charts(benchmark, true, first_id, output);
    write_charts(benchmark, false, first_id, output);
    for (size_t i = 0; i < benchmark->events.len; i++)
        write_event(benchmark->series, &benchmark->events.items[i], first_id + i, output);
    buffer_add_text(out, "</section>\n");
}

void history_write_page(const struct commit_history *history, const struct history_gate *gate,
                        struct output *output)
{
    struct buffer *out = &output->buffer;
    buffer_printf(out,
                  "%s<style>\n%s</style>\n</head>\n<body>\n<h1>History</h1>\n"
                  "<p class=\"hint\">Each dot is a run. Click a step for its causes and its "
                  "differential flame graph.</p>\n",
                  OPENING, history_stylesheet);
    if (gate) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        prose_history_gate(&(struct prose){.out = &text}, gate);
        add_element(out, gate->result == GATE_FAIL ? "p class=\"gate worse\"" : "p class=\"gate\"",
                    &text);
    }
    size_t id = 1;
    VEC_EACH (benchmark, &history->benchmarks) {
        write_benchmark(benchmark, id, output);
        id += benchmark->events.len;
    }
    buffer_printf(out, "<script>\n%s</script>\n</body>\n</html>\n", history_script);
}
