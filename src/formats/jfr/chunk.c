// Decodes one chunk of a JFR recording: its strings, the types that its metadata declares, its
// header and its constant pools. Nothing here knows what an event means.

#include "base/hash.h"
#include "base/number.h"
#include "formats/jfr/jfr.h"
#include "text/utf8.h"

enum encoding {
    STRING_NULL,
    STRING_EMPTY,
    STRING_POOLED,
    STRING_UTF8,
    STRING_CHARS,
    STRING_LATIN1
};

// Adds one of Java's 16-bit characters. `high` keeps the first half of a pair for the second.
static void add_java_char(struct buffer *text, uint32_t unit, uint32_t *high)
{
    uint32_t pending = *high ? utf16_decode(*high, unit) : 0;
    if (pending)
        utf8_add(text, pending);
    *high = utf16_is_high_surrogate(unit) ? unit : 0;
    if (!*high && pending <= UINT16_MAX)
        utf8_add(text, utf16_decode(unit, 0));
}

// The JVM's own UTF-8 spells each half of a surrogate pair in three bytes.
static void add_jvm_utf8(struct buffer *text, struct str bytes)
{
    uint32_t high = 0;
    for (const char *at; (at = str_find_char(bytes, '\xed')) && str_end(bytes) - at >= 3;) {
        buffer_add(text, str_between(bytes.ptr, at));
        add_java_char(text, 0xd000 | ((uint8_t)at[1] & 0x3fU) << 6 | ((uint8_t)at[2] & 0x3fU),
                      &high);
        bytes = str_between(at + 3, str_end(bytes));
    }
    buffer_add(text, bytes);
}

// Adds the string to `text` as UTF-8, or passes over it if that is NULL. Returns 0, or for a string
// that is in the pool of constants, its key.
static uint64_t jfr_string(struct cursor *in, struct buffer *text)
{
    uint8_t encoding = cursor_u8(in);
    if (encoding == STRING_POOLED)
        return jfr_number(in);
    if (encoding == STRING_CHARS) {
        uint32_t high = 0;
        for (uint64_t left = jfr_count(in); left; left--) {
            uint16_t unit = (uint16_t)jfr_number(in);
            if (text)
                add_java_char(text, unit, &high);
        }
    } else if (encoding == STRING_UTF8 || encoding == STRING_LATIN1) {
        struct str bytes = cursor_str(in, jfr_number(in));
        if (text && encoding == STRING_UTF8)
            add_jvm_utf8(text, bytes);
        for (size_t i = 0; text && encoding == STRING_LATIN1 && i < bytes.len; i++)
            utf8_add(text, (uint8_t)bytes.ptr[i]);
    } else if (encoding != STRING_NULL && encoding != STRING_EMPTY) {
        in->failed = true;
    }
    return 0;
}

// The JDK's values nest three deep. Only a type that holds itself gets further than this.
enum { DEEPEST_VALUE = 16 };

