// Buffered output to standard output, or to a file that is replaced only on success.
//
// Build text in `buffer`, and call output_drain now and then. A failure to write sticks, and is
// reported once, by output_commit. On a terminal, every control character but the line feed is
// escaped.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

// A zeroed output is safe to discard. Until it is opened, it keeps all in its buffer.
struct output {
    struct buffer buffer;
    const char *path; // borrowed; NULL for standard output
    char *target;     // the file that the commit replaces; NULL when writing in place
    int fd;
    int failure; // the errno of the first write that failed
    bool is_open;
    bool is_terminal;
    bool has_colour; // the codes that set colours may reach the terminal
};

// A `path` of NULL or "-" is standard output. Devices and pipes are written in place.
MUST_CHECK struct error *output_open(struct output *output, const char *path);

// Writes the buffer out if it has grown large.
void output_drain(struct output *output);

// Adds `bytes`, without copying them if they are many.
void output_write(struct output *output, struct str bytes);

// Writes what is left and puts the file in its place. No other thread may be running.
MUST_CHECK struct error *output_commit(struct output *output);

// Releases the output. Without a commit before it, an existing file stays as it was.
void output_discard(struct output *output);

// Writes all of `bytes` to a descriptor, without buffering. Returns false and sets errno on
// failure.
bool fd_write_all(int fd, struct str bytes);
