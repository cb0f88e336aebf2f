#include "record/metrics/readings.h"

#include "base/memory.h"
#include "record/metrics/host.h"

// Instances that keep coming and going must not make a long recording's memory grow for ever.
enum { MAX_LINES = 1 << 17 };

struct readings_line {
    const struct series_spec *spec;
    uint32_t instance_length; // in its key
    uint32_t series;          // NO_ID until it is written
    bool is_shown;
    // While it isn't, the reading that would be its base.
    uint32_t base_tick;
    uint64_t base_counter, base_divisor;
};

enum entry_kind { ENTRY_READING, ENTRY_END, ENTRY_UNAVAILABLE };

struct readings_entry {
    uint32_t line;
    enum entry_kind kind;
    uint64_t counter, divisor; // for ENTRY_UNAVAILABLE, `counter` is the id of the reason
};

void readings_deinit(struct readings *readings)
{
    buffer_deinit(&readings->key);
    intern_deinit(&readings->keys);
    intern_deinit(&readings->texts);
    intern_deinit(&readings->notes);
    VEC_FREE(&readings->lines);
    VEC_FREE(&readings->entries);
    VEC_FREE(&readings->settings);
}

void readings_select(struct readings *readings, struct str instance, bool is_worth_showing)
{
    readings->key.len = 0;
    buffer_add(&readings->key, instance);
    readings->instance_length = instance.len;
    readings->is_hidden = !is_worth_showing;
}

// Returns NO_ID for a series that is left out. With `is_table`, `declared` is searched.
static uint32_t find_line(struct readings *readings, const struct declaration *declared,
                          struct str name, bool is_table)
{
    readings->key.len = readings->instance_length;
    buffer_add_char(&readings->key, '\0');
    buffer_add(&readings->key, name);
    struct str key = buffer_str(&readings->key);
    uint32_t id = readings->lines.len < MAX_LINES ? intern_add(&readings->keys, key)
                                                  : intern_find(&readings->keys, key);
    if (id == NO_ID) {
        readings_note(readings, "there are too many series, so new ones are left out");
        return NO_ID;
    }
    if (id > readings->lines.len) {
        const char *ended_name =
            intern_get(&readings->keys, id).ptr + readings->instance_length + 1;
        while (is_table && !text_matches(ended_name, declared->name))
            declared++;
        VEC_PUSH(&readings->lines, {&declared->spec, (uint32_t)readings->instance_length, NO_ID});
    }
    return readings->lines.items[id - 1].spec->unit ? id - 1 : NO_ID;
}

static void add_reading(struct readings *readings, uint32_t id, uint64_t counter, uint64_t divisor)
{
    if (id == NO_ID)
        return;
    struct readings_line *line = &readings->lines.items[id];
    if (!line->is_shown && readings->is_hidden) {
        line->base_tick = readings->tick + 1;
        line->base_counter = counter;
        line->base_divisor = divisor;
        return;
    }
    if (!line->is_shown && line->base_tick && line->base_tick == readings->tick)
        VEC_PUSH(&readings->entries, {id, ENTRY_READING, line->base_counter, line->base_divisor});
    line->is_shown = true;
    VEC_PUSH(&readings->entries, {id, ENTRY_READING, counter, divisor});
}

void readings_put_ratio(struct readings *readings, const struct declaration *series,
                        uint64_t counter, uint64_t divisor)
{
    add_reading(readings, find_line(readings, series, str_of(series->name), false), counter,
                divisor);
}

void readings_put(struct readings *readings, const struct declaration *series, uint64_t reading)
{
    readings_put_ratio(readings, series, reading, 0);
}

void readings_put_found(struct readings *readings, const struct declaration *series,
                        struct str text, const char *key)
{
    uint64_t reading;
    if (text_find_count(text, key, &reading))
        readings_put(readings, series, reading);
}

