#include "formats/scorch/system_writer.h"

#include "base/number.h"
#include "formats/scorch/schema.h"

enum { TICKS_CHUNK_SIZE = 256 << 10 }; // which one tick may pass

// The columns of a chunk as they are built, by tag. Each holds varints or texts.
struct columns {
    const struct system *system;
    struct buffer by_tag[SERIES_COLUMN_COUNT];
};

static void put_number(struct columns *columns, unsigned tag, uint64_t number)
{
    buffer_add_varint(&columns->by_tag[tag], number);
}

static void put_text(struct columns *columns, unsigned tag, uint32_t id)
{
    struct str text = system_text(columns->system, id);
    put_number(columns, tag, text.len);
    buffer_add(&columns->by_tag[tag], text);
}

static void columns_end(struct columns *columns, struct payload *payload)
{
    for (unsigned tag = 0; tag < COUNT_OF(columns->by_tag); tag++) {
        if (columns->by_tag[tag].len)
            payload_add_bytes(payload, tag, buffer_str(&columns->by_tag[tag]));
        buffer_deinit(&columns->by_tag[tag]);
    }
}

static void put_measure(struct columns *columns, const struct measure *measure)
{
    put_text(columns, COLUMN_MEASURE_COLLECTOR, measure->collector);
    put_text(columns, COLUMN_MEASURE_NAME, measure->name);
    put_text(columns, COLUMN_MEASURE_UNIT, measure->unit);
    put_text(columns, COLUMN_MEASURE_HELP, measure->help);
    put_number(columns, COLUMN_MEASURE_KIND, measure->kind);
    put_number(columns, COLUMN_MEASURE_GOOD, measure->good);
    put_number(columns, COLUMN_MEASURE_SCALE,
               (uint64_t)(union value){.floating = measure->scale}.integer);
}

bool system_writer_series(struct system_writer *writer, const struct system *system,
                          struct payload *payload)
{
    if (!system->was_recorded ||
        (writer->series == system->series.len && writer->refusals == system->refusals.len &&
         writer->log_entries == system->log.len && writer->interval_ns == system->interval_ns))
        return false;
    struct columns columns = {system};
    writer->interval_ns = system->interval_ns;
    put_number(&columns, COLUMN_SERIES_HEAD, writer->measures);
    put_number(&columns, COLUMN_SERIES_HEAD, writer->series);
    put_number(&columns, COLUMN_SERIES_HEAD, (uint64_t)system->interval_ns);
    for (; writer->measures < system->measures.len; writer->measures++)
        put_measure(&columns, &system->measures.items[writer->measures]);
    for (int64_t last = 0; writer->series < system->series.len; writer->series++) {
        const struct series *series = &system->series.items[writer->series];
        put_number(&columns, COLUMN_SERIES_MEASURE, zigzag(series->measure - last));
        put_text(&columns, COLUMN_SERIES_INSTANCE, series->instance);
        last = series->measure;
    }
    for (; writer->refusals < system->refusals.len; writer->refusals++) {
        uint32_t id = system->refusals.items[writer->refusals];
        put_number(&columns, COLUMN_UNAVAILABLE_SERIES, id);
        put_text(&columns, COLUMN_UNAVAILABLE_REASON, system->series.items[id].unavailable);
    }
    for (; writer->log_entries < system->log.len; writer->log_entries++) {
        const struct log_entry *entry = &system->log.items[writer->log_entries];
        put_number(&columns, COLUMN_LOG_TIME, zigzag(entry->time_ns));
        put_text(&columns, COLUMN_LOG_COLLECTOR, entry->collector);
        put_text(&columns, COLUMN_LOG_TEXT, entry->text);
    }
    columns_end(&columns, payload);
    return true;
}

// A chunk for each collector, so that a reader can pass over those that it doesn't want.
bool system_writer_settings(struct system_writer *writer, const struct system *system,
                            struct payload *payload)
{
    if (writer->settings == system->settings.len)
        return false;
    const struct system_setting *settings = system->settings.items;
    uint32_t collector = settings[writer->settings].collector;
    struct columns columns = {system};
    put_text(&columns, COLUMN_SETTINGS_COLLECTOR, collector);
    for (; writer->settings < system->settings.len &&
           settings[writer->settings].collector == collector;
         writer->settings++) {
        put_text(&columns, COLUMN_SETTING_NAME, settings[writer->settings].name);
        put_text(&columns, COLUMN_SETTING_VALUE, settings[writer->settings].value);
    }
    columns_end(&columns, payload);
    return true;
}

static struct str part_of(const struct buffer *buffer, size_t from, size_t to)
{
    return str_skip(str_first(buffer_str(buffer), to), from);
}

struct chunk system_writer_ticks(struct system_writer *writer, const struct tick_log *log,
                                 size_t first, struct payload *payload)
{
    struct logged_tick before = first ? log->ticks.items[first - 1] : (struct logged_tick){0};
    struct logged_tick last = before;
    struct chunk chunk = {.type = CHUNK_TICKS, .first_ns = log->ticks.items[first].tick.time_ns};
    struct columns columns = {0};
    put_number(&columns, COLUMN_TICKS_FIRST, writer->ticks);
    for (int64_t time_ns = chunk.first_ns;
         first + chunk.rows < log->ticks.len &&
         last.entries_end - before.entries_end + chunk.rows < TICKS_CHUNK_SIZE;
         time_ns = last.tick.time_ns) {
        last = log->ticks.items[first + chunk.rows++];
        uint64_t step_ns = (uint64_t)last.tick.time_ns - (uint64_t)time_ns;
        put_number(&columns, COLUMN_TICK_STEP, step_ns);
        put_number(&columns, COLUMN_TICK_SPAN,
                   zigzag((int64_t)((uint64_t)last.tick.span_ns - step_ns)));
        put_number(&columns, COLUMN_TICK_ENTRY_COUNT, last.entry_count);
    }
    columns_end(&columns, payload);
    payload_add_bytes(payload, COLUMN_TICK_ENTRIES,
                      part_of(&log->entries, before.entries_end, last.entries_end));
    payload_add_bytes(payload, COLUMN_TICK_NUMBERS,
                      part_of(&log->numbers, before.numbers_end, last.numbers_end));
    writer->ticks += chunk.rows;
    chunk.last_ns = last.tick.time_ns;
    return chunk;
}