static enum jfr_role role_of(struct str field)
{
    static const struct {
        const char *name;
        enum jfr_role role;
    } roles[] = {
        {"startTime", JFR_START_TIME},
        {"eventThread", JFR_THREAD},
        {"sampledThread", JFR_THREAD},
        {"stackTrace", JFR_STACK_TRACE},
        {"state", JFR_STATE},
        {"objectClass", JFR_CLASS},
        {"monitorClass", JFR_CLASS},
        {"parkedClass", JFR_CLASS},
        {"duration", JFR_DURATION},
        {"samplingPeriod", JFR_DURATION},
        {"weight", JFR_SIZE},
        {"allocationSize", JFR_SIZE},
        {"size", JFR_SIZE},
        {"tlabSize", JFR_TLAB_SIZE},
        {"samples", JFR_SAMPLES},
        {"lostSamples", JFR_SAMPLES},
        {"id", JFR_ID},
        {"pid", JFR_ID},
        {"osThreadId", JFR_ID},
        {"name", JFR_NAME},
        {"javaName", JFR_NAME},
        {"string", JFR_NAME},
        {"description", JFR_NAME},
        {"value", JFR_VALUE},
        {"javaArguments", JFR_VALUE},
        {"osName", JFR_OS_NAME},
        {"truncated", JFR_TRUNCATED},
        {"frames", JFR_FRAMES},
        {"method", JFR_METHOD},
        {"lineNumber", JFR_LINE},
        {"type", JFR_TYPE},
        {"descriptor", JFR_DESCRIPTOR},
        {"package", JFR_PACKAGE},
        {"module", JFR_MODULE},
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (str_is(field, roles[i].name))
            return roles[i].role;
    return JFR_UNUSED;
}

static enum jfr_encoding encoding_of(struct str type)
{
    static const struct {
        const char *name;
        enum jfr_encoding encoding;
    } primitives[] = {
        {"long", JFR_NUMBER}, {"int", JFR_NUMBER},    {"short", JFR_NUMBER},
        {"char", JFR_NUMBER}, {"byte", JFR_BYTE},     {"boolean", JFR_BYTE},
        {"float", JFR_FLOAT}, {"double", JFR_DOUBLE}, {"java.lang.String", JFR_STRING},
    };
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (str_is(type, primitives[i].name))
            return primitives[i].encoding;
    return JFR_STRUCT;
}

static void jfr_metadata_deinit(struct jfr_metadata *metadata)
{
    VEC_FREE(&metadata->types);
    VEC_FREE(&metadata->fields);
    index_deinit(&metadata->type_index);
    intern_deinit(&metadata->strings);
    VEC_FREE(&metadata->string_ids);
}

static const struct jfr_type *probe_type(const struct jfr_metadata *metadata, uint64_t id,
                                         struct index_probe *probe)
{
    *probe = index_probe(&metadata->type_index, hash_integer(id));
    for (uint32_t at; index_next(&metadata->type_index, probe, &at);)
        if (metadata->types.items[at].id == id)
            return &metadata->types.items[at];
    return NULL;
}

const struct jfr_type *jfr_find_type(const struct jfr_metadata *metadata, uint64_t id)
{
    struct index_probe probe;
    return probe_type(metadata, id, &probe);
}

static void read_strings(struct jfr_metadata *metadata, struct cursor *in)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (uint64_t left = jfr_count(in); left && !in->failed; left--) {
        text.len = 0;
        jfr_string(in, &text);
        VEC_PUSH(&metadata->string_ids, intern_add(&metadata->strings, buffer_str(&text)));
    }
}

static struct str take_string(const struct jfr_metadata *metadata, struct cursor *in)
{
    uint64_t number = jfr_number(in);
    in->failed |= number >= metadata->string_ids.len;
    return intern_get(&metadata->strings, in->failed ? 0 : metadata->string_ids.items[number]);
}

// A node of the metadata's tree, with the attributes that types and fields have.
struct element {
    struct str tag, name;
    int64_t id, type_id;
    bool is_constant, is_array;
    uint64_t child_count;
};

static struct element take_element(const struct jfr_metadata *metadata, struct cursor *in)
{
    enum { LONGEST_ID = 20 };
    struct element element = {.tag = take_string(metadata, in), .name = STR("")};
    for (uint64_t left = jfr_count(in); left && !in->failed; left--) {
        struct str key = take_string(metadata, in);
        struct str value = take_string(metadata, in);
        if (str_is(key, "name"))
            element.name = value;
        else if (str_is(key, "id") && value.len <= LONGEST_ID)
            number_parse_int(value, &element.id);
        else if (str_is(key, "class") && value.len <= LONGEST_ID)
            number_parse_int(value, &element.type_id);
        element.is_constant |= str_is(key, "constantPool") && str_is(value, "true");
        element.is_array |= str_is(key, "dimension") && !str_is(value, "0");
    }
    element.child_count = jfr_count(in);
    return element;
}

static void add_type(struct jfr_metadata *metadata, const struct element *element)
{
    struct index_probe probe;
    if (!probe_type(metadata, (uint64_t)element->id, &probe))
        index_insert(&metadata->type_index, &probe, metadata->types.len);
    // JDK 9 and 10 say "com.oracle.jdk.ExecutionSample" where later ones say "jdk.ExecutionSample".
    struct str name = element->name;
    if (str_starts_with(name, "com.oracle.jdk."))
        name = str_skip(name, strlen("com.oracle."));
    VEC_PUSH(&metadata->types,
             {(uint64_t)element->id, name, encoding_of(name), (uint32_t)metadata->fields.len});
}

