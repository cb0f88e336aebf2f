// Encodes and decodes the chunks, columns and callees that encoding.h describes.

#include <math.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "formats/scorch/encoding.h"
#include "io/compress.h"

void chunk_add_little_endian(struct buffer *out, uint64_t number, size_t size)
{
    number = htole64(number);
    buffer_add_bytes(out, &number, size);
}

void chunk_add(struct buffer *out, struct chunk chunk, struct str stored)
{
    size_t start = out->len;
    buffer_add(out, STR(CHUNK_MARKER));
    chunk_add_little_endian(out, chunk.type, 2);
    chunk_add_little_endian(out, chunk.flags, 2);
    chunk_add_little_endian(out, stored.len, 4);
    chunk_add_little_endian(out, chunk.plain_size, 4);
    chunk_add_little_endian(out, chunk.rows, 4);
    chunk_add_little_endian(out, (uint64_t)chunk.first_ns, 8);
    chunk_add_little_endian(out, (uint64_t)chunk.last_ns, 8);
    chunk_add_little_endian(out, checksum_crc32(stored), 4);
    chunk_add_little_endian(out, checksum_crc32(str_skip(buffer_str(out), start)), 4);
    buffer_add(out, stored);
}

bool chunk_parse_header(struct str bytes, struct chunk *chunk)
{
    if (bytes.len < CHUNK_HEADER_SIZE || !str_starts_with(bytes, CHUNK_MARKER))
        return false;
    struct cursor in = cursor_of(str_skip(bytes, strlen(CHUNK_MARKER)));
    chunk->type = cursor_u16le(&in);
    chunk->flags = cursor_u16le(&in);
    chunk->stored_size = cursor_u32le(&in);
    chunk->plain_size = cursor_u32le(&in);
    chunk->rows = cursor_u32le(&in);
    chunk->first_ns = (int64_t)cursor_u64le(&in);
    chunk->last_ns = (int64_t)cursor_u64le(&in);
    chunk->checksum = cursor_u32le(&in);
    return cursor_u32le(&in) == checksum_crc32(str_first(bytes, CHUNK_HEADER_SIZE - 4)) &&
           MAX(chunk->stored_size, chunk->plain_size) <= LARGEST_CHUNK;
}

bool chunk_is_intact(const struct chunk *chunk, struct str stored)
{
    return chunk->checksum == checksum_crc32(stored);
}

// How a code gives a number. All arithmetic wraps.
enum coding {
    CODING_OFFSET,     // base + scale * code
    CODING_DIFFERENCE, // the number before + scale * the code as a signed number
    // In these two, code 0 gives the next id that the column hasn't had, counting from the base.
    CODING_NEW_OR_ID,       // any other is the id plus one
    CODING_NEW_OR_DISTANCE, // 1 is id 0, and any other says how far back the id is
    CODING_COUNT,
};

