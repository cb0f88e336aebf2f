// What the two halves of the pprof reader share. Fields may come in any order, so a file is walked
// twice: read_tables.c finds and reads the tables, and read.c then reads the samples.
#pragma once

#include "base/context.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/proto.h"
#include "profile/profile.h"

// The ids of one table, which are any numbers but 0, in the order of its entries.
struct pprof_ids {
    const char *noun;
    number_list list;
    struct index index; // of those that aren't their place plus one, as most writers make them
};

// What drop_frames does to a stack that reaches a location.
enum pprof_cut { CUT_NOTHING, CUT_AFTER, CUT_BEFORE };

// What turns a value into the profile's unit.
struct pprof_scale {
    int64_t factor;
    double divisor;
};

struct pprof_mapping {
    uint32_t module, frame_flags;
};

struct pprof_location {
    uint32_t id; // the profile's
    enum pprof_cut cut;
};

struct pprof_function {
    struct frame frame;
    bool is_dropped;
};

struct pprof_string {
    struct str text;
    uint32_t id; // the profile's; 0 until it is first used
};

// Where a set's labels are in the reader's `set_labels`.
struct pprof_label_set {
    size_t start, end;
    // The profile's sets from its last use: the sample's, which is NO_ID at first, and the event's.
    uint32_t of_sample, of_event;
};

typedef VEC(struct label) label_list;

// The file and its tables. pprof_read_tables fills it.
struct pprof_reader {
    struct profile *profile;
    struct context *context;
    struct cursor file;
    uint64_t unpacked; // see pprof_count_unpacked
    size_t place;      // the byte at which the message being read starts, for errors

    VEC(struct cursor) messages[PROFILE_FIELD_COUNT]; // by field; not the samples or strings
    uint64_t header[PROFILE_FIELD_COUNT];             // the single numbers
    number_list comments;

    VEC(struct pprof_string) strings;
    VEC(struct pprof_scale) scales; // by metric
    int64_t tick_ns;                // 0 if field 15 is neither a unit of time nor a URL
    struct pprof_ids mapping_ids, function_ids, location_ids, label_set_ids;
    VEC(struct pprof_mapping) mappings;
    VEC(struct pprof_function) functions;
    VEC(struct pprof_location) locations;
    VEC(struct pprof_label_set) label_sets;
    label_list set_labels;

    // Scratch.
    VEC(struct frame) frames;
    struct buffer name;
};

void pprof_reader_deinit(struct pprof_reader *reader);

// The first walk. The reader needs pprof_reader_deinit even if this fails.
MUST_CHECK struct error *pprof_read_tables(struct pprof_reader *reader, struct str bytes,
                                           struct profile *profile, struct context *context);

// An error in the message being read.
MUST_CHECK struct error *pprof_error(const struct pprof_reader *reader, const char *format, ...)
    PRINTF_LIKE(2);

// Gives the profile's id of one of the file's strings.
MUST_CHECK struct error *pprof_string(struct pprof_reader *reader, uint64_t index, uint32_t *id);

// A few bytes can stand for many: a long name that is used again, or all the labels and values that
// a sample hands to an event. Counts what `what` costs, in bytes, towards the limit on unpacking.
MUST_CHECK struct error *pprof_count_unpacked(struct pprof_reader *reader, const char *what,
                                              uint64_t bytes);

MUST_CHECK struct error *pprof_read_label(struct pprof_reader *reader, struct cursor in,
                                          label_list *labels);

MUST_CHECK struct error *pprof_search_id(const struct pprof_reader *reader,
                                         const struct pprof_ids *ids, uint64_t id, uint32_t *place);

// Gives the place of an entry in its table.
MUST_CHECK static inline struct error *pprof_find_id(const struct pprof_reader *reader,
                                                     const struct pprof_ids *ids, uint64_t id,
                                                     uint32_t *place)
{
    *place = (uint32_t)(id - 1);
    if (LIKELY(id - 1 < ids->list.len && ids->list.items[id - 1] == id))
        return NULL;
    return pprof_search_id(reader, ids, id, place);
}

// How many nanoseconds a unit is, or 0 if it is not a unit of time.
int64_t pprof_unit_ns(struct str unit);
