// A file or pipe to read, with compression, UTF-16 and byte order marks already undone.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/progress.h"
#include "io/stream.h"

enum { INPUT_HEAD_SIZE = 64 << 10 };

// Starts as zeros, but for limits that the user chose. It is then safe to close.
struct input {
    struct limits limits;
    const char *path; // borrowed; "-" is standard input
    struct stream *stream;
    struct progress *progress;
    struct str mapping; // of the whole file, once one has been made
};

// `progress`, which may be NULL, is told of the bytes read from the file.
MUST_CHECK struct error *input_open(struct input *input, const char *path,
                                    struct progress *progress);
void input_close(struct input *input);

// What to call the input at `path` in a message.
const char *input_name(const char *path);

// The first INPUT_HEAD_SIZE bytes, or all if there are fewer. Ask before reading; they are valid
// until then.
MUST_CHECK struct error *input_head(struct input *input, struct str *head);

// Fills `into`, unless the input ends first.
MUST_CHECK struct error *input_read(struct input *input, char *into, size_t size, size_t *got);

// Instead of reading piece by piece: gives everything, valid until the input is closed.
MUST_CHECK struct error *input_read_all(struct input *input, struct str *bytes);

// The same, but only if that costs no memory: for a large plain file. The caller reports progress.
bool input_map(struct input *input, struct str *bytes);

// Says that a part of what those two gave is done with, so that it need not stay in memory.
void input_release(struct input *input, struct str bytes);

// Whether the end, once reached, came in the middle of compressed data or of a character.
bool input_is_cut_short(const struct input *input);

// Whether the file is smaller than when it was opened, so that what was read can't be trusted.
// Touching what input_read_all gave may then raise SIGBUS.
bool input_has_shrunk(const struct input *input);

#define INPUT_HAS_SHRUNK "the file shrank while it was read; try again once nothing writes to it"
