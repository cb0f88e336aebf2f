// Reads a .scorch file chunk by chunk, so that only one chunk is in memory at a time. A damaged
// chunk is skipped with a warning, and a file that is cut short gives its whole chunks.

#include "base/memory.h"
#include "base/number.h"
#include "formats/format.h"
#include "formats/scorch/encoding.h"
#include "formats/scorch/payloads.h"
#include "formats/scorch/writer.h"
#include "io/compress.h"

enum { BATCH_ROWS = 32 };

struct scorch_reader {
    struct stream *stream;
    struct profile *profile;
    struct table_reader tables;
    struct system_reader system;
    uint64_t offset;
    uint64_t first_damage; // the offset of the first lost byte, if there is any
    uint64_t unknown_chunks;
    bool has_ended; // the end marker was met
    bool has_moved; // the end marker is not at the offset that it states

    const struct limits *limits;
    uint64_t unpacked_bytes;
    struct zstd_decoder zstd;
    struct buffer plain;
    VEC(struct column) values; // by metric
};

static void scorch_reader_deinit(struct scorch_reader *reader)
{
    table_reader_deinit(&reader->tables);
    system_reader_deinit(&reader->system);
    zstd_decoder_deinit(&reader->zstd);
    buffer_deinit(&reader->plain);
    VEC_FREE(&reader->values);
}

static void advance(struct scorch_reader *reader, size_t size)
{
    stream_skip(reader->stream, size);
    reader->offset += size;
}

static void pass_damage(struct scorch_reader *reader, size_t size)
{
    if (!reader->tables.lost_bytes)
        reader->first_damage = reader->offset;
    table_reader_note_loss(&reader->tables, size);
    reader->system.may_have_lost = true;
    advance(reader, size);
}

// Skips at least one byte, and stops where a chunk's marker might start.
static struct error *pass_to_next_marker(struct scorch_reader *reader)
{
    struct str ahead;
    TRY(stream_peek_some(reader->stream, &ahead));
    const char *marker = str_find_char(str_skip(ahead, 1), CHUNK_MARKER[0]);
    pass_damage(reader, marker ? (size_t)(marker - ahead.ptr) : ahead.len);
    return NULL;
}

static struct error *count_unpacked(struct scorch_reader *reader, const struct chunk *chunk,
                                    uint64_t size)
{
    reader->unpacked_bytes += size;
    return limits_check_unpacked(reader->limits, reader->offset + chunk->stored_size,
                                 reader->unpacked_bytes);
}

static struct error *unpack(struct scorch_reader *reader, const struct chunk *chunk,
                            struct str *payload)
{
    if (!(chunk->flags & CHUNK_ZSTD))
        return NULL;
    if (chunk->plain_size / MAX_PACKED_PER_BYTE > chunk->stored_size)
        return error_new("%u bytes of zstd data can't hold %u", chunk->stored_size,
                         chunk->plain_size);
    TRY(count_unpacked(reader, chunk, chunk->plain_size));
    VEC_RESERVE(&reader->plain, chunk->plain_size);
    const char *fault =
        zstd_decode(&reader->zstd, *payload, reader->plain.items, chunk->plain_size);
    if (fault)
        return error_new("bad zstd data (%s)", fault);
    *payload = (struct str){reader->plain.items, chunk->plain_size};
    return NULL;
}

static void read_values(struct scorch_reader *reader, uint32_t row)
{
    struct profile *profile = reader->profile;
    for (uint32_t metric = 0; metric < reader->values.len; metric++) {
        union value value = {.integer = (int64_t)column_next(&reader->values.items[metric])};
        if (profile->samples.metrics.items[metric].is_float)
            profile_add_float(profile, row, metric, value.floating);
        else
            profile_add_integer(profile, row, metric, value.integer);
    }
}

