// Everything that scorch prints on standard error: errors, warnings, notes and progress.
//
// Code below cli/ prints nothing. It returns errors, and adds warnings and progress to its context,
// and they are shown from here. Control characters in a message are spelled out, so that text from
// a profile can't command the terminal.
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

// Returns the progress for a context, or NULL unless standard error is a terminal. Work that takes
// more than a second is drawn by a thread, which ends with the work.
struct progress *diagnostics_progress(void);

// The first draws how far a download has come, if standard error is a terminal. The second erases
// that, and prints `warning` unless it is NULL.
void diagnostics_show_download(struct str name, uint64_t done_bytes, uint64_t total_bytes);
void diagnostics_end_download(const char *warning);

// For work in steps, during which no thread may run: draws the step and the time left, which is 0
// if unknown, over the last such line. Both do nothing unless standard error is a terminal.
void diagnostics_show_step(const char *step, int64_t left_ns);
void diagnostics_erase_progress(void);

// Makes the failures that no function can return, such as running out of memory or a mapped file
// that shrinks, end the process with an error and `*exit_status`. Call it before opening any file.
void diagnostics_handle_faults(const int *exit_status);
