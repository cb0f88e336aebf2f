#include "io/stream.h"

enum { REFILL_SIZE = 64 << 10 };

static struct str stream_at_hand(const struct stream *stream)
{
    return str_skip(buffer_str(&stream->ahead), stream->ahead_at);
}

static struct error *stream_fill(struct stream *stream, char *into, size_t size, size_t *filled)
{
    for (size_t end = *filled + size; *filled < end && !stream->ended;) {
        size_t got = 0;
        TRY(stream->read_some(stream, into + *filled, end - *filled, &got));
        stream->ended = !got;
        *filled += got;
    }
    return NULL;
}

struct error *stream_read(struct stream *stream, char *into, size_t size, size_t *got)
{
    struct str at_hand = stream_at_hand(stream);
    *got = MIN(size, at_hand.len);
    memcpy(into, at_hand.ptr, *got);
    stream_skip(stream, *got);
    return stream_fill(stream, into, size - *got, got);
}

struct error *stream_peek(struct stream *stream, size_t size, struct str *bytes)
{
    struct buffer *ahead = &stream->ahead;
    struct str at_hand = stream_at_hand(stream);
    if (at_hand.len < size) {
        VEC_RESERVE(ahead, 0);
        memmove(ahead->items, ahead->items + stream->ahead_at, at_hand.len);
        ahead->len = at_hand.len;
        stream->ahead_at = 0;
        VEC_RESERVE(ahead, size - ahead->len);
        TRY(stream_fill(stream, ahead->items, size - ahead->len, &ahead->len));
        at_hand = buffer_str(ahead);
    }
    *bytes = str_first(at_hand, MIN(size, at_hand.len));
    return NULL;
}

void stream_skip(struct stream *stream, size_t size)
{
    stream->ahead_at += size;
}

struct error *stream_peek_some(struct stream *stream, struct str *bytes)
{
    *bytes = stream_at_hand(stream);
    return bytes->len ? NULL : stream_peek(stream, REFILL_SIZE, bytes);
}

void stream_free(struct stream *stream)
{
    while (stream) {
        struct stream *source = stream->source;
        if (stream->release)
            stream->release(stream);
        buffer_deinit(&stream->ahead);
        free(stream);
        stream = source;
    }
}
