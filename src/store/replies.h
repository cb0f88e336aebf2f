// Reads ClickHouse's replies to the queries in clickhouse.c. They are in its RowBinary format,
// which has only the columns' values, row after row.
#pragma once

#include "store/engine.h"
#include "store/rows.h"

// Rows of: attempt, id, date, facts.
MUST_CHECK struct error *reply_read_runs(struct str reply, struct stored_runs *runs);

// Rows of: shape, magnitude, samples lost. Adds nothing unless all can be summed.
MUST_CHECK struct error *reply_read_shapes(struct str reply, const struct store_query *query,
                                           struct stored_runs *runs);

// Rows of: stack, amounts.
MUST_CHECK struct error *reply_read_sums(struct str reply, struct rows *rows);

// Rows of: piece.
MUST_CHECK struct error *reply_read_pieces(struct str reply, struct pieces *pieces);

// Rows of: hash. Sets the flags of those pieces, by place.
MUST_CHECK struct error *reply_read_hashes(struct str reply, const struct pieces *pieces,
                                           bool *is_known);

// Rows of: attempt, blob. Gives each of the attempts its blob, which is borrowed from the reply.
MUST_CHECK struct error *reply_read_blobs(struct str reply, const uint64_t *attempts, size_t count,
                                          struct str *blobs);
