#include "record/collectors/sheet.h"

#include "base/memory.h"
#include "record/collectors/host.h"

// Instances that keep coming and going must not make a long recording's memory grow for ever.
enum { MOST_LINES = 1 << 17 };

struct sheet_line {
    const struct series_spec *spec;
    uint32_t instance_length; // in its key
    uint32_t series;          // NO_ID until it is written
    bool is_shown;
    // While it isn't, the reading that would be its base.
    uint32_t base_tick;
    uint64_t base_counter, base_divisor;
};

enum entry_kind { ENTRY_READING, ENTRY_END, ENTRY_UNAVAILABLE };

struct sheet_entry {
    uint32_t line;
    enum entry_kind kind;
    uint64_t counter, divisor; // for ENTRY_UNAVAILABLE, `counter` is the id of the reason
};

void sheet_deinit(struct sheet *sheet)
{
    buffer_deinit(&sheet->key);
    intern_deinit(&sheet->keys);
    intern_deinit(&sheet->texts);
    intern_deinit(&sheet->notes);
    VEC_FREE(&sheet->lines);
    VEC_FREE(&sheet->entries);
    VEC_FREE(&sheet->settings);
}

void sheet_select(struct sheet *sheet, struct str instance, bool is_worth_showing)
{
    sheet->key.len = 0;
    buffer_add(&sheet->key, instance);
    sheet->instance_length = instance.len;
    sheet->is_hidden = !is_worth_showing;
}

// Returns NO_ID for a series that is left out. With `is_table`, `declared` is searched.
static uint32_t find_line(struct sheet *sheet, const struct declaration *declared, struct str name,
                          bool is_table)
{
    sheet->key.len = sheet->instance_length;
    buffer_add_char(&sheet->key, '\0');
    buffer_add(&sheet->key, name);
    struct str key = buffer_str(&sheet->key);
    uint32_t id = sheet->lines.len < MOST_LINES ? intern_add(&sheet->keys, key)
                                                : intern_find(&sheet->keys, key);
    if (id == NO_ID) {
        sheet_note(sheet, "there are too many series, so new ones are left out");
        return NO_ID;
    }
    if (id > sheet->lines.len) {
        const char *ended_name = intern_get(&sheet->keys, id).ptr + sheet->instance_length + 1;
        while (is_table && !text_matches(ended_name, declared->name))
            declared++;
        VEC_PUSH(&sheet->lines, {&declared->spec, (uint32_t)sheet->instance_length, NO_ID});
    }
    return sheet->lines.items[id - 1].spec->unit ? id - 1 : NO_ID;
}

static void add_reading(struct sheet *sheet, uint32_t id, uint64_t counter, uint64_t divisor)
{
    if (id == NO_ID)
        return;
    struct sheet_line *line = &sheet->lines.items[id];
    if (!line->is_shown && sheet->is_hidden) {
        line->base_tick = sheet->tick + 1;
        line->base_counter = counter;
        line->base_divisor = divisor;
        return;
    }
    if (!line->is_shown && line->base_tick && line->base_tick == sheet->tick)
        VEC_PUSH(&sheet->entries, {id, ENTRY_READING, line->base_counter, line->base_divisor});
    line->is_shown = true;
    VEC_PUSH(&sheet->entries, {id, ENTRY_READING, counter, divisor});
}

void sheet_put_ratio(struct sheet *sheet, const struct declaration *series, uint64_t counter,
                     uint64_t divisor)
{
    add_reading(sheet, find_line(sheet, series, str_of(series->name), false), counter, divisor);
}

void sheet_put(struct sheet *sheet, const struct declaration *series, uint64_t reading)
{
    sheet_put_ratio(sheet, series, reading, 0);
}

void sheet_put_found(struct sheet *sheet, const struct declaration *series, struct str text,
                     const char *key)
{
    uint64_t reading;
    if (text_find_count(text, key, &reading))
        sheet_put(sheet, series, reading);
}

void sheet_put_named(struct sheet *sheet, const struct declaration *table, struct str name,
                     uint64_t reading)
{
    if (name.len)
        add_reading(sheet, find_line(sheet, table, name, true), reading, 0);
}

void sheet_end(struct sheet *sheet, const struct declaration *series)
{
    uint32_t id = find_line(sheet, series, str_of(series->name), false);
    if (id != NO_ID && sheet->lines.items[id].is_shown)
        VEC_PUSH(&sheet->entries, {id, ENTRY_END});
}

void sheet_forget(struct sheet *sheet)
{
    for (uint32_t id = 0; id < sheet->lines.len; id++) {
        sheet->lines.items[id].base_tick = 0;
        if (sheet->lines.items[id].is_shown)
            VEC_PUSH(&sheet->entries, {id, ENTRY_END});
    }
}

void sheet_put_unavailable(struct sheet *sheet, const struct declaration *series, const char *why)
{
    uint32_t id = find_line(sheet, series, str_of(series->name), false);
    if (id != NO_ID)
        VEC_PUSH(&sheet->entries, {id, ENTRY_UNAVAILABLE, intern_add(&sheet->texts, str_of(why))});
}

void sheet_add_setting(struct sheet *sheet, struct str name, struct str value)
{
    if (!value.len)
        return;
    VEC_PUSH(&sheet->settings, intern_add(&sheet->texts, name));
    VEC_PUSH(&sheet->settings, intern_add(&sheet->texts, value));
}

void sheet_note(struct sheet *sheet, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *note = memory_vprintf(format, arguments);
    va_end(arguments);
    intern_add(&sheet->notes, str_of(note));
}

static void write_entry(struct sheet *sheet, const struct sheet_entry *entry, struct system *system)
{
    struct sheet_line *line = &sheet->lines.items[entry->line];
    if (line->series == NO_ID) {
        struct str key = intern_get(&sheet->keys, entry->line + 1);
        line->series =
            system_series(system, sheet->collector, str_skip(key, line->instance_length + 1),
                          str_first(key, line->instance_length), line->spec);
    }
    if (entry->kind == ENTRY_READING)
        system_put_ratio(system, line->series, entry->counter, entry->divisor);
    else if (entry->kind == ENTRY_END)
        system_end_series(system, line->series);
    else
        system_set_unavailable(system, line->series,
                               intern_get(&sheet->texts, (uint32_t)entry->counter));
}

void sheet_write(struct sheet *sheet, struct system *system, int64_t time_ns,
                 struct warnings *warnings)
{
    struct str collector = str_of(sheet->collector);
    VEC_EACH (entry, &sheet->entries)
        write_entry(sheet, entry, system);
    for (size_t i = 0; i < sheet->settings.len; i += 2)
        system_add_setting(system, collector, intern_get(&sheet->texts, sheet->settings.items[i]),
                           intern_get(&sheet->texts, sheet->settings.items[i + 1]));
    while (sheet->notes_written + 1 < intern_count(&sheet->notes)) {
        struct str note = intern_get(&sheet->notes, ++sheet->notes_written);
        system_log(system, time_ns, collector, note);
        if (warnings)
            warnings_add(warnings, WARNING_NOTE, "%s: %s", sheet->collector, note.ptr);
    }
    sheet->entries.len = sheet->settings.len = 0;
    sheet->tick++;
    sheet_select(sheet, STR(""), true);
}

// After the first tick, a ratio and a counter that hasn't risen are right whatever time has passed.
void sheet_withdraw_rises(const struct sheet *sheet, struct system *system)
{
    VEC_EACH (line, &sheet->lines) {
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
