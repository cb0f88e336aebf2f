#include "formats/jfr/chunk.h"

#include "base/hash.h"

enum {
    HEADER_SIZE = 68,
    LONGEST_NAME_CHAIN = 3, // a class, its symbol, a pooled string
};

static uint64_t take_big_endian(struct cursor *in, size_t size)
{
    return __builtin_bswap64(cursor_little_endian(in, size)) >> (64 - 8 * size);
}

struct error *jfr_header_take(struct cursor *file, struct jfr_header *header)
{
    *header = (struct jfr_header){.offset = cursor_offset(file), .events.failed = true};
    struct cursor in = cursor_part(file, HEADER_SIZE);
    if (!str_equal(cursor_str(&in, JFR_MAGIC.len), JFR_MAGIC))
        return NULL;
    unsigned major = (unsigned)take_big_endian(&in, 2);
    unsigned minor = (unsigned)take_big_endian(&in, 2);
    if (major != 1 && major != 2)
        return error_new("JFR version %u.%u is not one that scorch reads, which are 1.x and 2.x%s",
                         major, minor, major ? "" : "; record with OpenJDK 8u262 or later");
    uint64_t size = take_big_endian(&in, 8);
    uint64_t constants_offset = take_big_endian(&in, 8);
    uint64_t metadata_offset = take_big_endian(&in, 8);
    header->start_ns = (int64_t)take_big_endian(&in, 8);
    header->duration_ns = (int64_t)take_big_endian(&in, 8);
    header->start_ticks = take_big_endian(&in, 8);
    int64_t ticks_per_second = (int64_t)take_big_endian(&in, 8);
    int64_t end_ns;
    if (ticks_per_second <= 0 || header->start_ns < 0 || header->duration_ns < 0 ||
        __builtin_add_overflow(header->start_ns, header->duration_ns, &end_ns))
        return error_new("the header's times are out of range");
    header->ns_per_tick = 1e9 / (double)ticks_per_second;

    // Writers fill in the size and the offsets last.
    header->is_whole = constants_offset && metadata_offset && size >= HEADER_SIZE &&
                       size - HEADER_SIZE <= cursor_left(file);
    header->events = cursor_part(file, header->is_whole ? size - HEADER_SIZE : cursor_left(file));
    return NULL;
}

bool jfr_event_take(struct cursor *events, uint64_t *type_id, struct cursor *fields)
{
    struct cursor rest = *events;
    uint64_t size = jfr_number(&rest); // which counts itself
    *fields = cursor_part(&rest, size - (uint64_t)(rest.at - events->at));
    *type_id = jfr_number(fields);
    if (fields->failed)
        return false;
    *events = rest;
    return true;
}

void jfr_chunk_deinit(struct jfr_chunk *chunk)
{
    jfr_metadata_deinit(&chunk->metadata);
    VEC_FREE(&chunk->constants);
    index_deinit(&chunk->constant_index);
}

static struct jfr_constant *probe_constant(struct jfr_chunk *chunk, const struct jfr_type *type,
                                           uint64_t key, struct index_probe *probe)
{
    *probe = index_probe(&chunk->constant_index, hash_integer(key + hash_integer(type->id)));
    for (uint32_t id; index_next(&chunk->constant_index, probe, &id);) {
        struct jfr_constant *constant = &chunk->constants.items[id];
        if (constant->key == key && constant->type == type)
            return constant;
    }
    return NULL;
}

// As in the JDK's own reader, the first value of a key stands.
static void add_pool(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor *in)
{
    for (uint64_t left = jfr_count(in); left && !in->failed; left--) {
        uint64_t key = jfr_number(in);
        struct index_probe probe;
        if (!probe_constant(chunk, type, key, &probe)) {
            index_insert(&chunk->constant_index, &probe, chunk->constants.len);
            VEC_PUSH(&chunk->constants, {type, key, cursor_offset(in), NO_ID});
        }
        jfr_value_skip(&chunk->metadata, type, in);
    }
}

