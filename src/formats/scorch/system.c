// Reads and writes the three types of chunk that hold system metrics. One defines the series, one
// has their readings tick by tick, and one has the machine's settings.

#include "base/number.h"
#include "formats/scorch/encoding.h"
#include "formats/scorch/payloads.h"
#include "formats/scorch/schema.h"

// By tag. An absent one is empty.
struct columns {
    struct cursor by_tag[SERIES_COLUMN_COUNT];
    bool is_cut;
};

static struct columns columns_of(struct str payload)
{
    struct columns columns = {0};
    for (size_t tag = 0; tag < COUNT_OF(columns.by_tag); tag++)
        columns.by_tag[tag] = cursor_of(STR(""));
    struct cursor in = cursor_of(payload);
    while (cursor_left(&in)) {
        uint64_t tag;
        struct str bytes = payload_take(&in, &tag);
        if (tag < COUNT_OF(columns.by_tag))
            columns.by_tag[tag] = cursor_of(bytes);
    }
    columns.is_cut = in.failed;
    return columns;
}

static bool has_more(const struct columns *columns, unsigned tag)
{
    return !columns->is_cut && cursor_left(&columns->by_tag[tag]);
}

static uint64_t take_number(struct columns *columns, unsigned tag)
{
    uint64_t number = cursor_varint(&columns->by_tag[tag]);
    columns->is_cut |= columns->by_tag[tag].failed;
    return number;
}

static struct str take_text(struct columns *columns, unsigned tag)
{
    struct str text = cursor_str(&columns->by_tag[tag], take_number(columns, tag));
    columns->is_cut |= columns->by_tag[tag].failed;
    return text;
}

static uint32_t take_text_id(struct system *system, struct columns *columns, unsigned tag)
{
    return intern_add(&system->strings, take_text(columns, tag));
}

static struct error *columns_check(const struct columns *columns)
{
    return columns->is_cut ? error_new("a column is cut short") : NULL;
}

// Returns NO_ID if the file hasn't defined it.
static uint32_t id_map_find(const struct id_map *map, uint64_t file_id)
{
    const uint64_t *ids = map->file_ids.items;
    size_t low = 0, high = map->file_ids.len;
    if (LIKELY(file_id < high && ids[file_id] == file_id))
        return (uint32_t)file_id;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ids[middle] < file_id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < map->file_ids.len && ids[low] == file_id ? (uint32_t)low : NO_ID;
}

static struct error *id_map_add(struct id_map *map, uint64_t file_id, uint32_t profile_id)
{
    if (profile_id != map->file_ids.len)
        return error_new("a series or its measure is defined twice");
    VEC_PUSH(&map->file_ids, file_id);
    return NULL;
}

static struct error *check_may_be_lost(const struct system_reader *reader, const char *what,
                                       uint64_t id)
{
    if (reader->may_have_lost || reader->profile->system.needs.only)
        return NULL;
    return error_new("%s %ju is not defined", what, (uintmax_t)id);
}

static bool is_wanted(const struct measure_name *only, struct str collector, struct str name)
{
    for (const struct measure_name *wanted = only; wanted && wanted->name; wanted++)
        if (str_is(name, wanted->name) && str_is(collector, wanted->collector))
            return true;
    return !only;
}

