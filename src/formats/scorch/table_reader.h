// Adds the entries of table chunks to a profile, and maps the file's ids to the profile's.
#pragma once

#include "formats/scorch/callees.h"
#include "formats/scorch/column.h"
#include "formats/scorch/schema.h"
#include "profile/profile.h"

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
