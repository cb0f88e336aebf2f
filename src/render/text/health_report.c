#include "render/text/health_report.h"

#include "base/memory.h"

enum { FAULTS_LISTED = 5 }; // for each problem

static void add_fault_rows(const struct health *health, enum problem problem, struct table *table)
{
    unsigned listed = 0;
    VEC_EACH (fault, &health->faults) {
        if (fault->problem != problem || listed++ >= FAULTS_LISTED)
            continue;
        table_cell(table, STYLE_PLAIN);
        struct buffer *cell = table_cell(table, STYLE_DIM);
        buffer_add_text(cell, "  ");
        if (problem != PROBLEM_LOST) {
            health_print_share(cell, health_fault_share(health, fault));
            buffer_printf(cell, "%s%s: ", fault->module ? " in " : "",
                          intern_get(&health->strings, fault->module).ptr);
        }
        AUTO_FREE char *remedy = advice_text(fault->remedy);
        buffer_add_text(cell, remedy);
    }
}

void health_add_rows(const struct health *health, struct table *table)
{
    for (enum problem problem = 0; problem < PROBLEM_COUNT; problem++) {
        buffer_add_text(table_cell(table, STYLE_BOLD), problem ? "" : "health");
        struct buffer *cell = table_cell(table, STYLE_PLAIN);
        health_print_share(cell, health_share(health, problem));
        buffer_printf(cell, " of samples %s", problem_phrases[problem]);
        add_fault_rows(health, problem, table);
    }
}

void health_put_json(const struct health *health, const char *key, struct json_writer *json)
{
    json_begin_object(json, key);
    for (enum problem problem = 0; problem < PROBLEM_COUNT; problem++)
        json_put_float(json, problem_keys[problem], health_share(health, problem));
    json_begin_array(json, "faults");
    VEC_EACH (fault, &health->faults) {
        json_begin_object(json, NULL);
        json_put_text(json, "kind", problem_keys[fault->problem]);
        json_put_str(json, "module", intern_get(&health->strings, fault->module));
        json_put_float(json, "share", health_fault_share(health, fault));
        AUTO_FREE char *remedy = advice_text(fault->remedy);
        json_put_text(json, "remedy", remedy);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}