// A metric that is added late needs memory for all earlier rows, although the file has no bytes
// for them. So the number of values is checked against the size of the file.
static struct error *check_value_count(const struct scorch_reader *reader,
                                       const struct chunk *chunk)
{
    uint64_t rows = reader->profile->samples.stacks.len + chunk->rows;
    uint64_t bytes = reader->offset + chunk->stored_size;
    if (rows * reader->values.len / MAX_PACKED_PER_BYTE <= bytes)
        return NULL;
    return error_new("%ju samples of %zu metrics are too many for %ju bytes", (uintmax_t)rows,
                     reader->values.len, (uintmax_t)bytes);
}

// The rows of a batch are looked up together, so that their waits for memory overlap.
static void add_rows(struct scorch_reader *reader, struct column *columns, size_t count)
{
    struct table_reader *tables = &reader->tables;
    uint32_t stacks[BATCH_ROWS], labels[BATCH_ROWS];
    for (size_t i = 0; i < count; i++) {
        stacks[i] =
            table_reader_look_up(tables, TABLE_STACKS, column_next(&columns[COLUMN_SAMPLE_STACK]));
        labels[i] = table_reader_look_up(tables, TABLE_LABEL_SETS,
                                         column_next(&columns[COLUMN_SAMPLE_LABELS]));
    }
    for (size_t i = 0; i < count; i++)
        profile_expect_sample(reader->profile, stacks[i], labels[i]);
    struct column *times = &columns[COLUMN_SAMPLE_TIME];
    for (size_t i = 0; i < count; i++) {
        int64_t time_ns = times->len ? (int64_t)column_next(times) : NO_TIME;
        read_values(reader, profile_add_sample(reader->profile, stacks[i], labels[i], time_ns));
    }
}

static struct error *read_samples(struct scorch_reader *reader, const struct chunk *chunk,
                                  struct str payload)
{
    size_t rows = chunk->rows;
    struct column columns[COLUMN_SAMPLE_VALUE] = {0};
    struct cursor in = cursor_of(payload);
    reader->values.len = 0;
    while (cursor_left(&in)) {
        uint64_t tag;
        struct str bytes = payload_take(&in, &tag);
        if (!tag || tag > COLUMN_SAMPLE_VALUE)
            continue;
        struct column column = column_of(bytes);
        if (column.failed || column.len != rows)
            return error_new("column %ju is malformed or has not %zu rows", (uintmax_t)tag, rows);
        if (tag != COLUMN_SAMPLE_VALUE) {
            columns[tag] = column;
            continue;
        }
        TRY(table_reader_need_metric(&reader->tables, reader->values.len));
        VEC_PUSH(&reader->values, column);
    }
    if (in.failed || columns[COLUMN_SAMPLE_STACK].len != rows)
        return error_new("a column is cut short");
    TRY(check_value_count(reader, chunk));

    for (size_t done = 0; reader->values.len && done < rows; done += BATCH_ROWS)
        add_rows(reader, columns, MIN(rows - done, (size_t)BATCH_ROWS));
    return table_reader_check(&reader->tables);
}

static bool has_elapsed_time(const struct profile *profile)
{
    VEC_EACH (metric, &profile->samples.metrics)
        if (metric->is_elapsed)
            return true;
    return false;
}

// A chunk says when its samples begin, but not how long its waits last.
static bool is_out_of_range(const struct profile *profile, const struct chunk *chunk)
{
    struct time_range range = profile->needs.time;
    __int128_t start_ns = profile->samples.start_ns;
    return range.is_set && start_ns != NO_TIME && chunk->first_ns != NO_TIME &&
           (chunk->first_ns - start_ns >= range.to_ns ||
            (chunk->last_ns - start_ns < range.from_ns && !has_elapsed_time(profile)));
}

static void read_end(struct scorch_reader *reader, struct str payload)
{
    struct cursor in = cursor_of(payload);
    cursor_u64le(&in); // the index serves readers that seek
    reader->has_moved = cursor_u64le(&in) != reader->offset;
    reader->has_ended = true;
}

static struct error *read_system(struct scorch_reader *reader, const struct chunk *chunk,
                                 struct str payload)
{
    if (!system_reader_wants(&reader->system, chunk))
        return NULL;
    TRY(unpack(reader, chunk, &payload));
    TRY(count_unpacked(reader, chunk, system_reader_cost(chunk, payload)));
    return system_reader_add(&reader->system, chunk, payload);
}