static struct error *link_fields(struct jfr_metadata *metadata)
{
    VEC_EACH (type, &metadata->types) {
        for (uint32_t i = 0; i < type->field_count; i++) {
            struct jfr_field *field = &metadata->fields.items[type->first_field + i];
            field->type = jfr_find_type(metadata, field->type_id);
            if (!field->type)
                return error_new("the metadata uses type %ju, but lacks it",
                                 (uintmax_t)field->type_id);
            type->by_role[field->role] = field;
        }
    }
    return NULL;
}

// `in` is a metadata event, after its size and type.
static struct error *jfr_metadata_read(struct jfr_metadata *metadata, struct cursor in)
{
    for (int i = 0; i < 3; i++) // a time, a duration and a serial number
        jfr_number(&in);
    read_strings(metadata, &in);
    // Parents come before their children, so a field belongs to the latest type.
    for (uint64_t left = 1; left && !in.failed; left--) {
        struct element element = take_element(metadata, &in);
        left += element.child_count;
        if (str_is(element.tag, "class")) {
            add_type(metadata, &element);
        } else if (str_is(element.tag, "field") && metadata->types.len) {
            VEC_PUSH(&metadata->fields, {(uint64_t)element.type_id, NULL, role_of(element.name),
                                         element.is_constant, element.is_array});
            VEC_LAST(&metadata->types).field_count++;
        }
    }
    if (in.failed)
        return error_new("the metadata is damaged");
    return link_fields(metadata);
}

static uint64_t take_field(struct jfr_metadata *metadata, const struct jfr_field *field,
                           struct cursor *in, unsigned depth);

// Every value takes at least one byte, which bounds the work.
// NOLINTNEXTLINE(misc-no-recursion)
static uint64_t take_value(struct jfr_metadata *metadata, const struct jfr_type *type,
                           struct cursor *in, unsigned depth)
{
    size_t offset = cursor_offset(in);
    switch (type->encoding) {
    case JFR_NUMBER:
        return jfr_number(in);
    case JFR_BYTE:
        return cursor_u8(in);
    case JFR_FLOAT:
    case JFR_DOUBLE:
        cursor_take(in, type->encoding == JFR_FLOAT ? sizeof(float) : sizeof(double));
        break;
    case JFR_STRING:
        jfr_string(in, NULL);
        break;
    case JFR_STRUCT:
        metadata->was_nested_too_deep |= depth == DEEPEST_VALUE;
        in->failed |= !type->field_count || depth == DEEPEST_VALUE;
        for (uint32_t i = 0; i < type->field_count && !in->failed; i++)
            take_field(metadata, &metadata->fields.items[type->first_field + i], in, depth + 1);
        break;
    }
    return offset;
}

// NOLINTNEXTLINE(misc-no-recursion)
static uint64_t take_field(struct jfr_metadata *metadata, const struct jfr_field *field,
                           struct cursor *in, unsigned depth)
{
    size_t offset = cursor_offset(in);
    uint64_t value = 0;
    for (uint64_t left = field->is_array ? jfr_count(in) : 1; left && !in->failed; left--)
        value = field->is_constant ? jfr_number(in) : take_value(metadata, field->type, in, depth);
    return field->is_array ? offset : value;
}

void jfr_record_read(struct jfr_metadata *metadata, const struct jfr_type *type, struct cursor *in,
                     struct jfr_record *record)
{
    *record = (struct jfr_record){type};
    in->failed |= type->encoding != JFR_STRUCT || !type->field_count;
    for (uint32_t i = 0; i < type->field_count && !in->failed; i++) {
        const struct jfr_field *field = &metadata->fields.items[type->first_field + i];
        record->values[field->role] = take_field(metadata, field, in, 1);
    }
}

static void jfr_value_skip(struct jfr_metadata *metadata, const struct jfr_type *type,
                           struct cursor *in)
{
    take_value(metadata, type, in, 0);
}

struct error *jfr_check_nesting(const struct jfr_metadata *metadata)
{
    if (!metadata->was_nested_too_deep)
        return NULL;
    return error_new("it is damaged: values are nested deeper than the limit of %d levels",
                     DEEPEST_VALUE);
}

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
    uint64_t size = jfr_number(&rest); // the size includes its own bytes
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

// If a key is defined twice, the first value is kept, as in the JDK's own reader.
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

// The header gives the offsets of the metadata and the constants, but only in a finished chunk.
// Searching the events also finds what a cut one still has.
struct error *jfr_chunk_open(struct jfr_chunk *chunk, const struct jfr_header *taken)
{
    *chunk = (struct jfr_chunk){.header = *taken};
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
