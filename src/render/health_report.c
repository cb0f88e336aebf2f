#include "render/health_report.h"

enum { FAULTS_LISTED = 5 }; // for each ailment

static void add_fault_rows(const struct health *health, enum ailment ailment, struct table *table)
{
    unsigned listed = 0;
    VEC_EACH (fault, &health->faults) {
        if (fault->ailment != ailment || listed++ >= FAULTS_LISTED)
            continue;
        table_cell(table, STYLE_PLAIN);
        struct buffer *cell = table_cell(table, STYLE_DIM);
        buffer_add_text(cell, "  ");
        if (ailment != AILMENT_LOST) {
            health_print_share(cell, health_fault_share(health, fault));
            buffer_printf(cell, "%s%s: ", fault->module ? " in " : "",
                          intern_get(&health->strings, fault->module).ptr);
        }
        buffer_add_text(cell, fault->remedy);
    }
}

void health_add_rows(const struct health *health, struct table *table)
{
    for (enum ailment ailment = 0; ailment < AILMENT_COUNT; ailment++) {
        buffer_add_text(table_cell(table, STYLE_BOLD), ailment ? "" : "health");
        struct buffer *cell = table_cell(table, STYLE_PLAIN);
        health_print_share(cell, health_share(health, ailment));
        buffer_printf(cell, " of samples %s", ailment_phrases[ailment]);
        add_fault_rows(health, ailment, table);
    }
}

void health_put_json(const struct health *health, const char *key, struct json_writer *json)
{
    json_begin_object(json, key);
    for (enum ailment ailment = 0; ailment < AILMENT_COUNT; ailment++)
        json_put_real(json, ailment_keys[ailment], health_share(health, ailment));
    json_begin_array(json, "faults");
    VEC_EACH (fault, &health->faults) {
        json_begin_object(json, NULL);
        json_put_text(json, "kind", ailment_keys[fault->ailment]);
        json_put_str(json, "module", intern_get(&health->strings, fault->module));
        json_put_real(json, "share", health_fault_share(health, fault));
        json_put_text(json, "remedy", fault->remedy);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}
