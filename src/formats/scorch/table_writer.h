// Turns a profile's tables into the payloads of table chunks.
//
// An entry is given its id in the file when it is first asked for, and is stored in the next
// payload. So what no sample uses is left out, and ids rise in order of first use, which is what
// the column codings are good at.
#pragma once

#include "formats/scorch/callees.h"
#include "formats/scorch/column.h"
#include "formats/scorch/schema.h"
#include "profile/profile.h"

// All zeros is a writer that has stored nothing. It must always be given the same run.
struct table_writer {
    id_list file_ids[TABLE_COUNT]; // by the profile's id; 0 where there is none yet
    uint32_t counts[TABLE_COUNT];  // the highest id given out
    uint32_t stored[TABLE_COUNT];  // the highest id in a payload
    struct intern_table functions;
    id_list unresolved;     // the profile's locations that were stored without frames
    id_list faults;         // by module, as last stored
    metadata_list metadata; // as last stored
    number_list settings;
    size_t longest_list; // of those that LONGEST_LIST bounds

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
// facts and metrics that are new or changed. Returns false, having added nothing, if there is none.
bool table_writer_flush(struct table_writer *writer, const struct profile *profile,
                        struct payload *payload);

void table_writer_deinit(struct table_writer *writer);
