// An input is an open source, with its compression and text encoding undone.
//
// Opening looks at the first bytes. It stacks a decompressor for each layer of gzip or zstd, and a
// decoder if there is a UTF-16 byte order mark; a UTF-8 mark is skipped. Readers then see the same
// plain bytes whether they came from a file or a pipe. A large uncompressed file can also be mapped
// into memory, which saves a copy.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <time.h>

#include "base/context.h"
#include "base/error.h"
#include "io/source.h"
#include "io/stream.h"

enum { INPUT_HEAD_SIZE = 64 << 10 };

// A zeroed struct is safe to close.
struct input {
    const struct context *context;
    const char *path; // the source's, which may be NULL
    struct stream *stream;
    struct str mapping; // of the whole file, once one has been made
};

// The input borrows `context`, obeys its limits, and reports the bytes read to its progress.
MUST_CHECK struct error *input_open(struct input *input, const struct source *source,
                                    const struct context *context);

// The same for source_of_path(path).
MUST_CHECK struct error *input_open_path(struct input *input, const char *path,
                                         const struct context *context);
void input_close(struct input *input);

// Returns false unless the input is a regular file.
bool input_stat(const struct input *input, struct stat *status);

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