static struct error *read_measure(struct system_reader *reader, struct columns *columns)
{
    struct system *system = &reader->profile->system;
    struct str collector = take_text(columns, COLUMN_MEASURE_COLLECTOR);
    struct str name = take_text(columns, COLUMN_MEASURE_NAME);
    struct str unit = take_text(columns, COLUMN_MEASURE_UNIT);
    struct str help = take_text(columns, COLUMN_MEASURE_HELP);
    struct measure measure = {0};
    uint64_t kind = take_number(columns, COLUMN_MEASURE_KIND);
    uint64_t good = take_number(columns, COLUMN_MEASURE_GOOD);
    measure.scale =
        (union value){.integer = (int64_t)take_number(columns, COLUMN_MEASURE_SCALE)}.floating;
    TRY(columns_check(columns));
    if (kind >= SERIES_KIND_COUNT)
        return error_new("a series of kind %ju needs a newer scorch", (uintmax_t)kind);
    if (!(fabs(measure.scale) <= LARGEST_SCALE))
        return error_new("a series has the scale %g", measure.scale);
    uint64_t file_id = reader->measures.next++;
    if (!is_wanted(system->needs.only, collector, name))
        return NULL;
    measure.collector = intern_add(&system->strings, collector);
    measure.name = intern_add(&system->strings, name);
    measure.unit = intern_add(&system->strings, unit);
    measure.help = intern_add(&system->strings, help);
    measure.kind = (enum series_kind)kind;
    measure.good = good < GOOD_COUNT ? (enum series_good)good : GOOD_NEITHER;
    return id_map_add(&reader->measures, file_id, system_add_measure(system, measure));
}

static struct error *read_instances(struct system_reader *reader, struct columns *columns)
{
    struct system *system = &reader->profile->system;
    for (uint64_t file_measure = 0; has_more(columns, COLUMN_SERIES_MEASURE);) {
        file_measure += unzigzag(take_number(columns, COLUMN_SERIES_MEASURE));
        struct str instance = take_text(columns, COLUMN_SERIES_INSTANCE);
        uint32_t measure = id_map_find(&reader->measures, file_measure);
        uint64_t file_id = reader->series.next++;
        TRY(columns_check(columns));
        if (measure == NO_ID)
            TRY(check_may_be_lost(reader, "measure", file_measure));
        else if (!system->needs.only || !instance.len)
            TRY(id_map_add(
                &reader->series, file_id,
                system_add_series(system, measure, intern_add(&system->strings, instance))));
    }
    while (has_more(columns, COLUMN_UNAVAILABLE_SERIES)) {
        uint64_t file_id = take_number(columns, COLUMN_UNAVAILABLE_SERIES);
        struct str why = take_text(columns, COLUMN_UNAVAILABLE_REASON);
        uint32_t id = id_map_find(&reader->series, file_id);
        if (id == NO_ID)
            TRY(check_may_be_lost(reader, "series", file_id));
        else
            system_set_unavailable(system, id, why);
    }
    return NULL;
}

static struct error *read_series(struct system_reader *reader, struct columns *columns)
{
    struct system *system = &reader->profile->system;
    uint64_t first_measure = take_number(columns, COLUMN_SERIES_HEAD);
    uint64_t first_series = take_number(columns, COLUMN_SERIES_HEAD);
    uint64_t interval_ns = take_number(columns, COLUMN_SERIES_HEAD);
    TRY(columns_check(columns));
    if (MAX(MAX(first_measure, first_series), interval_ns) > INT64_MAX)
        return error_new("an id or the interval is too large");
    // If whole chunks are missing or repeated, the end marker gives that away.
    if (first_measure < reader->measures.next || first_series < reader->series.next)
        return NULL;
    reader->may_have_lost |=
        first_measure > reader->measures.next || first_series > reader->series.next;
    reader->measures.next = first_measure;
    reader->series.next = first_series;
    system->interval_ns = (int64_t)interval_ns;

    while (has_more(columns, COLUMN_MEASURE_COLLECTOR))
        TRY(read_measure(reader, columns));
    TRY(read_instances(reader, columns));
    while (has_more(columns, COLUMN_LOG_TIME)) {
        int64_t time_ns = (int64_t)unzigzag(take_number(columns, COLUMN_LOG_TIME));
        struct str collector = take_text(columns, COLUMN_LOG_COLLECTOR);
        system_log(system, time_ns, collector, take_text(columns, COLUMN_LOG_TEXT));
    }
    return columns_check(columns);
}

