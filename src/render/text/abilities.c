#include "render/text/abilities.h"

#include <inttypes.h>

#include "base/memory.h"
#include "render/text/table.h"
#include "json/writer.h"

void abilities_write_text(const struct abilities *abilities, bool has_colour, struct output *output)
{
    CLEANUP(table_deinit) struct table table = table_of("lll", has_colour);
    table_add_headings(&table, (const char *const[]){"this user can record", "", "to allow it"});
    VEC_EACH (ability, &abilities->list) {
        const char *remedy = ability->remedy;
        buffer_add_text(table_cell(&table, STYLE_PLAIN), ability->what);
        buffer_add_text(table_cell(&table, remedy ? STYLE_BAD : STYLE_GOOD), remedy ? "no" : "yes");
        buffer_add_text(table_cell(&table, STYLE_PLAIN), remedy ? remedy : "");
    }
    table_write(&table, output);
    if (abilities->has_paranoia)
        buffer_printf(&output->buffer,
                      "\nkernel.perf_event_paranoid is %" PRId64
                      ". Lowering it affects every user, until the next boot.\n%s",
                      abilities->paranoia,
                      abilities->sudo_helps ? "Running scorch with sudo needs no setting.\n" : "");
}

void abilities_write_json(const struct abilities *abilities, struct output *output)
{
    struct json_writer json = {&output->buffer};
    json_begin_object(&json, NULL);
    VEC_EACH (ability, &abilities->list) {
        json_begin_object(&json, ability->key);
        json_put_bool(&json, "allowed", !ability->remedy);
        if (ability->remedy)
            json_put_text(&json, "remedy", ability->remedy);
        json_end_object(&json);
    }
    json_end_object(&json);
}

void abilities_deinit(struct abilities *abilities)
{
    VEC_EACH (ability, &abilities->list)
        free(ability->remedy);
    VEC_FREE(&abilities->list);
}