static struct error *read_excerpts(struct scorch_reader *reader, const struct chunk *chunk,
                                   struct str payload)
{
    if (!reader->profile->needs.lines)
        return NULL;
    TRY(unpack(reader, chunk, &payload));
    return excerpts_read(&reader->profile->excerpts, payload);
}

static bool is_known(const struct chunk *chunk)
{
    return chunk->type >= CHUNK_TABLES && chunk->type <= CHUNK_EXCERPTS &&
           !(chunk->flags & ~(CHUNK_REQUIRED | CHUNK_ZSTD));
}

static struct error *read_chunk(struct scorch_reader *reader, const struct chunk *chunk,
                                struct str payload)
{
    if (!is_known(chunk)) {
        reader->unknown_chunks++;
        return chunk->flags & CHUNK_REQUIRED
                   ? error_new("its type, %u with flags %u, needs a newer scorch", chunk->type,
                               chunk->flags)
                   : NULL;
    }
    if (chunk->type == CHUNK_INDEX)
        return NULL;
    if (chunk->type == CHUNK_EXCERPTS)
        return read_excerpts(reader, chunk, payload);
    if (chunk->type >= CHUNK_SERIES)
        return read_system(reader, chunk, payload);
    if (chunk->type == CHUNK_SAMPLES &&
        (reader->profile->needs.skips_samples || is_out_of_range(reader->profile, chunk))) {
        reader->profile->samples.out_of_range += chunk->rows;
        return NULL;
    }
    TRY(unpack(reader, chunk, &payload));
    if (chunk->type == CHUNK_TABLES)
        return table_reader_add(&reader->tables, payload);
    if (chunk->type == CHUNK_SAMPLES)
        return read_samples(reader, chunk, payload);
    read_end(reader, payload);
    return NULL;
}

// Peeks in growing steps, so that a header that claims a huge size can't cause a huge allocation.
static struct error *peek_chunk(struct scorch_reader *reader, size_t size, struct str *bytes)
{
    enum { FIRST_STEP = 1 << 20 };
    for (size_t step = FIRST_STEP;; step *= 2) {
        TRY(stream_peek(reader->stream, MIN(size, step), bytes));
        if (bytes->len == size || bytes->len < step)
            return NULL;
    }
}

// Stops at the end marker, or where the file is cut.
static struct error *read_chunks(struct scorch_reader *reader)
{
    while (!reader->has_ended) {
        struct str bytes;
        struct chunk chunk;
        TRY(stream_peek(reader->stream, CHUNK_HEADER_SIZE, &bytes));
        if (bytes.len < CHUNK_HEADER_SIZE)
            break;
        if (!chunk_parse_header(bytes, &chunk)) {
            TRY(pass_to_next_marker(reader));
            continue;
        }
        size_t size = (size_t)CHUNK_HEADER_SIZE + chunk.stored_size;
        TRY(peek_chunk(reader, size, &bytes));
        if (bytes.len < size)
            break;
        struct str payload = str_skip(bytes, CHUNK_HEADER_SIZE);
        if (!chunk_is_intact(&chunk, payload)) {
            // Bytes may be missing, so the next chunk can start before this one should end.
            pass_damage(reader, CHUNK_HEADER_SIZE);
            continue;
        }
        TRY(error_at_place("chunk at byte", reader->offset, read_chunk(reader, &chunk, payload)));
        advance(reader, size);
    }
    return NULL;
}

static struct error *read_file_header(struct scorch_reader *reader)
{
    struct str bytes;
    TRY(stream_peek(reader->stream, SCORCH_HEADER_SIZE, &bytes));
    if (!str_starts_with(bytes, SCORCH_MAGIC))
        return error_new("byte 0: this is not how a .scorch file starts");
    struct cursor in = cursor_of(bytes);
    cursor_take(&in, strlen(SCORCH_MAGIC));
    uint32_t version = cursor_u32le(&in);
    TRY(cursor_check(&in, "the header"));
    if (version != SCORCH_FORMAT_VERSION)
        return error_new("byte 8: this is version %u of .scorch, and only version %d can be read; "
                         "use a newer scorch",
                         version, SCORCH_FORMAT_VERSION);
    advance(reader, SCORCH_HEADER_SIZE);
    return NULL;
}