static struct error *add_constants(struct jfr_chunk *chunk, struct cursor in)
{
    for (int i = 0; i < 3; i++) // a time, a duration, and the way to the previous such event
        jfr_number(&in);
    cursor_u8(&in); // why it was written
    for (uint64_t left = jfr_count(&in); left && !in.failed; left--) {
        const struct jfr_type *type = jfr_find_type(&chunk->metadata, jfr_number(&in));
        if (!type && !chunk->header.is_whole) // the cut took the metadata that declares it
            return NULL;
        if (type)
            add_pool(chunk, type, &in);
        else
            in.failed = true;
    }
    TRY(jfr_check_nesting(&chunk->metadata));
    if (in.failed)
        return error_new("byte %zu: the constants are damaged", cursor_offset(&in));
    return NULL;
}

// The header's offsets would do for a whole chunk. A search also finds what a cut one still has.
struct error *jfr_chunk_open(struct jfr_chunk *chunk)
{
    struct jfr_header *header = &chunk->header;
    struct cursor events = header->events, fields, metadata = {0};
    uint64_t type_id;
    while (jfr_event_take(&events, &type_id, &fields))
        if (type_id == JFR_EVENT_METADATA) // each repeats the one before, with more types
            metadata = fields;
    header->is_whole &= !cursor_left(&events) && metadata.at;
    header->events.end = events.at;
    if (!metadata.at)
        return NULL;
    TRY(jfr_metadata_read(&chunk->metadata, metadata));
    for (events = header->events; jfr_event_take(&events, &type_id, &fields);)
        if (type_id == JFR_EVENT_CONSTANTS)
            TRY(add_constants(chunk, fields));
    return NULL;
}

bool jfr_chunk_is_overread(const struct jfr_chunk *chunk)
{
    return chunk->bytes_read / JFR_READS_PER_BYTE > cursor_left(&chunk->header.events);
}

struct cursor jfr_chunk_at(const struct jfr_chunk *chunk, uint64_t offset)
{
    struct cursor in = chunk->header.events;
    cursor_take(&in, offset - cursor_offset(&in));
    return in;
}

static struct jfr_constant *find_constant(struct jfr_chunk *chunk, const struct jfr_type *type,
                                          uint64_t key)
{
    struct index_probe probe;
    struct jfr_constant *constant = probe_constant(chunk, type, key, &probe);
    chunk->missing += !constant && key; // 0 is null, unless the pool has it
    return constant;
}

struct jfr_constant *jfr_constant_of(struct jfr_chunk *chunk, const struct jfr_record *record,
                                     enum jfr_role role)
{
    const struct jfr_field *field = record->type ? record->type->by_role[role] : NULL;
    if (!field || !field->is_constant || field->is_array)
        return NULL;
    return find_constant(chunk, field->type, record->values[role]);
}

struct jfr_record jfr_constant_read(struct jfr_chunk *chunk, const struct jfr_constant *constant)
{
    struct jfr_record record = {0};
    if (!constant || jfr_chunk_is_overread(chunk))
        return record;
    struct cursor in = jfr_chunk_at(chunk, constant->offset);
    jfr_record_read(&chunk->metadata, constant->type, &in, &record);
    chunk->bytes_read += cursor_offset(&in) - constant->offset;
    return record;
}

static void add_string(struct jfr_chunk *chunk, const struct jfr_type *type, uint64_t offset,
                       struct buffer *text)
{
    if (jfr_chunk_is_overread(chunk))
        return;
    size_t start = text->len;
    struct cursor in = jfr_chunk_at(chunk, offset);
    uint64_t key = jfr_string(&in, text);
    const struct jfr_constant *pooled = key ? find_constant(chunk, type, key) : NULL;
    if (pooled) {
        in = jfr_chunk_at(chunk, pooled->offset);
        jfr_string(&in, text);
    }
    chunk->bytes_read += text->len - start;
}

void jfr_add_text(struct jfr_chunk *chunk, const struct jfr_record *record, enum jfr_role role,
                  struct buffer *text)
{
    struct jfr_record named;
    for (int step = 0; step < LONGEST_NAME_CHAIN; step++) {
        const struct jfr_field *field = record->type ? record->type->by_role[role] : NULL;
        if (!field || field->is_array)
            return;
        const struct jfr_constant *constant = jfr_constant_of(chunk, record, role);
        if (field->type->encoding == JFR_STRING) {
            if (constant || !field->is_constant)
                add_string(chunk, field->type, constant ? constant->offset : record->values[role],
                           text);
            return;
        }
        named = jfr_constant_read(chunk, constant);
        record = &named;
        role = JFR_NAME;
    }
}
