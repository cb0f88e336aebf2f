// Changes that keep an input's structure. libFuzzer's own mostly break a length, a bracket or a
// checksum, and so stop at a reader's first check.
#include <zstd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "formats/pprof/proto.h"
#include "formats/scorch/encoding.h"
#include "fuzz.h"

struct mutation {
    struct buffer out;
    uint64_t seed;
};

static size_t pick(struct mutation *self, size_t count)
{
    return count ? hash_integer(self->seed++) % count : 0;
}

// Near a power of two, or small enough to be an id.
static uint64_t pick_number(struct mutation *self)
{
    static const unsigned widths[] = {0, 7, 8, 15, 16, 24, 31, 32, 53, 62, 63};
    if (pick(self, 2))
        return pick(self, 16);
    return (UINT64_C(1) << widths[pick(self, COUNT_OF(widths))]) + pick(self, 4) - 2;
}

// Offsets into the bytes stay true.
static void mutate_in_place(struct mutation *self, struct str bytes)
{
    enum { MAX_STRETCH = 32 };
    size_t start = self->out.len, at = pick(self, bytes.len), width = (size_t)1 << pick(self, 4);
    buffer_add(&self->out, bytes);
    uint8_t *copy = (uint8_t *)self->out.items + start;
    uint64_t number = htole64(pick_number(self));
    if (pick(self, 2) && at + width <= bytes.len)
        memcpy(copy + (at & -width), &number, width);
    else if ((width = MIN(bytes.len - at, (size_t)MAX_STRETCH)))
        LLVMFuzzerMutate(copy + at, width, width);
}

static void mutate_freely(struct mutation *self, struct str bytes)
{
    enum { GROWTH = 64 };
    size_t start = self->out.len;
    buffer_add(&self->out, bytes);
    VEC_RESERVE(&self->out, GROWTH);
    self->out.len =
        start + LLVMFuzzerMutate((uint8_t *)self->out.items + start, bytes.len, bytes.len + GROWTH);
}

static struct str pick_digits(struct mutation *self, struct str text)
{
    const char *start = text.ptr + pick(self, text.len), *end = str_end(text);
    while (start < end && !char_is_digit(*start))
        start++;
    const char *after = start;
    while (start > text.ptr && char_is_digit(start[-1]))
        start--;
    while (after < end && char_is_digit(*after))
        after++;
    return str_between(start, after);
}

// From one of `openers` to the next separator or bracket at the same depth: a line, a word, or a
// value or member of JSON.
static struct str pick_part(struct mutation *self, struct str text, struct str openers)
{
    const char *start = text.ptr + pick(self, text.len), *end = str_end(text);
    while (start < end && !str_find_char(openers, *start))
        start++;
    const char *after = MIN(start + 1, end);
    bool nests = str_find_char(openers, ',');
    for (int depth = 0; after < end && (depth || *after != *openers.ptr); after++) {
        depth += nests * ((*after == '[' || *after == '{') - (*after == ']' || *after == '}'));
        if (depth < 0)
            break;
    }
    return str_between(start, after);
}

static void mutate_text(struct mutation *self, struct str text)
{
    static const char *const openers[] = {"\n", "\n", " ", ",", ",", ",:", ",["};
    static const char *const oddities[] = {
        "-1",   "0.5",  "-0.5", "1e18", "1e19", "1e308", "-1e308", "1e-320", "18446744073709551616",
        "\"\"", "null", "[]",   "{}",   "",
    };
    struct str kind = str_of(openers[pick(self, COUNT_OF(openers))]);
    bool of_number = pick(self, 2);
    struct str part = of_number ? pick_digits(self, text) : pick_part(self, text, kind);
    buffer_add(&self->out, str_between(text.ptr, part.ptr));
    switch (pick(self, 4)) {
    case 0:
        buffer_add(&self->out, of_number ? pick_digits(self, text) : pick_part(self, text, kind));
        break;
    case 1:
        buffer_add(&self->out, of_number ? STR("-") : pick_part(self, text, kind));
        buffer_add(&self->out, part);
        break;
    case 2:
        if (of_number)
            buffer_printf(&self->out, "%ju", (uintmax_t)pick_number(self));
        break;
    default:
        buffer_add(&self->out, str_first(part, !of_number && part.len));
        buffer_add_text(&self->out, oddities[pick(self, COUNT_OF(oddities))]);
    }
    buffer_add(&self->out, str_between(str_end(part), str_end(text)));
}

