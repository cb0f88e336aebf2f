// A run as rows that a database can sum, and such a sum as a profile again.
//
// A row has the hash of a stack, and an integer for each metric. What a hash stands for is kept
// once for all runs, as a *piece*: a stack's piece has its root labels and the hashes of its
// locations, and a location's piece has its frames, with files and lines.
//
// Rows can be added up only between runs of one *shape*, which says what the metrics are. It is a
// .scorch file without samples.
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

// Pieces by their hashes. A zeroed struct is empty.
struct pieces {
    struct intern_table hashes;
    VEC(struct str) bytes; // in the order of the hashes; NULL pointers for those that are wanted
    struct arena arena;
};

void pieces_deinit(struct pieces *pieces);
uint64_t pieces_hash_at(const struct pieces *pieces, size_t place);
size_t pieces_place_of(const struct pieces *pieces, uint64_t hash); // past the end if unknown

// Keeps a copy, and returns its hash.
uint64_t pieces_add(struct pieces *pieces, struct str bytes);

// Adds a place for each location that the stacks so far name, to be filled by pieces_add.
void pieces_want_locations(struct pieces *pieces);

// A zeroed struct is empty.
struct rows {
    struct buffer shape; // empty if the run's rows can't be summed exactly; then there are none
    number_list stacks;
    number_list amounts; // row by row
    size_t metric_count;
    double magnitude; // no sum of a metric's amounts is larger
    int64_t samples_lost;
    struct pieces pieces;
};

void rows_deinit(struct rows *rows);

// Fills empty rows from a parcel's profile.
MUST_CHECK struct error *rows_from_profile(struct str file, struct rows *rows);

// Adds a row without its amounts, and a place for its stack's piece.
void rows_add_stack(struct rows *rows, uint64_t hash);

// Adds a .scorch file to `out`.
MUST_CHECK struct error *rows_to_profile(const struct rows *rows, struct buffer *out);