static struct error *read_settings(struct system *system, struct columns *columns)
{
    struct str collector = take_text(columns, COLUMN_SETTINGS_COLLECTOR);
    bool is_kept =
        system->needs.parts & SYSTEM_SETTINGS || !str_is(collector, COLLECTOR_KERNEL_CONFIG);
    uint32_t collector_id = intern_add(&system->strings, collector);
    while (is_kept && has_more(columns, COLUMN_SETTING_NAME)) {
        uint32_t name = take_text_id(system, columns, COLUMN_SETTING_NAME);
        uint32_t value = take_text_id(system, columns, COLUMN_SETTING_VALUE);
        VEC_PUSH(&system->settings, {collector_id, name, value});
    }
    return columns_check(columns);
}

// Whatever held before may have changed in the ticks that were lost.
static void forget_readings(struct system_reader *reader)
{
    VEC_EACH (id, &reader->seen) {
        system_set_reading(&reader->profile->system, *id, (struct reading){0});
        reader->is_seen.items[*id] = false;
    }
    reader->seen.len = 0;
}

// A tick counts as where its middle is, so that one that came a little late stays in its second.
static bool is_in_range(const struct profile *profile, struct tick tick)
{
    struct time_range range = profile->needs.time;
    __int128_t offset_ns = (__int128_t)tick.time_ns - tick.span_ns / 2 - profile->samples.start_ns;
    offset_ns = MAX(offset_ns, 0);
    return !range.is_set || (offset_ns >= range.from_ns && offset_ns < range.to_ns);
}

static struct error *read_entries(struct system_reader *reader, struct columns *columns,
                                  bool is_kept)
{
    struct system *system = &reader->profile->system;
    struct cursor *entries = &columns->by_tag[COLUMN_TICK_ENTRIES];
    struct cursor *numbers = &columns->by_tag[COLUMN_TICK_NUMBERS];
    uint64_t file_id = 0;
    for (uint64_t left = take_number(columns, COLUMN_TICK_ENTRY_COUNT); left; left--) {
        struct reading reading = tick_log_take(entries, numbers, &file_id);
        if ((columns->is_cut |= entries->failed || numbers->failed))
            break;
        uint32_t id = id_map_find(&reader->series, file_id);
        if (UNLIKELY(id == NO_ID)) {
            TRY(check_may_be_lost(reader, "series", file_id));
            continue;
        }
        if (!reader->is_seen.items[id])
            VEC_PUSH(&reader->seen, id);
        reader->is_seen.items[id] = true;
        if (!is_kept && system_measure_of(system, id)->kind != SERIES_GAUGE)
            reading.amount = reading.divisor = 0;
        system_set_reading(system, id, reading);
    }
    return columns_check(columns);
}

static struct error *read_ticks(struct system_reader *reader, const struct chunk *chunk,
                                struct columns *columns)
{
    struct profile *profile = reader->profile;
    uint64_t first = take_number(columns, COLUMN_TICKS_FIRST);
    TRY(columns_check(columns));
    if (first < reader->next_tick)
        return NULL;
    if (first > reader->next_tick)
        forget_readings(reader);
    VEC_RESIZE(&reader->is_seen, profile->system.series.len, 0);

    struct tick tick = {chunk->first_ns};
    for (uint32_t row = 0; row < chunk->rows; row++) {
        uint64_t step_ns = take_number(columns, COLUMN_TICK_STEP);
        tick.span_ns = (int64_t)(step_ns + unzigzag(take_number(columns, COLUMN_TICK_SPAN)));
        if (__builtin_add_overflow(tick.time_ns, step_ns, &tick.time_ns) || tick.span_ns < 0 ||
            tick.time_ns == NO_TIME || (reader->next_tick && tick.time_ns < reader->last_tick_ns))
            return error_new("the time of a tick runs backwards");
        if (profile->samples.start_ns == NO_TIME)
            profile->samples.start_ns = tick.time_ns;
        reader->last_tick_ns = tick.time_ns;
        reader->next_tick = first + row + 1;
        bool is_kept = is_in_range(profile, tick);
        TRY(read_entries(reader, columns, is_kept));
        if (is_kept)
            system_add_tick(&profile->system, tick);
    }
    return NULL;
}

