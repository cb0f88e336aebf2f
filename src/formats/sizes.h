// Measures how many bytes a profile takes as .scorch, and as pprof in each variant and with each
// compression. The sizes are exact, because the profile is really encoded in each way.
#pragma once

#include "formats/format.h"

enum { VARIANT_COUNT = VARIANT_BREAKDOWN + 1, COMPRESSION_COUNT = COMPRESS_NONE + 1 };

// In bytes.
struct storage_sizes {
    size_t pprof[VARIANT_COUNT][COMPRESSION_COUNT];
    size_t scorch;
};

MUST_CHECK struct error *storage_sizes_measure(const struct profile *profile,
                                               const struct context *context,
                                               struct storage_sizes *sizes);
