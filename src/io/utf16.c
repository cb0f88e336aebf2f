#include "io/utf16.h"

#include "base/memory.h"
#include "text/utf8.h"

enum { BATCH_SIZE = 64 << 10, EVIDENCE_SIZE = 64 };

struct decoder {
    struct stream stream;
    size_t high_byte; // 0 for big-endian, 1 for little-endian
    struct buffer text;
    size_t text_at;
};

static uint32_t unit_at(struct str bytes, size_t at, size_t high_byte)
{
    return (uint32_t)(uint8_t)bytes.ptr[at + high_byte] << 8 | (uint8_t)bytes.ptr[at + !high_byte];
}

static bool is_surrogate(uint32_t unit, uint32_t first_of_kind)
{
    return (unit & 0xfc00) == first_of_kind;
}

static struct error *decoder_refill(struct decoder *self)
{
    struct str bytes;
    TRY(stream_peek(self->stream.source, BATCH_SIZE, &bytes));
    self->text.len = self->text_at = 0;
    self->stream.cut_short = bytes.len == 1;

    // Unless the text ends here, a last unit waits for the one that may complete it.
    size_t at = 0;
    for (size_t margin = bytes.len == BATCH_SIZE ? 4 : 2; at + margin <= bytes.len; at += 2) {
        uint32_t character = unit_at(bytes, at, self->high_byte);
        uint32_t next = at + 4 <= bytes.len ? unit_at(bytes, at + 2, self->high_byte) : 0;
        if (is_surrogate(character, 0xd800) && is_surrogate(next, 0xdc00)) {
            character = 0x10000 + ((character & 0x3ff) << 10 | (next & 0x3ff));
            at += 2;
        } else if (is_surrogate(character, 0xd800) || is_surrogate(character, 0xdc00)) {
            character = UTF8_REPLACEMENT;
        }
        utf8_add(&self->text, character);
    }
    stream_skip(self->stream.source, at);
    return NULL;
}

static struct error *decoder_read(struct stream *stream, char *into, size_t size, size_t *got)
{
    struct decoder *self = (struct decoder *)stream;
    if (self->text_at == self->text.len)
        TRY(decoder_refill(self));
    *got = MIN(size, self->text.len - self->text_at);
    memcpy(into, buffer_str(&self->text).ptr + self->text_at, *got);
    self->text_at += *got;
    return NULL;
}

static void decoder_release(struct stream *stream)
{
    buffer_deinit(&((struct decoder *)stream)->text);
}

// Without a byte order mark, the sign is a start in which nearly every unit is plain ASCII.
static bool starts_utf16(struct str head, size_t high_byte)
{
    size_t units = MIN(head.len, (size_t)EVIDENCE_SIZE) / 2;
    if (units && unit_at(head, 0, high_byte) == 0xfeff)
        return true;
    size_t plain = 0;
    for (size_t i = 0; i < units; i++) {
        uint32_t unit = unit_at(head, 2 * i, high_byte);
        if (unit < ' ' && !char_is_space((char)unit))
            return false;
        plain += unit < 0x7f;
    }
    return units >= 3 && plain * 4 >= units * 3;
}

struct stream *utf16_stream_new(struct stream *source, struct str head)
{
    size_t high_byte = starts_utf16(head, 1);
    if (!high_byte && !starts_utf16(head, 0))
        return NULL;
    struct decoder *self = NEW(struct decoder, 1);
    self->stream =
        (struct stream){.read_some = decoder_read, .release = decoder_release, .source = source};
    self->high_byte = high_byte;
    return &self->stream;
}
