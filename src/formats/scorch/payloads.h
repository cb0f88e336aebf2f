// Converts between a profile and the payloads of a .scorch file's chunks. read.c and write.c deal
// with the file as a whole and with its samples, and leave the tables and the system metrics to the
// readers and writers here.
//
// A file is written as its profile grows, so each payload holds only what is new. A table's entry
// gets its id in the file when a sample first needs it, and is stored in the next payload. So what
// no sample uses is left out, and ids rise in order of first use, which suits the column codings.
#pragma once

#include "formats/scorch/encoding.h"
#include "formats/scorch/schema.h"
#include "profile/profile.h"
#include "profile/system/system.h"
#include "symbols/kernel.h"

// Adds the entries of table chunks to a profile.
struct table_reader {
    struct profile *profile;
    id_list profile_ids[TABLE_COUNT]; // by the file's id; for functions, a list of one frame
    uint64_t lost_bytes;              // of chunks that were damaged
    uint32_t stand_ins[TABLE_COUNT];  // for entries that were in those
    struct error *fault;              // the first in the chunk that is being read
    bool was_incomplete;              // the file says so of the profile that it was written from

    struct column columns[TABLES_COLUMN_COUNT];
    struct cursor text, hex;
    struct callees callees;

    // Scratch.
    struct buffer digits;
    VEC(struct frame) frames;
    VEC(struct label) labels;
};

void table_reader_init(struct table_reader *reader, struct profile *profile);
void table_reader_deinit(struct table_reader *reader);

MUST_CHECK struct error *table_reader_add(struct table_reader *reader, struct str payload);

// From now on an id that leads nowhere is taken to have been defined in the lost bytes.
void table_reader_note_loss(struct table_reader *reader, uint64_t bytes);

// Sets `fault` if the id leads nowhere, and gives a valid one even then.
uint32_t table_reader_look_up(struct table_reader *reader, enum scorch_table table, uint64_t id);

// Fails if the metric is not defined, unless it may have been lost: then it gets a stand-in. Those
// before it must have been asked for.
MUST_CHECK struct error *table_reader_need_metric(struct table_reader *reader, size_t id);

// Returns `fault`, and clears it.
MUST_CHECK struct error *table_reader_check(struct table_reader *reader);

// All zeros is a writer that has stored nothing. It must always be given the same profile.
struct table_writer {
    id_list file_ids[TABLE_COUNT]; // by the profile's id; 0 where there is none yet
    uint32_t counts[TABLE_COUNT];  // the highest id given out
    uint32_t stored[TABLE_COUNT];  // the highest id in a payload
    struct intern_table functions;
    id_list unresolved;     // the profile's locations that were stored without frames
    id_list faults;         // by module, as last stored
    metadata_list metadata; // as last stored
    number_list settings;
    struct kernel_origin kernel_origin; // zeros if addresses are stored as they are
    size_t longest_list;                // of those that LONGEST_LIST bounds

    number_list columns[TABLES_COLUMN_COUNT]; // for the next payload; strings as the profile's ids
    struct buffer text, hex;
    struct callees callees;
    id_list chain; // scratch
};

uint32_t table_writer_stack(struct table_writer *writer, const struct profile *profile,
                            uint32_t stack);
uint32_t table_writer_labels(struct table_writer *writer, const struct profile *profile,
                             uint32_t set);

// Whether so much is waiting that it should be stored before more is asked for.
bool table_writer_is_full(const struct table_writer *writer);

// Adds the entries that were asked for, frames that locations have got since they were stored, and
// metadata and metrics that are new or changed. Returns false if there was nothing to add.
bool table_writer_flush(struct table_writer *writer, const struct profile *profile,
                        struct payload *payload);

void table_writer_deinit(struct table_writer *writer);

// The profile's ids for the file's, which skip ahead where a chunk was lost.
struct id_map {
    number_list file_ids; // ascending; the place of each is the profile's id
    uint64_t next;        // of the file's
};

// Adds the chunks of system metrics to a profile, as far as it needs them.
struct system_reader {
    struct profile *profile;
    struct id_map measures, series;
    uint64_t next_tick;
    int64_t last_tick_ns;
    bool may_have_lost; // the file is damaged, so that an id may lead nowhere
    id_list seen;       // series that have been present since ticks were last lost
    VEC(bool) is_seen;  // by series
};

static inline struct system_reader system_reader_of(struct profile *profile)
{
    return (struct system_reader){.profile = profile};
}

void system_reader_deinit(struct system_reader *reader);

// Whether a chunk of one of the three types has to be unpacked and added. Notes it either way.
bool system_reader_wants(struct system_reader *reader, const struct chunk *chunk);

// About how many bytes adding it would cost beyond its own, to be held against the limit on
// unpacking: a series takes a few bytes in a file, and hundreds in memory.
uint64_t system_reader_cost(const struct chunk *chunk, struct str payload);

MUST_CHECK struct error *system_reader_add(struct system_reader *reader, const struct chunk *chunk,
                                           struct str payload);

// All zeros is one that has written nothing.
struct system_writer {
    size_t measures, series, refusals, log_entries, settings;
    int64_t interval_ns;
    uint64_t ticks;
};

// Each fills an empty payload, or returns false if there is nothing to write.
bool system_writer_series(struct system_writer *writer, const struct system *system,
                          struct payload *payload);
bool system_writer_settings(struct system_writer *writer, const struct system *system,
                            struct payload *payload);

// Takes as many of the log's ticks from `first` on as belong in one chunk, which it describes.
struct chunk system_writer_ticks(struct system_writer *writer, const struct tick_log *log,
                                 size_t first, struct payload *payload);

// Fills an empty payload with the excerpts from `*written` on, or returns false if none is due.
bool excerpts_write(const struct excerpts *excerpts, size_t *written, struct payload *payload);
MUST_CHECK struct error *excerpts_read(struct excerpts *excerpts, struct str payload);
