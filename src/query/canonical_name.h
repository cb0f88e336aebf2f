// Takes out of a name what differs between two builds or runs of the same code.
#pragma once

#include "base/buffer.h"

enum name_noise {
    // A compiler's clone suffixes, Rust's hashes, and numbers and addresses in generated names.
    NOISE_OF_BUILDS = 1 << 0,
    NOISE_OF_LINES = 1 << 1, // a line number at the end, as some profilers' folded text has
    NOISE_OF_HEX = 1 << 2,   // every "0x" number becomes "0x...", as with difffolded.pl -s
};

// Rewrites the name that `buffer` holds. `noise` is a set of enum name_noise.
void name_canonicalize(struct buffer *buffer, unsigned noise);
