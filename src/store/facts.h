// The facts of a run are all that a listing shows of it, as one small blob. Engines search by the
// copies of its tags and date that they keep apart, and never look inside.
#pragma once

#include "query/vector.h"
#include "store/store.h"

// `vector` has the profile's default metric.
void facts_encode(const struct profile *profile, const struct vector *vector,
                  const struct run_heading *heading, struct buffer *out);

// Adds a run to the listing, which still lacks its id, date, source and place.
MUST_CHECK struct error *facts_decode(struct str facts, struct stored_runs *runs);