struct code_rule {
    enum coding coding;
    uint64_t base, scale;
};

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (a != 1 && b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static struct code_rule code_as_offsets(const number_list *numbers, uint64_t *codes)
{
    int64_t least = INT64_MAX;
    VEC_EACH (number, numbers)
        least = MIN(least, (int64_t)*number);
    uint64_t scale = 0;
    for (size_t i = 0; i < numbers->len; i++) {
        codes[i] = numbers->items[i] - (uint64_t)least;
        scale = common_divisor(scale, codes[i]);
    }
    for (size_t i = 0; scale > 1 && i < numbers->len; i++)
        codes[i] /= scale;
    return (struct code_rule){CODING_OFFSET, (uint64_t)least, scale};
}

static struct code_rule code_as_differences(const number_list *numbers, uint64_t *codes)
{
    uint64_t scale = 0;
    for (size_t i = 0; i < numbers->len; i++) {
        codes[i] = i ? numbers->items[i] - numbers->items[i - 1] : 0;
        scale = common_divisor(scale, (int64_t)codes[i] < 0 ? -codes[i] : codes[i]);
    }
    if (scale > INT64_MAX)
        scale = 1;
    for (size_t i = 0; i < numbers->len; i++)
        codes[i] = zigzag(scale > 1 ? (int64_t)codes[i] / (int64_t)scale : (int64_t)codes[i]);
    return (struct code_rule){CODING_DIFFERENCE, numbers->items[0], scale};
}

// The start of the longest sequence that counts up by one to the column's highest number.
static uint64_t first_new_id(const number_list *numbers)
{
    uint64_t wanted = 0;
    VEC_EACH (number, numbers)
        wanted = MAX(wanted, *number);
    for (size_t i = numbers->len; i--;)
        wanted -= numbers->items[i] == wanted;
    return wanted + 1;
}

// Returns false if the coding has no code for one of the numbers.
static bool code_as_ids(const number_list *numbers, struct code_rule rule, uint64_t *codes)
{
    uint64_t next = rule.base;
    for (size_t i = 0; i < numbers->len; i++) {
        uint64_t id = numbers->items[i];
        if (id == next) {
            codes[i] = 0;
            next++;
            continue;
        }
        codes[i] = rule.coding == CODING_NEW_OR_ID || !id ? id + 1 : next - id + 1;
        if (!codes[i])
            return false;
    }
    return true;
}

static bool code_numbers(const number_list *numbers, enum coding coding, struct code_rule *rule,
                         uint64_t *codes)
{
    if (coding == CODING_OFFSET)
        *rule = code_as_offsets(numbers, codes);
    else if (coding == CODING_DIFFERENCE)
        *rule = code_as_differences(numbers, codes);
    else
        return code_as_ids(numbers, *rule = (struct code_rule){coding, first_new_id(numbers)},
                           codes);
    return true;
}

// At least 1, so that a column can't claim more numbers than it has bytes.
static unsigned codes_width(const number_list *codes)
{
    uint64_t bits = 1;
    VEC_EACH (code, codes)
        bits |= *code;
    return 8 - (unsigned)__builtin_clzll(bits) / 8;
}

// The entropy of the planes, with a charge for describing each byte value that occurs.
static double codes_estimate_bits(const number_list *codes)
{
    enum { BITS_PER_SYMBOL = 3 };
    double bits = 0;
    for (unsigned plane = 0, width = codes_width(codes); plane < width; plane++) {
        size_t counts[UINT8_MAX + 1] = {0};
        VEC_EACH (code, codes)
            counts[(uint8_t)(*code >> 8 * plane)]++;
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            if (counts[i])
                bits += BITS_PER_SYMBOL +
                        (double)counts[i] * log2((double)codes->len / (double)counts[i]);
    }
    return bits;
}

static struct code_rule code_best(const number_list *numbers, number_list *codes)
{
    struct code_rule rule;
    enum coding best = CODING_OFFSET;
    double min_bits = INFINITY;
    VEC_RESIZE(codes, numbers->len, 0);
    for (enum coding coding = CODING_OFFSET; coding < CODING_COUNT; coding++) {
        if (!code_numbers(numbers, coding, &rule, codes->items))
            continue;
        if (coding == CODING_OFFSET && !rule.scale) // all the same
            return rule;
        double bits = codes_estimate_bits(codes);
        if (bits < min_bits) {
            min_bits = bits;
            best = coding;
        }
    }
    code_numbers(numbers, best, &rule, codes->items);
    return rule;
}

void payload_add_bytes(struct payload *payload, unsigned tag, struct str bytes)
{
    buffer_add_varint(&payload->bytes, tag);
    buffer_add_varint(&payload->bytes, bytes.len);
    VEC_PUSH(&payload->seams, payload->bytes.len);
    buffer_add(&payload->bytes, bytes);
    VEC_PUSH(&payload->seams, payload->bytes.len);
}

void payload_add_numbers(struct payload *payload, unsigned tag, const number_list *numbers)
{
    struct code_rule rule = code_best(numbers, &payload->codes);
    unsigned width = codes_width(&payload->codes);

    CLEANUP(buffer_deinit) struct buffer head = {0};
    buffer_add_char(&head, (char)rule.coding);
    buffer_add_char(&head, (char)width);
    buffer_add_varint(&head, zigzag((int64_t)rule.base));
    buffer_add_varint(&head, rule.scale);

    struct buffer *out = &payload->bytes;
    buffer_add_varint(out, tag);
    buffer_add_varint(out, head.len + width * numbers->len);
    buffer_add(out, buffer_str(&head));
    VEC_RESERVE(out, width * numbers->len);
    for (unsigned plane = 0; plane < width; plane++) {
        char *bytes = out->items + out->len;
        const uint64_t *codes = payload->codes.items;
        for (size_t i = 0, len = numbers->len; i < len; i++)
            bytes[i] = (char)(codes[i] >> 8 * plane);
        out->len += numbers->len;
        VEC_PUSH(&payload->seams, out->len);
    }
}

void payload_deinit(struct payload *payload)
{
    buffer_deinit(&payload->bytes);
    VEC_FREE(&payload->seams);
    VEC_FREE(&payload->codes);
}

struct str payload_take(struct cursor *in, uint64_t *tag)
{
    *tag = cursor_varint(in);
    return cursor_str(in, cursor_varint(in));
}

struct column column_of(struct str bytes)
{
    struct cursor in = cursor_of(bytes);
    struct column column = {0};
    column.coding = cursor_u8(&in);
    column.width = cursor_u8(&in);
    column.base = unzigzag(cursor_varint(&in));
    column.scale = cursor_varint(&in);
    if (in.failed || column.coding >= CODING_COUNT || !column.width ||
        column.width > sizeof(uint64_t) || cursor_left(&in) % column.width)
        return (struct column){.failed = true};
    column.planes = in.at;
    column.len = cursor_left(&in) / column.width;
    return column;
}

uint64_t column_next(struct column *column)
{
    if (UNLIKELY(column->at == column->len)) {
        column->failed |= column->planes != NULL;
        return 0;
    }
    uint64_t code = 0;
    for (unsigned plane = 0; plane < column->width; plane++)
        code |= (uint64_t)column->planes[plane * column->len + column->at] << 8 * plane;
    column->at++;

    if (column->coding == CODING_OFFSET)
        return column->base + column->scale * code;
    if (column->coding == CODING_DIFFERENCE)
        return column->base += column->scale * unzigzag(code);
    if (!code)
        return column->base++;
    return column->coding == CODING_NEW_OR_ID || code == 1 ? code - 1 : column->base - (code - 1);
}

void callees_start_chain(struct callees *callees)
{
    if (!callees->callers.len)
        VEC_PUSH(&callees->callers, {0});
    callees->current = 0;
}

static uint32_t caller_of(struct callees *callees, uint32_t location)
{
    struct index_probe probe = index_probe(&callees->index, hash_integer(location));
    for (uint32_t place; index_next(&callees->index, &probe, &place);)
        if (callees->callers.items[place].location == location)
            return place;
    index_insert(&callees->index, &probe, callees->callers.len);
    VEC_PUSH(&callees->callers, {location});
    return (uint32_t)callees->callers.len - 1;
}

void callees_add(struct callees *callees, uint32_t location)
{
    uint32_t next = caller_of(callees, location);
    struct caller *caller = &callees->callers.items[callees->current];
    if (caller->callee_count < MAX_CALLEES)
        caller->callees[caller->callee_count++] = next;
    callees->current = next;
}

uint32_t callees_choose(struct callees *callees, uint32_t location)
{
    const struct caller *caller = &callees->callers.items[callees->current];
    for (uint32_t i = 0; i < caller->callee_count; i++) {
        if (callees->callers.items[caller->callees[i]].location == location) {
            callees->current = caller->callees[i];
            return i + 1;
        }
    }
    callees_add(callees, location);
    return NEW_CALLEE;
}

bool callees_follow(struct callees *callees, uint64_t choice, uint32_t *location)
{
    const struct caller *caller = &callees->callers.items[callees->current];
    if (choice > caller->callee_count)
        return false;
    callees->current = caller->callees[choice - 1];
    *location = callees->callers.items[callees->current].location;
    return true;
}

void callees_deinit(struct callees *callees)
{
    VEC_FREE(&callees->callers);
    index_deinit(&callees->index);
}