void readings_put_named(struct readings *readings, const struct declaration *table, struct str name,
                        uint64_t reading)
{
    if (name.len)
        add_reading(readings, find_line(readings, table, name, true), reading, 0);
}

void readings_end(struct readings *readings, const struct declaration *series)
{
    uint32_t id = find_line(readings, series, str_of(series->name), false);
    if (id != NO_ID && readings->lines.items[id].is_shown)
        VEC_PUSH(&readings->entries, {id, ENTRY_END});
}

void readings_forget(struct readings *readings)
{
    for (uint32_t id = 0; id < readings->lines.len; id++) {
        readings->lines.items[id].base_tick = 0;
        if (readings->lines.items[id].is_shown)
            VEC_PUSH(&readings->entries, {id, ENTRY_END});
    }
}

void readings_put_unavailable(struct readings *readings, const struct declaration *series,
                              const char *why)
{
    uint32_t id = find_line(readings, series, str_of(series->name), false);
    if (id != NO_ID)
        VEC_PUSH(&readings->entries,
                 {id, ENTRY_UNAVAILABLE, intern_add(&readings->texts, str_of(why))});
}

void readings_add_setting(struct readings *readings, struct str name, struct str value)
{
    if (!value.len)
        return;
    VEC_PUSH(&readings->settings, intern_add(&readings->texts, name));
    VEC_PUSH(&readings->settings, intern_add(&readings->texts, value));
}

void readings_note(struct readings *readings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *note = memory_vprintf(format, arguments);
    va_end(arguments);
    intern_add(&readings->notes, str_of(note));
}

static void write_entry(struct readings *readings, const struct readings_entry *entry,
                        struct system *system)
{
    struct readings_line *line = &readings->lines.items[entry->line];
    if (line->series == NO_ID) {
        struct str key = intern_get(&readings->keys, entry->line + 1);
        line->series =
            system_series(system, readings->collector, str_skip(key, line->instance_length + 1),
                          str_first(key, line->instance_length), line->spec);
    }
    if (entry->kind == ENTRY_READING)
        system_put_ratio(system, line->series, entry->counter, entry->divisor);
    else if (entry->kind == ENTRY_END)
        system_end_series(system, line->series);
    else
        system_set_unavailable(system, line->series,
                               intern_get(&readings->texts, (uint32_t)entry->counter));
}

void readings_write(struct readings *readings, struct system *system, int64_t time_ns,
                    struct warnings *warnings)
{
    struct str collector = str_of(readings->collector);
    VEC_EACH (entry, &readings->entries)
        write_entry(readings, entry, system);
    for (size_t i = 0; i < readings->settings.len; i += 2)
        system_add_setting(system, collector,
                           intern_get(&readings->texts, readings->settings.items[i]),
                           intern_get(&readings->texts, readings->settings.items[i + 1]));
    while (readings->notes_written + 1 < intern_count(&readings->notes)) {
        struct str note = intern_get(&readings->notes, ++readings->notes_written);
        system_log(system, time_ns, collector, note);
        if (warnings)
            warnings_add(warnings, WARNING_NOTE, "%s: %s", readings->collector, note.ptr);
    }
    readings->entries.len = readings->settings.len = 0;
    readings->tick++;
    readings_select(readings, STR(""), true);
}

// After the first tick, a ratio and a counter that hasn't risen are right whatever time has passed.
void readings_withdraw_rises(const struct readings *readings, struct system *system)
{
    VEC_EACH (line, &readings->lines) {
        if (line->series == NO_ID || line->spec->kind == SERIES_GAUGE)
            continue;
        const struct series *series = &system->series.items[line->series];
        bool is_right =
            system->tick_count && (line->spec->kind == SERIES_RATIO || !series->now.amount);
        if (is_right || !series->now.is_present)
            continue;
        system_end_series(system, line->series);
        system_put_ratio(system, line->series, series->last_amount, series->last_divisor);
    }
}
