// Reads the digest of a source file from the header of a line table (DWARF 5, section 6.2.4).
// Clang and rustc write these, GCC does not, and libdw has no call that gives them.
#pragma once

#include "base/str.h"

// `table` reaches from the start of a line table to the end of .debug_line. Returns the MD5 of the
// file with that number, or empty text.
struct str line_header_digest(struct str table, size_t file);
