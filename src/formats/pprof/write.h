// Writes a profile as pprof's protobuf, in any of the three variants.
#pragma once

#include "formats/format.h"

// The names of the variants, by value, ending with NULL.
extern const char *const pprof_variant_words[];

// Adds the profile to `out`, not compressed, and warns of what it doesn't hold.
MUST_CHECK struct error *pprof_encode(const struct profile *profile,
                                      const struct write_options *options, struct buffer *out,
                                      struct context *context);
