#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "io/compress.h"
#include "text/utf8.h"

enum {
    MAGIC_SIZE = 64,
    MAX_COMPRESSIONS = 4, // such as a gzipped pprof file, compressed again
    HUGE_PAGE_SIZE = 2 << 20,
    PIPE_SIZE = 1 << 20,
    MIN_MAPPED_SIZE = 1 << 20,
    UTF16_BATCH_SIZE = 64 << 10,
};

struct file_stream {
    struct stream stream;
    int fd;
    struct progress *progress;
    off_t first_size;
};

// 0 for anything but a regular file.
static off_t file_size(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

static struct error *file_read(struct stream *stream, char *into, size_t size, size_t *got)
{
    struct file_stream *file = (struct file_stream *)stream;
    ssize_t count;
    while ((count = read(file->fd, into, size)) < 0) {
        if (errno == EAGAIN) // an inherited pipe may be non-blocking
            poll(&(struct pollfd){.fd = file->fd, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            return error_from_errno("can't read");
    }
    *got = (size_t)count;
    progress_add(file->progress, *got);
    return NULL;
}

static void file_release(struct stream *stream)
{
    close(((struct file_stream *)stream)->fd);
}

// Turns UTF-16, as Windows tools write it, into UTF-8.
struct utf16_stream {
    struct stream stream;
    bool is_little_endian;
    struct buffer text;
    size_t text_at;
};

static uint32_t utf16_unit_at(const struct utf16_stream *self, struct str bytes, size_t at)
{
    if (at + 2 > bytes.len)
        return 0;
    const uint8_t *unit = (const uint8_t *)bytes.ptr + at;
    return (uint32_t)unit[self->is_little_endian] << 8 | unit[!self->is_little_endian];
}

static struct error *utf16_refill(struct utf16_stream *self)
{
    struct str bytes;
    TRY(stream_peek(self->stream.source, UTF16_BATCH_SIZE, &bytes));
    self->text.len = self->text_at = 0;
    self->stream.cut_short = bytes.len == 1;

    // Unless the text ends here, the last unit is left for the next batch, as it may start a pair.
    size_t at = 0;
    for (size_t margin = bytes.len == UTF16_BATCH_SIZE ? 4 : 2; at + margin <= bytes.len;) {
        uint32_t character =
            utf16_decode(utf16_unit_at(self, bytes, at), utf16_unit_at(self, bytes, at + 2));
        utf8_add(&self->text, character);
        at += character > UINT16_MAX ? 4 : 2;
    }
    stream_skip(self->stream.source, at);
    return NULL;
}

static struct error *utf16_read(struct stream *stream, char *into, size_t size, size_t *got)
{
    struct utf16_stream *self = (struct utf16_stream *)stream;
    if (self->text_at == self->text.len)
        TRY(utf16_refill(self));
    *got = MIN(size, self->text.len - self->text_at);
    memcpy(into, buffer_str(&self->text).ptr + self->text_at, *got);
    self->text_at += *got;
    return NULL;
}

static void utf16_release(struct stream *stream)
{
    buffer_deinit(&((struct utf16_stream *)stream)->text);
}

// Returns NULL unless `head` starts with one of UTF-16's byte order marks.
static struct stream *utf16_stream_new(struct stream *source, struct str head)
{
    bool is_little_endian = str_starts_with(head, "\xff\xfe");
    if (!is_little_endian && !str_starts_with(head, "\xfe\xff"))
        return NULL;
    struct utf16_stream *self = NEW(struct utf16_stream, 1);
    self->stream =
        (struct stream){.read_some = utf16_read, .release = utf16_release, .source = source};
    self->is_little_endian = is_little_endian;
    return &self->stream;
}

static struct error *input_add_decoders(struct input *input)
{
    struct str head;
    struct stream *decoder;
    for (int layers = 0;; layers++) {
        TRY(stream_peek(input->stream, MAGIC_SIZE, &head));
        if (layers == MAX_COMPRESSIONS ||
            !(decoder = decompress_stream_new(input->stream, head, input->context->limits)))
            break;
        input->stream = decoder;
    }
    if ((decoder = utf16_stream_new(input->stream, head))) {
        input->stream = decoder;
        TRY(stream_peek(input->stream, MAGIC_SIZE, &head));
    }
    if (str_starts_with(head, UTF8_BYTE_ORDER_MARK))
        stream_skip(input->stream, strlen(UTF8_BYTE_ORDER_MARK));
    return NULL;
}

struct error *input_open(struct input *input, const struct source *source,
                         const struct context *context)
{
    *input = (struct input){.context = context, .path = source->path};
    int fd;
    TRY(source->open(source, &fd));
    // A larger pipe wakes both ends less often. On anything else this fails, harmlessly.
    fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);

    struct file_stream *file = NEW(struct file_stream, 1);
    *file = (struct file_stream){
        {.read_some = file_read, .release = file_release}, fd, context->progress, file_size(fd)};
    input->stream = &file->stream;
    return input_add_decoders(input);
}

struct error *input_open_path(struct input *input, const char *path, const struct context *context)
{
    struct source source = source_of_path(path);
    return input_open(input, &source, context);
}

void input_close(struct input *input)
{
    if (input->mapping.len)
        munmap((void *)input->mapping.ptr, input->mapping.len);
    stream_free(input->stream);
    *input = (struct input){0};
}

struct error *input_head(struct input *input, struct str *head)
{
    return stream_peek(input->stream, INPUT_HEAD_SIZE, head);
}

struct error *input_read(struct input *input, char *into, size_t size, size_t *got)
{
    return stream_read(input->stream, into, size, got);
}

bool input_map(struct input *input, struct str *bytes)
{
    if (input->stream->source)
        return false;
    struct file_stream *file = (struct file_stream *)input->stream;
    struct stat status;
    off_t position = lseek(file->fd, 0, SEEK_CUR);
    if (position < 0 || fstat(file->fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_size < MIN_MAPPED_SIZE || status.st_size < position)
        return false;
    void *start = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file->fd, 0);
    if (start == MAP_FAILED)
        return false;
    input->mapping = (struct str){start, (size_t)status.st_size};
    size_t peeked = file->stream.ahead.len - file->stream.ahead_at;
    *bytes = str_skip(input->mapping, (size_t)position - peeked);
    return true;
}

struct error *input_read_all(struct input *input, struct str *bytes)
{
    if (input_map(input, bytes)) {
        progress_add(input->context->progress, bytes->len);
        return NULL;
    }
    for (size_t size = (size_t)2 * INPUT_HEAD_SIZE;; size *= 2) {
        TRY(stream_peek(input->stream, size, bytes));
        if (bytes->len < size)
            return NULL;
    }
}

void input_release(struct input *input, struct str bytes)
{
    if (!input->mapping.len)
        return;
    // Whole pages go, and come back from the file if they are touched again. A huge page comes
    // back whole, with the part that was released before, so that part is released once more.
    size_t into_page = (size_t)(bytes.ptr - input->mapping.ptr) % HUGE_PAGE_SIZE;
    madvise((void *)(bytes.ptr - into_page), bytes.len + into_page, MADV_DONTNEED);
}

bool input_is_cut_short(const struct input *input)
{
    for (const struct stream *stream = input->stream; stream; stream = stream->source)
        if (stream->cut_short)
            return true;
    return false;
}

static const struct file_stream *input_file(const struct input *input)
{
    const struct stream *stream = input->stream;
    while (stream && stream->source)
        stream = stream->source;
    return (const struct file_stream *)stream;
}

bool input_stat(const struct input *input, struct stat *status)
{
    return fstat(input_file(input)->fd, status) == 0 && S_ISREG(status->st_mode);
}

bool input_has_shrunk(const struct input *input)
{
    const struct file_stream *file = input_file(input);
    return file && file_size(file->fd) < file->first_size;
}
