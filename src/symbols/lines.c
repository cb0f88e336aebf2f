#include "symbols/lines.h"

#include <unistd.h>

enum { READ_SIZE = 64 << 10, MAX_LINE_LENGTH = 1 << 20 };

// What has been read of a line that has no end yet.
static struct str line_reader_rest(const struct line_reader *reader)
{
    return str_skip(buffer_str(&reader->text), reader->at);
}

static bool line_reader_fill(struct line_reader *reader)
{
    struct str rest = line_reader_rest(reader);
    if (rest.len > MAX_LINE_LENGTH)
        return false;
    if (rest.len)
        memmove(reader->text.items, rest.ptr, rest.len);
    reader->text.len = rest.len;
    reader->at = 0;
    VEC_RESERVE(&reader->text, READ_SIZE);
    ssize_t count = read(reader->fd, reader->text.items + rest.len, READ_SIZE);
    if (count > 0)
        reader->text.len += (size_t)count;
    return count > 0;
}

bool line_reader_next(struct line_reader *reader, struct str *line)
{
    const char *end;
    while (!(end = str_find_char(line_reader_rest(reader), '\n')))
        if (!line_reader_fill(reader))
            return false;
    *line = str_between(reader->text.items + reader->at, end);
    reader->at += line->len + 1;
    return true;
}

void line_reader_deinit(struct line_reader *reader)
{
    buffer_deinit(&reader->text);
}
