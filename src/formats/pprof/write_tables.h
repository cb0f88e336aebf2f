// Writes all of a pprof file but its samples: the header, and the tables that samples refer to.
#pragma once

#include "base/context.h"
#include "profile/profile.h"

// What samples refer to, gathered while they are written.
struct pprof_tables {
    const struct profile *profile;
    struct intern_table strings;   // ids are the file's
    id_list string_ids;            // by the profile's id; 0 until it is first used
    id_list location_ids;          // by the profile's id; 0 if no sample has it
    id_list locations;             // the profile's ids, in the file's order
    struct intern_table functions; // each its fields, and then its naming
    VEC(double) factors;           // by metric: what makes its values whole
    uint32_t lost_flags;           // of frames
};

// Comes first. pprof holds only integers, so fractions need a finer unit.
MUST_CHECK struct error *pprof_tables_choose_factors(struct pprof_tables *tables);

void pprof_tables_put_header(struct pprof_tables *tables, bool has_ticks, struct buffer *out,
                             struct warnings *warnings);

// Gives its index in the file's strings.
uint32_t pprof_tables_text(struct pprof_tables *tables, struct str text);

void pprof_tables_put_label(struct pprof_tables *tables, struct buffer *out, unsigned field,
                            const struct label *label);

// Gives the most used locations the lowest ids, whose varints are shortest. `uses` has a number
// for each of the profile's stacks, and is spent.
void pprof_tables_number_locations(struct pprof_tables *tables, number_list *uses);

// The mappings, locations, functions and strings. No string may be added afterwards.
void pprof_tables_put(struct pprof_tables *tables, struct buffer *out, struct warnings *warnings);

void pprof_tables_deinit(struct pprof_tables *tables);
