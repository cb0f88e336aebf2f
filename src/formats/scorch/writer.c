// Writes the chunks of a .scorch file. Each chunk of samples follows the table entries that it
// needs, so any prefix of the file can be read. An index and an end marker come last.

#include "formats/scorch/writer.h"
#include "base/memory.h"
#include "formats/scorch/encoding.h"
#include "formats/scorch/payloads.h"
#include "io/compress.h"

enum {
    QUICK_LEVEL = 3,
    SMALL_LEVEL = 9,
    // Chunks start small, so that a cut file still gives something. They then grow, because large
    // ones compress better.
    FIRST_CHUNK_ROWS = 2048,
    CHUNK_GROWTH = 4,
    MAX_CHUNK_ROWS = 32768,
};

struct scorch_writer {
    struct zstd_encoder zstd;
    int level;
    struct table_writer tables;
    struct system_writer system;
    size_t excerpts; // how many of the profile's have been dealt with
    uint64_t size;   // of the file so far
    size_t chunk_rows;
    number_list offsets, types, first_times, last_times; // the index

    // Scratch.
    struct payload payload;
    struct buffer compressed;
    number_list stacks, numbers;
};

struct scorch_writer *scorch_writer_new(enum scorch_effort effort)
{
    struct scorch_writer *writer = NEW(struct scorch_writer, 1);
    writer->chunk_rows = FIRST_CHUNK_ROWS;
    writer->level = effort == SCORCH_QUICK ? QUICK_LEVEL : SMALL_LEVEL;
    return writer;
}

void scorch_writer_hide_kernel(struct scorch_writer *writer)
{
    writer->tables.kernel_origin = kernel_origin_find();
}

void scorch_writer_free(struct scorch_writer *writer)
{
    if (!writer)
        return;
    zstd_encoder_deinit(&writer->zstd);
    table_writer_deinit(&writer->tables);
    VEC_FREE(&writer->offsets);
    VEC_FREE(&writer->types);
    VEC_FREE(&writer->first_times);
    VEC_FREE(&writer->last_times);
    payload_deinit(&writer->payload);
    buffer_deinit(&writer->compressed);
    VEC_FREE(&writer->stacks);
    VEC_FREE(&writer->numbers);
    free(writer);
}

// One zstd frame, with a block, and so a Huffman table, for each plane that is worth one.
static struct str compress_payload(struct scorch_writer *writer)
{
    writer->compressed.len = 0;
    zstd_encode(&writer->zstd, writer->level, buffer_str(&writer->payload.bytes),
                &writer->payload.seams, &writer->compressed);
    return buffer_str(&writer->compressed);
}

static void add_file_header_once(struct scorch_writer *writer, struct buffer *out)
{
    if (writer->size)
        return;
    buffer_add(out, STR(SCORCH_MAGIC));
    chunk_add_little_endian(out, SCORCH_FORMAT_VERSION, 4);
    writer->size = SCORCH_HEADER_SIZE;
}

static struct chunk chunk_without_time(enum chunk_type type, uint16_t flags)
{
    return (struct chunk){
        .type = (uint16_t)type, .flags = flags, .first_ns = NO_TIME, .last_ns = NO_TIME};
}

// Adds the payload that has been built, and empties it.
static struct error *add_chunk(struct scorch_writer *writer, struct chunk chunk, struct buffer *out)
{
    struct str stored = buffer_str(&writer->payload.bytes);
    if (stored.len > LARGEST_CHUNK)
        return error_new("one batch of samples needs more than the 1 GiB of names "
                         "and stacks that .scorch allows");
    chunk.plain_size = (uint32_t)stored.len;
    struct str compressed = chunk.type == CHUNK_END ? stored : compress_payload(writer);
    if (compressed.len < stored.len) {
        stored = compressed;
        chunk.flags |= CHUNK_ZSTD;
    }
    chunk_add(out, chunk, stored);

    VEC_PUSH(&writer->offsets, writer->size);
    VEC_PUSH(&writer->types, chunk.type);
    VEC_PUSH(&writer->first_times, (uint64_t)chunk.first_ns);
    VEC_PUSH(&writer->last_times, (uint64_t)chunk.last_ns);
    writer->size += CHUNK_HEADER_SIZE + stored.len;
    writer->payload.bytes.len = writer->payload.seams.len = 0;
    return NULL;
}

static struct error *add_tables(struct scorch_writer *writer, const struct profile *profile,
                                struct buffer *out)
{
    if (!table_writer_flush(&writer->tables, profile, &writer->payload))
        return NULL;
    if (writer->tables.longest_list > LONGEST_LIST)
        return error_new(".scorch allows at most %d metrics, labels on a sample and inlined frames",
                         LONGEST_LIST);
    return add_chunk(writer, chunk_without_time(CHUNK_TABLES, CHUNK_REQUIRED), out);
}

