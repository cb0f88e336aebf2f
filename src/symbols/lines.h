// Reads a text file of symbols line by line, also while it is still being written.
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

// What has been read of a line that has no end yet.
struct str line_reader_rest(const struct line_reader *reader);

void line_reader_deinit(struct line_reader *reader);
