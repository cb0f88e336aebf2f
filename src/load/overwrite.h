// Decides whether an output may take the place of a file that exists.
//
// Like any tool, scorch replaces the file that it is told to write. But a slip is easy to make, as
// in `-o *.scorch`, and some files can't be made again. So it never replaces:
//
// - a program, source code, or a file that the recorded command names;
// - a recording of its own, or a store;
// - any other profile, unless the output has the same format;
// - an input, or a source file of the profiled code. load/sources.h and the loader see to those.
//
// Files are told apart by their content and identity, so a link or another spelling changes
// nothing.
#pragma once

#include "formats/format.h"

// `format` is the output's, or NULL if the output is no profile.
MUST_CHECK struct error *overwrite_check(const char *path, const struct format *format);

// Fails if any of a command's words names the file. `words` ends with NULL, and may be NULL.
MUST_CHECK struct error *overwrite_check_command(const char *path, char *const *words);

// For the file of a new recording. That keeps an earlier file as a backup, so it asks less.
MUST_CHECK struct error *overwrite_check_recording(const char *path, char *const *words);

// `what` says what the file is, as in "a program".
MUST_CHECK struct error *overwrite_refusal(const char *path, const char *what);
