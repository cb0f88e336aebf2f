#include "formats/jfr/metadata.h"

#include "base/hash.h"
#include "base/number.h"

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

void jfr_metadata_deinit(struct jfr_metadata *metadata)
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
    VEC_PUSH(&metadata->types, {(uint64_t)element->id, element->name, encoding_of(element->name),
                                (uint32_t)metadata->fields.len});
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

struct error *jfr_metadata_read(struct jfr_metadata *metadata, struct cursor in)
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

void jfr_value_skip(struct jfr_metadata *metadata, const struct jfr_type *type, struct cursor *in)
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
