// C++ and Rust symbols, as their authors wrote them.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// Returns the name without its return type, or `symbol` itself if that isn't mangled. The result
// may lie in `scratch`.
struct str demangle(const char *symbol, bool with_arguments, struct buffer *scratch);
