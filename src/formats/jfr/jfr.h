// The recordings of the JDK Flight Recorder (JFR), which async-profiler writes too. The format has
// no specification, so the JDK's reader in jdk.jfr.internal.consumer is the reference.
//
// A recording is a series of chunks, each of which stands alone. A chunk is a header followed by
// events. A metadata event declares the types of all the others. Constant pools hold the threads,
// stack traces, methods and strings, to which events refer by key.
//
// The ids of types, and their fields and the order of those, differ between writers and versions.
// So the reader relies only on names, and gives each field that it knows a role.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/intern.h"
#include "profile/profile.h"

// Seven bits a byte, lowest first, except that a ninth byte gives all of its eight.
static inline uint64_t jfr_number(struct cursor *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
        uint8_t byte = cursor_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return value | (uint64_t)cursor_u8(in) << 56;
}

// The number of things that follow, each of at least one byte.
static inline uint64_t jfr_count(struct cursor *in)
{
    uint64_t count = jfr_number(in);
    in->failed |= count > cursor_left(in);
    return in->failed ? 0 : count;
}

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

// Fails if either of those has met a value that was nested too deeply.
MUST_CHECK struct error *jfr_check_nesting(const struct jfr_metadata *metadata);

#define JFR_MAGIC STR("FLR\0")

// The only ids that are fixed. All higher ones are for the metadata to give.
enum { JFR_EVENT_METADATA, JFR_EVENT_CONSTANTS };

struct jfr_header {
    size_t offset; // in the file
    int64_t start_ns, duration_ns;
    uint64_t start_ticks;
    double ns_per_tick;
    struct cursor events;
    bool is_whole; // false if it was cut short or never finished
};

// Passes over a whole chunk. `events` has failed if not even a header is there.
MUST_CHECK struct error *jfr_header_take(struct cursor *file, struct jfr_header *header);

// Takes the next of `events`, and gives its type's id and its fields. False at the end or at
// damage.
bool jfr_event_take(struct cursor *events, uint64_t *type_id, struct cursor *fields);

struct jfr_constant {
    const struct jfr_type *type;
    uint64_t key;
    size_t offset;
    uint32_t meaning; // for its user to keep what it made of it; NO_ID at first
};

// A chunk whose metadata has been read and whose constants have been found.
struct jfr_chunk {
    struct jfr_header header;
    struct jfr_metadata metadata;
    VEC(struct jfr_constant) constants;
    struct index constant_index;
    uint64_t missing;    // how often a constant was asked for in vain
    uint64_t bytes_read; // of constants, which references can make far more than the chunk holds
};

// Reads the metadata and finds the constants. Events that follow damage are left out. The chunk
// needs jfr_chunk_deinit even if this fails.
MUST_CHECK struct error *jfr_chunk_open(struct jfr_chunk *chunk, const struct jfr_header *taken);
void jfr_chunk_deinit(struct jfr_chunk *chunk);

enum { JFR_READS_PER_BYTE = 64 }; // valid chunks need only a few

// Whether names have taken more reading than those of any valid chunk of its size.
bool jfr_chunk_is_overread(const struct jfr_chunk *chunk);

// The chunk from an offset in the file on.
struct cursor jfr_chunk_at(const struct jfr_chunk *chunk, uint64_t offset);

// The constant that a field refers to, or NULL.
struct jfr_constant *jfr_constant_of(struct jfr_chunk *chunk, const struct jfr_record *record,
                                     enum jfr_role role);

// Gives a record without a type or values for NULL.
struct jfr_record jfr_constant_read(struct jfr_chunk *chunk, const struct jfr_constant *constant);

static inline struct jfr_record jfr_follow(struct jfr_chunk *chunk, const struct jfr_record *record,
                                           enum jfr_role role)
{
    return jfr_constant_read(chunk, jfr_constant_of(chunk, record, role));
}

// Adds a field's text: a string, or else the name of the constant that it refers to.
void jfr_add_text(struct jfr_chunk *chunk, const struct jfr_record *record, enum jfr_role role,
                  struct buffer *text);

// What a constant was made into. Each kind of constant uses its own few members.
struct jfr_meaning {
    enum jfr_role role; // of the field that referred to it
    bool lacks_parts;   // some constant that it needs is missing
    uint32_t id;        // a stack, a string, or a frame's flags
    uint32_t file, module;
    uint32_t native_name, native_module; // strings, for a frame that says it isn't Java's
    int64_t tid;
};

// Converts one chunk's constants to a profile's stacks and labels; see names.c.
struct jfr_names {
    struct profile *profile;
    struct jfr_chunk *chunk;
    bool is_of_async_profiler;
    VEC(struct jfr_meaning) meanings;
    struct buffer text, part;
    id_list locations;
    // A thread's events come in batches, and often have the labels of the one before.
    int64_t last_label_values[5];
    uint32_t last_labels;
};

static inline struct jfr_names jfr_names_of(struct profile *profile, struct jfr_chunk *chunk)
{
    return (struct jfr_names){.profile = profile, .chunk = chunk};
}

void jfr_names_deinit(struct jfr_names *names);

// Returns NO_ID if a chunk that was cut short lacks a part of the event's stack.
uint32_t jfr_stack_of(struct jfr_names *names, const struct jfr_record *event);

// The event's thread, state and class, and `pid` unless that is 0.
uint32_t jfr_labels_of(struct jfr_names *names, const struct jfr_record *event, int64_t pid);
