// A source is somewhere that a profile's bytes come from, together with a name for messages.
//
// Files, standard input and recordings in memory are sources. To add another kind, put a `struct
// source` first in a struct of your own, and let its `open` cast the pointer back. Opening a source
// yields raw bytes; io/input.h decompresses and decodes them.
#pragma once

#include "base/error.h"

struct source {
    const char *name;
    // Gives a new descriptor to read from, which the caller closes. Errors omit the name.
    struct error *(*open)(const struct source *source, int *fd);
    const char *path; // NULL unless the source is a file that has one
    int fd;           // of a source that is already open
};

// "-" is standard input. The path is borrowed.
struct source source_of_path(const char *path);

// A seekable file that is already open, and is read from its start. Both arguments are borrowed.
struct source source_of_descriptor(int fd, const char *name);