bool system_reader_wants(struct system_reader *reader, const struct chunk *chunk)
{
    struct system *system = &reader->profile->system;
    unsigned parts = system->needs.parts;
    system->was_recorded = true;
    if (chunk->type == CHUNK_SETTINGS)
        return parts & (SYSTEM_MACHINE | SYSTEM_SETTINGS);
    if (chunk->type == CHUNK_SERIES)
        return parts & (SYSTEM_SERIES | SYSTEM_TIMELINE | SYSTEM_READINGS);
    if (!(parts & (SYSTEM_TIMELINE | SYSTEM_READINGS))) {
        system->tick_count += chunk->rows;
        return false;
    }
    struct time_range range = reader->profile->needs.time;
    return !range.is_set || !reader->next_tick ||
           (__int128_t)reader->last_tick_ns - reader->profile->samples.start_ns < range.to_ns;
}

uint64_t system_reader_cost(const struct chunk *chunk, struct str payload)
{
    enum { PER_SERIES = 512, PER_ROW = 64, PER_READING = 4 };
    struct columns columns = columns_of(payload);
    const struct cursor *by_tag = columns.by_tag;
    if (chunk->type == CHUNK_TICKS)
        return (uint64_t)chunk->rows * PER_ROW +
               cursor_left(&by_tag[COLUMN_TICK_ENTRIES]) * PER_READING;
    if (chunk->type == CHUNK_SETTINGS)
        return cursor_left(&by_tag[COLUMN_SETTING_VALUE]) * sizeof(struct system_setting);
    return cursor_left(&by_tag[COLUMN_SERIES_MEASURE]) * PER_SERIES +
           (cursor_left(&by_tag[COLUMN_MEASURE_KIND]) + cursor_left(&by_tag[COLUMN_LOG_TIME])) *
               PER_ROW;
}

struct error *system_reader_add(struct system_reader *reader, const struct chunk *chunk,
                                struct str payload)
{
    struct columns columns = columns_of(payload);
    if (chunk->type == CHUNK_SETTINGS)
        return read_settings(&reader->profile->system, &columns);
    if (chunk->type == CHUNK_SERIES)
        return read_series(reader, &columns);
    return read_ticks(reader, chunk, &columns);
}

void system_reader_deinit(struct system_reader *reader)
{
    VEC_FREE(&reader->measures.file_ids);
    VEC_FREE(&reader->series.file_ids);
    VEC_FREE(&reader->seen);
    VEC_FREE(&reader->is_seen);
}

enum { TICKS_CHUNK_SIZE = 256 << 10 }; // a single tick may exceed it

// The columns of a chunk as they are built, by tag. Each holds varints or texts.
struct column_buffers {
    const struct system *system;
    struct buffer by_tag[SERIES_COLUMN_COUNT];
};

static void put_number(struct column_buffers *columns, unsigned tag, uint64_t number)
{
    buffer_add_varint(&columns->by_tag[tag], number);
}

static void put_text(struct column_buffers *columns, unsigned tag, uint32_t id)
{
    struct str text = system_text(columns->system, id);
    put_number(columns, tag, text.len);
    buffer_add(&columns->by_tag[tag], text);
}

static void columns_end(struct column_buffers *columns, struct payload *payload)
{
    for (unsigned tag = 0; tag < COUNT_OF(columns->by_tag); tag++) {
        if (columns->by_tag[tag].len)
            payload_add_bytes(payload, tag, buffer_str(&columns->by_tag[tag]));
        buffer_deinit(&columns->by_tag[tag]);
    }
}

static void put_measure(struct column_buffers *columns, const struct measure *measure)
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
    struct column_buffers columns = {.system = system};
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
    struct column_buffers columns = {.system = system};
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
    struct column_buffers columns = {0};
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
