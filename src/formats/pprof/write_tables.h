// Writes all of a pprof file but its samples: what they refer to, and the header.
#pragma once

#include "base/context.h"
#include "formats/pprof/proto.h"
#include "formats/pprof/schema.h"
#include "profile/profile.h"

// Set `profile`; the rest starts as zeros.
struct pprof_tables {
    const struct profile *profile;
    struct intern_table strings; // ids are the file's
    id_list string_ids;          // by the profile's id; 0 until it is first used
    id_list location_ids;        // by the profile's id; 0 if no sample has it
    id_list locations;           // the profile's ids, in the file's order
    struct intern_table functions;
    uint32_t lost_flags; // of frames
};

void pprof_tables_deinit(struct pprof_tables *tables);

// Gives the most used locations the lowest ids, whose varints are shortest. `uses` has a number
// for each of the profile's stacks, and is spent.
void pprof_tables_number_locations(struct pprof_tables *tables, number_list *uses);

// These give an index in the file's strings.
uint32_t pprof_tables_string(struct pprof_tables *tables, uint32_t string);
uint32_t pprof_tables_text(struct pprof_tables *tables, struct str text);

void pprof_tables_put_label(struct pprof_tables *tables, struct buffer *out, unsigned field,
                            const struct label *label);

void pprof_tables_put_header(struct pprof_tables *tables, bool has_ticks, struct buffer *out,
                             struct warnings *warnings);

// The mappings, locations, functions and strings. No string may be added afterwards.
void pprof_tables_put(struct pprof_tables *tables, struct buffer *out, struct warnings *warnings);
