#include "render/text/capabilities.h"

#include <inttypes.h>

#include "base/memory.h"
#include "render/text/table.h"
#include "json/writer.h"

void capability_report_write_text(const struct capability_report *report, bool has_colour,
                                  struct output *output)
{
    CLEANUP(table_deinit) struct table table = table_of("lll", has_colour);
    table_add_headings(&table, (const char *const[]){"this user can record", "", "to allow it"});
    VEC_EACH (row, &report->rows) {
        const char *remedy = row->remedy;
        buffer_add_text(table_cell(&table, STYLE_PLAIN), row->what);
        buffer_add_text(table_cell(&table, remedy ? STYLE_BAD : STYLE_GOOD), remedy ? "no" : "yes");
        buffer_add_text(table_cell(&table, STYLE_PLAIN), remedy ? remedy : "");
    }
    table_write(&table, output);
    if (report->has_paranoia)
        buffer_printf(&output->buffer,
                      "\nkernel.perf_event_paranoid is %" PRId64
                      ". Lowering it affects every user, until the next boot.\n%s",
                      report->paranoia,
                      report->sudo_helps ? "Running scorch with sudo needs no setting.\n" : "");
}

void capability_report_write_json(const struct capability_report *report, struct output *output)
{
    struct json_writer json = {&output->buffer};
    json_begin_object(&json, NULL);
    VEC_EACH (row, &report->rows) {
        json_begin_object(&json, row->key);
        json_put_bool(&json, "allowed", !row->remedy);
        if (row->remedy)
            json_put_text(&json, "remedy", row->remedy);
        json_end_object(&json);
    }
    json_end_object(&json);
}

void capability_report_deinit(struct capability_report *report)
{
    VEC_EACH (row, &report->rows)
        free(row->remedy);
    VEC_FREE(&report->rows);
}
