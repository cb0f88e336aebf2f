// Everything that goes to standard error. Control characters in a message are spelled out.
#pragma once

#include <stdbool.h>

#include "base/context.h"
#include "base/error.h"
#include "base/str.h"

void diagnostics_print_error(const struct error *err);

// Follows an error with the text that it is about, and a caret under the byte at `offset`.
void diagnostics_point_at(struct str text, size_t offset);

// Repeats what another program printed, as whole lines. With `is_cut`, its start is missing.
void diagnostics_quote_output(struct str output, bool is_cut);

// Prints the warnings, and the notes unless `is_quiet`. Of very many, only the first are spelled
// out.
void diagnostics_print_warnings(const struct warnings *warnings, bool is_quiet);

// Whether a terminal's text should be coloured, going by NO_COLOR and TERM.
bool terminal_wants_colour(void);
