// The types that a chunk declares for itself, and reading values by them. Ids, and the fields of a
// type and their order, differ between writers and versions; only names are relied on.
#pragma once

#include "base/intern.h"
#include "formats/jfr/values.h"

// The fields that scorch looks at. metadata.c has their names.
enum jfr_role {
    JFR_UNUSED,
    JFR_START_TIME,
    JFR_THREAD,
    JFR_STACK_TRACE,
    JFR_STATE,
    JFR_CLASS,
    JFR_DURATION,
    JFR_SIZE,
    JFR_TLAB_SIZE,
    JFR_SAMPLES,
    JFR_ID,
    JFR_NAME,
    JFR_VALUE,
    JFR_OS_NAME,
    JFR_TRUNCATED,
    JFR_FRAMES,
    JFR_METHOD,
    JFR_LINE,
    JFR_TYPE,
    JFR_DESCRIPTOR,
    JFR_PACKAGE,
    JFR_MODULE,
    JFR_ROLE_COUNT,
};

enum jfr_encoding { JFR_STRUCT, JFR_NUMBER, JFR_BYTE, JFR_FLOAT, JFR_DOUBLE, JFR_STRING };

struct jfr_field {
    uint64_t type_id;
    const struct jfr_type *type;
    enum jfr_role role;
    bool is_constant; // it holds the key of a value in its type's pool
    bool is_array;
};

struct jfr_type {
    uint64_t id;
    struct str name;
    enum jfr_encoding encoding;
    uint32_t first_field, field_count;
    const struct jfr_field *by_role[JFR_ROLE_COUNT]; // NULL where it has none
};

// All zeros is empty.
struct jfr_metadata {
    VEC(struct jfr_type) types;
    VEC(struct jfr_field) fields;
    struct index type_index;
    struct intern_table strings;
    id_list string_ids;       // by their numbers in the file
    bool was_nested_too_deep; // a value that was read by it
};

// `in` is a metadata event, after its size and type.
MUST_CHECK struct error *jfr_metadata_read(struct jfr_metadata *metadata, struct cursor in);
void jfr_metadata_deinit(struct jfr_metadata *metadata);

// Returns NULL if there is none.
const struct jfr_type *jfr_find_type(const struct jfr_metadata *metadata, uint64_t id);

// One value of a type with fields.
struct jfr_record {
    const struct jfr_type *type; // NULL if it is missing
    // A number, or a constant's key, or else the offset of the field. 0 where there is none.
    uint64_t values[JFR_ROLE_COUNT];
};

void jfr_record_read(struct jfr_metadata *metadata, const struct jfr_type *type, struct cursor *in,
                     struct jfr_record *record);
void jfr_value_skip(struct jfr_metadata *metadata, const struct jfr_type *type, struct cursor *in);

// Fails if one of those two has failed its cursor for the depth of a value.
MUST_CHECK struct error *jfr_check_nesting(const struct jfr_metadata *metadata);