// Returns 0 for bytes that are no protobuf message.
static size_t count_fields(struct str message)
{
    struct cursor in = cursor_of(message);
    size_t count = 0;
    for (struct proto_field field; proto_next(&in, &field);)
        count++;
    return in.failed ? 0 : count;
}

// Drops, repeats or changes one field, and mends the lengths around it.
static void mutate_message(struct mutation *self, struct str message)
{
    enum { DEEPEST = 3 };
    struct {
        size_t start;
        struct str rest;
    } open[DEEPEST];
    size_t depth = 0;
    for (bool descends = true; descends;) {
        struct cursor in = cursor_of(message);
        struct proto_field field = {0};
        size_t at = 0;
        for (size_t left = pick(self, count_fields(message)) + 1; left--; proto_next(&in, &field))
            at = cursor_offset(&in);
        struct str whole = {message.ptr + at, cursor_offset(&in) - at};
        struct str rest = str_skip(message, cursor_offset(&in));
        buffer_add(&self->out, str_first(message, at));
        descends = field.wire == WIRE_BYTES && pick(self, 8);
        if (descends) {
            message = cursor_str(&field.bytes, cursor_left(&field.bytes));
            open[depth].start = proto_begin(&self->out, (unsigned)field.number);
            open[depth++].rest = rest;
            if (!(descends = depth < DEEPEST && count_fields(message)))
                mutate_freely(self, message);
            continue;
        }
        for (size_t copies = pick(self, 3); copies--;)
            buffer_add(&self->out, whole);
        if (pick(self, 4))
            proto_put_explicit(&self->out, (unsigned)(field.number + !pick(self, 4)),
                               pick_number(self));
        buffer_add(&self->out, rest);
    }
    while (depth--) {
        proto_end(&self->out, open[depth].start);
        buffer_add(&self->out, open[depth].rest);
    }
}

static void mutate_chunk(struct mutation *self, struct chunk chunk, struct str stored)
{
    enum { ROOM = 1 << 16 };
    AUTO_FREE char *plain = memory_resize(NULL, ROOM, 1);
    if (chunk.flags & CHUNK_ZSTD) {
        size_t size = ZSTD_decompress(plain, ROOM, stored.ptr, stored.len);
        stored = (struct str){plain, ZSTD_isError(size) ? 0 : size};
    }
    struct mutation payload = {.seed = hash_integer(self->seed)};
    (pick(self, 2) ? mutate_in_place : mutate_freely)(&payload, stored);
    chunk.flags &= (uint16_t)~CHUNK_ZSTD;
    chunk.plain_size = (uint32_t)payload.out.len;
    if (!pick(self, 16))
        chunk.rows = (uint32_t)pick_number(self);
    chunk_add(&self->out, chunk, buffer_str(&payload.out));
    buffer_deinit(&payload.out);
}

static void mutate_scorch_file(struct mutation *self, struct str rest)
{
    buffer_add(&self->out, str_first(rest, SCORCH_HEADER_SIZE));
    rest = str_skip(rest, SCORCH_HEADER_SIZE);
    for (struct chunk chunk;
         chunk_parse_header(rest, &chunk) && chunk.stored_size <= rest.len - CHUNK_HEADER_SIZE;) {
        struct str stored = {rest.ptr + CHUNK_HEADER_SIZE, chunk.stored_size};
        if (!pick(self, 4))
            mutate_chunk(self, chunk, stored);
        else
            for (size_t copies = pick(self, 32) ? 1 : pick(self, 3); copies--;)
                chunk_add(&self->out, chunk, stored);
        rest = str_skip(rest, CHUNK_HEADER_SIZE + stored.len);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    struct mutation self = {.seed = hash_integer(seed)};
    struct str bytes = {(const char *)data, size};
    if (!pick(&self, 4))
        return LLVMFuzzerMutate(data, size, max_size);
    if (size >= SCORCH_HEADER_SIZE && str_starts_with(bytes, SCORCH_MAGIC))
        mutate_scorch_file(&self, bytes);
    else if (count_fields(bytes) > 2)
        mutate_message(&self, bytes);
    else if (str_find_char(bytes, '\0'))
        mutate_in_place(&self, bytes);
    else
        mutate_text(&self, bytes);
    size = MIN(self.out.len, max_size);
    memcpy(data, buffer_str(&self.out).ptr, size);
    buffer_deinit(&self.out);
    return size;
}
