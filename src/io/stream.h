// A stream yields bytes, and lets its reader peek at them before it consumes them.
//
// Streams stack: a text decoder reads from a decompressor, which reads from a file. Each kind puts
// a `struct stream` first in a struct of its own, and supplies `read_some`.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"

struct stream {
    // Gives between 1 and `size` bytes, or 0 at the end.
    struct error *(*read_some)(struct stream *stream, char *into, size_t size, size_t *got);
    void (*release)(struct stream *stream); // frees what the kind of stream adds; may be NULL
    struct stream *source;                  // owned; NULL at the bottom
    struct buffer ahead;                    // read for a peek, and handed out from `ahead_at`
    size_t ahead_at;
    bool ended;
    bool cut_short; // the source ended in the middle of compressed data
};

// Fills `into`, unless the stream ends first.
MUST_CHECK struct error *stream_read(struct stream *stream, char *into, size_t size, size_t *got);

// Shows the next `size` bytes, or all that are left. They are valid until the next call.
MUST_CHECK struct error *stream_peek(struct stream *stream, size_t size, struct str *bytes);

// Passes over bytes that the last peek showed.
void stream_skip(struct stream *stream, size_t size);

// Shows at least one byte unless the stream has ended, reading only if none is at hand.
MUST_CHECK struct error *stream_peek_some(struct stream *stream, struct str *bytes);

// Frees a heap-allocated stream and those under it.
void stream_free(struct stream *stream);
