// Reads perf.data, the file that `perf record` writes. Its layout is in the kernel's
// tools/perf/Documentation/perf.data-file-format.txt.
//
// It has three forms. A file has a header, the attributes of its events, the kernel's records, and
// then "features" such as build ids and the host's name. A pipe has no sections, and gives the
// attributes and features as records of perf's own. A folder, from `perf record --threads`, has a
// file "data" and more records in files beside it. In any form, records may be compressed.
//
// This file finds the records, and perf/decoder.h turns them into samples.

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "formats/format.h"
#include "formats/perf_data/header.h"
#include "io/compress.h"
#include "perf/event_metrics.h"

#define PERF_MAGIC "PERFILE2"

enum {
    FIRST_RECORD_OF_PERF = 64, // the kernel's are below
    RECORD_TRACING_DATA = 66,
    RECORD_END_OF_ROUND = 68,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_SIZED = 83,
    CHUNK_SIZE = 256 << 10,
};

// Bytes that hold one record after another.
struct record_stream {
    uint64_t offset; // of the next record, for messages
    uint64_t bytes_to_skip;
    struct buffer pending; // read, but not yet a whole record
    bool is_lasting;
};

struct reader {
    struct perf_header header;
    struct input *input;
    struct warnings *warnings;
    struct record_stream plain, unpacked;
    struct zstd_decoder zstd;
    uint64_t compressed_bytes, unpacked_bytes;
    bool has_stopped; // at damage, beyond which no record can be found
    const char *last_round_end, *released;
};

static void reader_deinit(struct reader *reader)
{
    decoder_free(reader->header.decoder);
    buffer_deinit(&reader->plain.pending);
    buffer_deinit(&reader->unpacked.pending);
    zstd_decoder_deinit(&reader->zstd);
}

static void reader_stop(struct reader *reader, const char *cause)
{
    if (!reader->has_stopped)
        warnings_add(reader->warnings, WARNING_LOSS,
                     "byte %" PRIu64 ": %s; only the samples before that are used",
                     reader->plain.offset, cause);
    reader->has_stopped = true;
    reader->header.profile->is_complete = false;
}

// Removes the next record from `bytes`, if all of it is there.
static bool take_record(struct reader *reader, struct record_stream *source, struct str *bytes,
                        struct str *record)
{
    size_t skipped = MIN(source->bytes_to_skip, bytes->len);
    *bytes = str_skip(*bytes, skipped);
    source->bytes_to_skip -= skipped;
    source->offset += skipped;
    size_t size = record_size(*bytes);
    if (size < RECORD_HEADER_SIZE)
        reader_stop(reader, "a record's size is damaged");
    if (reader->has_stopped || size > bytes->len)
        return false;
    *record = str_first(*bytes, size);
    *bytes = str_skip(*bytes, size);
    return true;
}

static void keep_pending(struct record_stream *source, struct str rest)
{
    if (rest.len)
        memmove(source->pending.items, rest.ptr, rest.len);
    source->pending.len = rest.len;
}

// Memory that only earlier rounds needed is given back, so a large file takes little of it.
static void end_round(struct reader *reader, const struct record_stream *source, const char *at)
{
    decoder_end_round(reader->header.decoder);
    if (!source->is_lasting)
        return;
    if (reader->last_round_end - reader->released >= CHUNK_SIZE) {
        input_release(reader->input, str_between(reader->released, reader->last_round_end));
        reader->released = reader->last_round_end;
    }
    reader->last_round_end = at;
}

static struct error *read_record(struct reader *reader, struct record_stream *source,
                                 struct str bytes)
{
    struct record record = record_at(bytes.ptr);
    if (LIKELY(record.type < FIRST_RECORD_OF_PERF)) {
        decoder_add_record(reader->header.decoder, bytes, source->is_lasting);
    } else if (record.type == RECORD_END_OF_ROUND) {
        if (!reader->header.is_folder)
            end_round(reader, source, bytes.ptr);
    } else if (record.type == RECORD_TRACING_DATA) {
        source->bytes_to_skip = cursor_u32le(&record.body); // its contents follow it
    } else {
        return perf_header_read_record(&reader->header, record);
    }
    return NULL;
}

// All compressed records are pieces of one zstd stream, and a record may span two of them.
static struct error *read_compressed(struct reader *reader, struct record record)
{
    struct cursor *in = &record.body;
    struct str compressed =
        cursor_str(in, record.type == RECORD_COMPRESSED_SIZED ? cursor_u64le(in) : cursor_left(in));
    // Copies of a stack that hardly changes compress far better than anything else does.
    enum { STACK_COPY_LEEWAY = 8 };
    reader->compressed_bytes += compressed.len;
    struct record_stream *source = &reader->unpacked;
    for (bool has_more = true; has_more && !reader->has_stopped;) {
        VEC_RESERVE(&source->pending, CHUNK_SIZE);
        size_t got = 0;
        if (in->failed ||
            zstd_decode_some(&reader->zstd, &compressed,
                             source->pending.items + source->pending.len, CHUNK_SIZE, &got))
            reader_stop(reader, "compressed data is damaged");
        source->pending.len += got;
        reader->unpacked_bytes += got;
        TRY(error_at_place("byte", reader->plain.offset,
                           limits_check_unpacked(reader->input->context->limits,
                                                 reader->compressed_bytes * STACK_COPY_LEEWAY,
                                                 reader->unpacked_bytes)));
        has_more = compressed.len || got == CHUNK_SIZE;
        struct str rest = buffer_str(&source->pending);
        for (struct str bytes; take_record(reader, source, &rest, &bytes);)
            TRY(read_record(reader, source, bytes));
        keep_pending(source, rest);
    }
    return NULL;
}