// Takes as many of the rows as belong in one chunk, leaving their ids in `stacks` and `numbers`.
static size_t claim_rows(struct scorch_writer *writer, const struct profile *profile,
                         const uint32_t *rows, size_t count)
{
    const struct sample_table *samples = &profile->samples;
    struct table_writer *tables = &writer->tables;
    bool has_times = samples_time(samples, rows[0]) != NO_TIME;
    writer->stacks.len = writer->numbers.len = 0;
    for (size_t i = 0; i < MIN(count, writer->chunk_rows); i++) {
        if (has_times != (samples_time(samples, rows[i]) != NO_TIME) ||
            table_writer_is_full(tables))
            break;
        VEC_PUSH(&writer->stacks,
                 table_writer_stack(tables, profile, samples->stacks.items[rows[i]]));
        VEC_PUSH(&writer->numbers,
                 table_writer_labels(tables, profile, samples->label_sets.items[rows[i]]));
    }
    writer->chunk_rows = MIN(writer->chunk_rows * CHUNK_GROWTH, (size_t)MAX_CHUNK_ROWS);
    return writer->stacks.len;
}

static struct error *add_samples(struct scorch_writer *writer, const struct sample_table *samples,
                                 const uint32_t *rows, struct buffer *out)
{
    number_list *numbers = &writer->numbers;
    struct chunk chunk = {
        .type = CHUNK_SAMPLES,
        .flags = CHUNK_REQUIRED,
        .rows = (uint32_t)numbers->len,
        .first_ns = samples_time(samples, rows[0]),
        .last_ns = samples_time(samples, rows[numbers->len - 1]),
    };
    payload_add_numbers(&writer->payload, COLUMN_SAMPLE_STACK, &writer->stacks);
    payload_add_numbers(&writer->payload, COLUMN_SAMPLE_LABELS, numbers);
    if (chunk.first_ns != NO_TIME) {
        for (size_t i = 0; i < numbers->len; i++)
            numbers->items[i] = (uint64_t)samples_time(samples, rows[i]);
        payload_add_numbers(&writer->payload, COLUMN_SAMPLE_TIME, numbers);
    }
    VEC_EACH (metric, &samples->metrics) {
        for (size_t i = 0; i < numbers->len; i++)
            numbers->items[i] =
                (uint64_t)metric_value(metric, rows[i]).integer; // or a float's bits
        payload_add_numbers(&writer->payload, COLUMN_SAMPLE_VALUE, numbers);
    }
    return add_chunk(writer, chunk, out);
}

static struct error *add_system(struct scorch_writer *writer, const struct system *system,
                                struct buffer *out)
{
    while (system_writer_settings(&writer->system, system, &writer->payload))
        TRY(add_chunk(writer, chunk_without_time(CHUNK_SETTINGS, 0), out));
    if (system_writer_series(&writer->system, system, &writer->payload))
        TRY(add_chunk(writer, chunk_without_time(CHUNK_SERIES, 0), out));
    for (size_t done = 0; done < system->readings.ticks.len;) {
        struct chunk chunk =
            system_writer_ticks(&writer->system, &system->readings, done, &writer->payload);
        TRY(add_chunk(writer, chunk, out));
        done += chunk.rows;
    }
    return NULL;
}

struct error *scorch_writer_add(struct scorch_writer *writer, const struct profile *profile,
                                struct buffer *out)
{
    add_file_header_once(writer, out);
    CLEANUP(id_list_deinit) id_list rows = {0};
    profile_rows_by_time(profile, &rows);
    if (!rows.len)
        TRY(add_tables(writer, profile, out));
    for (size_t done = 0, count; done < rows.len; done += count) {
        count = claim_rows(writer, profile, rows.items + done, rows.len - done);
        TRY(add_tables(writer, profile, out));
        TRY(add_samples(writer, &profile->samples, rows.items + done, out));
    }
    if (excerpts_write(&profile->excerpts, &writer->excerpts, &writer->payload))
        TRY(add_chunk(writer, chunk_without_time(CHUNK_EXCERPTS, 0), out));
    return add_system(writer, &profile->system, out);
}

struct error *scorch_writer_end(struct scorch_writer *writer, struct buffer *out)
{
    add_file_header_once(writer, out);
    struct payload *payload = &writer->payload;
    if (writer->offsets.len) {
        payload_add_numbers(payload, COLUMN_INDEX_OFFSET, &writer->offsets);
        payload_add_numbers(payload, COLUMN_INDEX_TYPE, &writer->types);
        payload_add_numbers(payload, COLUMN_INDEX_FIRST_TIME, &writer->first_times);
        payload_add_numbers(payload, COLUMN_INDEX_LAST_TIME, &writer->last_times);
    }
    uint64_t index_offset = writer->size;
    TRY(add_chunk(writer, chunk_without_time(CHUNK_INDEX, 0), out));

    chunk_add_little_endian(&payload->bytes, index_offset, 8);
    chunk_add_little_endian(&payload->bytes, writer->size, 8);
    return add_chunk(writer, chunk_without_time(CHUNK_END, CHUNK_REQUIRED), out);
}

struct error *scorch_encode(const struct profile *profile, struct buffer *out)
{
    struct scorch_writer *writer = scorch_writer_new(SCORCH_SMALL);
    struct error *err = scorch_writer_add(writer, profile, out);
    if (!err)
        err = scorch_writer_end(writer, out);
    scorch_writer_free(writer);
    return err;
}
