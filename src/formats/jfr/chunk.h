// One chunk of a recording: its header, its events, and the constants that they refer to. Each
// chunk stands alone.
#pragma once

#include "formats/jfr/metadata.h"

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

// Starts as zeros, but for the header.
struct jfr_chunk {
    struct jfr_header header;
    struct jfr_metadata metadata;
    VEC(struct jfr_constant) constants;
    struct index constant_index;
    uint64_t missing;    // how often a constant was asked for in vain
    uint64_t bytes_read; // of constants, which references can make far more than the chunk holds
};

// Reads the metadata and finds the constants. Leaves out of the events whatever follows damage.
MUST_CHECK struct error *jfr_chunk_open(struct jfr_chunk *chunk);
void jfr_chunk_deinit(struct jfr_chunk *chunk);

enum { JFR_READS_PER_BYTE = 64 }; // sound chunks need a few

// Whether names have taken more reading than those of any sound chunk of its size.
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
