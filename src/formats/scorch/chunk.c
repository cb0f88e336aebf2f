#include "formats/scorch/chunk.h"

#include "base/cursor.h"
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