static void report(struct scorch_reader *reader, bool has_more, struct warnings *warnings)
{
    size_t earlier = warnings->list.len;
    uint64_t lost = reader->tables.lost_bytes;
    if (lost)
        warnings_add(warnings, WARNING_LOSS,
                     "byte %ju: the file is damaged; skipped %ju byte%s and read the whole chunks",
                     (uintmax_t)reader->first_damage, (uintmax_t)lost, number_plural(lost));
    else if (reader->has_moved)
        warnings_add(warnings, WARNING_LOSS, "the file is damaged: chunks are missing or repeated");
    if (!reader->has_ended)
        warnings_add(warnings, WARNING_LOSS,
                     "byte %ju: the file is cut short; read the whole chunks before this",
                     (uintmax_t)reader->offset);
    else if (has_more)
        warnings_add(warnings, WARNING_LOSS,
                     "byte %ju: ignored what follows the end marker; scorch convert joins files",
                     (uintmax_t)reader->offset);
    if (reader->tables.was_incomplete)
        warnings_add(warnings, WARNING_LOSS, "this was written from an incomplete profile");
    reader->profile->is_complete = warnings->list.len == earlier;

    if (reader->unknown_chunks)
        warnings_add(warnings, WARNING_NOTE, "skipped %ju chunk%s that only a newer scorch reads",
                     (uintmax_t)reader->unknown_chunks, number_plural(reader->unknown_chunks));
}

static struct error *scorch_read(struct input *input, const struct read_options *options,
                                 struct profile *profile, struct context *context)
{
    CLEANUP(scorch_reader_deinit)
    struct scorch_reader reader = {.stream = input->stream,
                                   .profile = profile,
                                   .system = system_reader_of(profile),
                                   .limits = context->limits};
    table_reader_init(&reader.tables, profile);
    TRY(read_file_header(&reader));
    TRY(read_chunks(&reader));
    system_end_filling(&profile->system);
    profile_restore_differential(profile);
    struct str rest;
    TRY(stream_peek(reader.stream, 1, &rest));
    report(&reader, rest.len, &context->warnings);
    return NULL;
}

static enum match scorch_sniff(struct str head)
{
    return str_starts_with(head, SCORCH_MAGIC) ? MATCH_CERTAIN : MATCH_NONE;
}

// A recorder saves its tables once before it has any samples, and a conversion doesn't.
static bool scorch_is_recording(struct input *input)
{
    enum { FARTHEST_LOOK = 16 << 20 }; // only a conversion starts with more than this
    for (size_t at = SCORCH_HEADER_SIZE; at < FARTHEST_LOOK;) {
        struct str bytes = {0};
        struct chunk chunk;
        error_free(stream_peek(input->stream, at + CHUNK_HEADER_SIZE, &bytes));
        if (bytes.len < at + CHUNK_HEADER_SIZE || !chunk_parse_header(str_skip(bytes, at), &chunk))
            return true; // as when the recorder is still at work
        if (chunk.type == CHUNK_TABLES && at > SCORCH_HEADER_SIZE)
            return true;
        if (chunk.type == CHUNK_SAMPLES || chunk.type == CHUNK_END)
            break;
        at += CHUNK_HEADER_SIZE + (size_t)chunk.stored_size;
    }
    return false;
}

static struct error *scorch_write(const struct profile *profile,
                                  const struct write_options *options, struct output *output,
                                  struct context *context)
{
    return scorch_encode(profile, &output->buffer);
}

const struct format format_scorch = {
    .name = "scorch",
    .summary = "scorch's own files",
    .sniff = scorch_sniff,
    .read = scorch_read,
    .is_recording = scorch_is_recording,
    .write = scorch_write,
    .is_lossless = true,
    .extensions = ".scorch",
};
