// Demangles C++ and Rust symbols. Compilers encode a function's scope and parameter types in its
// symbol, as in _ZN3foo3barEv, and demangling gives back the name in the source: foo::bar.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// Returns the name without its return type, or `symbol` itself if that isn't mangled. The result
// may lie in `scratch`.
struct str demangle(const char *symbol, bool with_arguments, struct buffer *scratch);
