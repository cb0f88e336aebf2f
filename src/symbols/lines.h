// Reads a text file line by line, such as /proc/kallsyms or a JIT map. The file may still be
// growing: a line is given only once its newline has been written, and reading can go on after the
// end was reached.
#pragma once

#include "base/buffer.h"

struct line_reader {
    int fd;
    struct buffer text;
    size_t at;
};

// Borrows `fd`.
static inline struct line_reader line_reader_of(int fd)
{
    return (struct line_reader){.fd = fd};
}

// Gives the next line that has been ended, without its newline. It is valid until the next call.
bool line_reader_next(struct line_reader *reader, struct str *line);

void line_reader_deinit(struct line_reader *reader);