// Leaves in `rest` what is not a whole record.
static struct error *read_records(struct reader *reader, struct str *rest)
{
    struct record_stream *source = &reader->plain;
    for (struct str bytes; take_record(reader, source, rest, &bytes); source->offset += bytes.len) {
        struct record record = record_at(bytes.ptr);
        if (record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED_SIZED)
            TRY(read_compressed(reader, record));
        else
            TRY(read_record(reader, source, bytes));
    }
    return NULL;
}

static struct error *read_stream(struct reader *reader, struct input *input)
{
    struct record_stream *source = &reader->plain;
    for (size_t got = 1; got && !reader->has_stopped;) {
        VEC_RESERVE(&source->pending, CHUNK_SIZE);
        TRY(input_read(input, source->pending.items + source->pending.len, CHUNK_SIZE, &got));
        source->pending.len += got;
        struct str rest = buffer_str(&source->pending);
        TRY(read_records(reader, &rest));
        keep_pending(source, rest);
    }
    if (source->pending.len || source->bytes_to_skip || reader->unpacked.pending.len)
        reader_stop(reader, "the recording is cut short");
    return NULL;
}

// The files "data.0", "data.1"... beside "data" each hold one recording thread's records.
static struct error *read_folder_parts(struct reader *reader)
{
    for (unsigned part = 0; reader->input->path && !reader->has_stopped; part++) {
        AUTO_FREE char *path = memory_printf("%s.%u", reader->input->path, part);
        if (access(path, F_OK) < 0)
            break;
        CLEANUP(input_close) struct input input = {0};
        reader->plain.offset = 0;
        reader->plain.is_lasting = false;
        zstd_decoder_deinit(&reader->zstd);
        TRY(error_at(path, input_open_path(&input, path, reader->input->context)));
        TRY(error_at(path, read_stream(reader, &input)));
    }
    return NULL;
}

static struct error *read_file_form(struct reader *reader)
{
    struct perf_header *header = &reader->header;
    struct str file;
    TRY(input_read_all(reader->input, &file));
    TRY(perf_header_read(header, file));
    struct str rest = header->data;
    reader->plain.offset = (uint64_t)(rest.ptr - file.ptr);
    reader->plain.is_lasting = true;
    reader->last_round_end = reader->released = rest.ptr;
    TRY(read_records(reader, &rest));
    if (header->is_folder)
        TRY(read_folder_parts(reader));
    decoder_flush(header->decoder);
    input_release(reader->input, file);
    if (header->is_unfinished)
        reader_stop(reader, "the recording ends early, as perf was killed or is still running");
    else if (header->is_cut_short)
        reader_stop(reader, "the recording is cut short");
    else if (rest.len || reader->unpacked.pending.len)
        reader_stop(reader, "a record's size is damaged");
    return NULL;
}

static enum match perf_data_sniff(struct str head)
{
    bool is_perf = str_starts_with(head, PERF_MAGIC) || str_starts_with(head, "2ELIFREP") ||
                   str_starts_with(head, "PERFFILE");
    return is_perf ? MATCH_CERTAIN : MATCH_NONE;
}

static struct error *check_magic(struct str magic)
{
    if (str_is(magic, PERF_MAGIC))
        return NULL;
    if (!perf_data_sniff(magic))
        return error_new("byte 0: not a perf.data file");
    return error_new("perf.data from %s is not supported; pass it through 'perf script'",
                     magic.ptr[0] == '2' ? "a big-endian machine" : "before Linux 3.4");
}

static struct error *perf_data_read(struct input *input, const struct read_options *options,
                                    struct profile *profile, struct context *context)
{
    struct str head;
    TRY(input_head(input, &head));
    struct cursor in = cursor_of(head);
    TRY(check_magic(cursor_str(&in, strlen(PERF_MAGIC))));
    bool is_pipe_form = cursor_u64le(&in) == PERF_PIPE_HEADER_SIZE;

    struct decoder_options decoding = {&options->symbols, options->event_filter};
    CLEANUP(reader_deinit)
    struct reader reader = {
        .header = {.profile = profile, .decoder = decoder_new(profile, &decoding)},
        .input = input,
        .warnings = &context->warnings};
    if (is_pipe_form) {
        reader.plain.bytes_to_skip = PERF_PIPE_HEADER_SIZE;
        TRY(read_stream(&reader, input));
    } else {
        TRY(read_file_form(&reader));
    }
    TRY(decoder_finish(reader.header.decoder, &context->warnings));
    if (profile->samples.stacks.len && !profile_find_metadata(profile, STR(META_CALL_GRAPH)))
        warnings_add(&context->warnings, WARNING_NOTE, NOTE_WITHOUT_CALL_GRAPHS);
    return NULL;
}

const struct format format_perf_data = {
    .name = "perf-data",
    .summary = "what 'perf record' writes",
    .sniff = perf_data_sniff,
    .read = perf_data_read,
    .resolves_addresses = true,
    .lists_stacks = true,
    .has_events = true,
    .has_part_files = true,
    .if_empty = "record for longer or more often (perf record -F 999 -g); a program that only "
                "waits gives no samples",
};
