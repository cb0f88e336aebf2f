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
#include "io/compress.h"
#include "perf/decoder.h"
#include "perf/event_metrics.h"
#include "text/secrets.h"

#define PERF_MAGIC "PERFILE2"

enum { PERF_PIPE_HEADER_SIZE = 16 };

// What the input says besides the kernel's records.
struct perf_header {
    struct profile *profile;
    struct decoder *decoder;
    bool has_architecture;
    bool is_folder;     // `perf record --threads` puts the records in more files beside this one
    bool is_unfinished; // perf never came back to fill in the header
    bool is_cut_short;
    struct str data; // the records, in the file form
};

enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_KERNEL_RELEASE = 4,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_COUNTS = 19,
    FEATURE_FOLDER = 24,
    FEATURE_LIMIT = 256,
};

enum {
    RECORD_ATTR = 64,
    RECORD_BUILD_ID = 67,
    RECORD_TRACE_INFO = 70,
    RECORD_TRACE = 71,
    RECORD_COUNTS = 76,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
};

enum {
    SECTION_SIZE = 16,
    BUILD_ID_ROOM = 20,
    MISC_BUILD_ID_SIZE = 1 << 15,
    UPDATE_NAME = 2,
    X86_REGISTERS = 0xff0fff,
};

static struct error *refuse_counts(void)
{
    return error_new("holds the counts of 'perf stat record', and no samples; "
                     "record with 'perf record -g'");
}

static struct error *refuse_trace(uint32_t kind)
{
    static const char *const names[] = {"", "Intel PT ", "Intel BTS ", "Arm CoreSight ",
                                        "Arm SPE "};
    return error_new("holds a hardware trace, and %straces are not supported; "
                     "'perf inject --itrace=i100usg --strip' makes samples of one",
                     kind && kind < COUNT_OF(names) ? names[kind] : "such ");
}

static struct str take_string(struct cursor *in)
{
    struct cursor text = cursor_part(in, cursor_u32le(in));
    return record_take_text(&text);
}

static void add_event(struct perf_header *header, struct str attr, struct cursor ids)
{
    struct event_table *events = decoder_events(header->decoder);
    uint32_t event = events_add(events, attr);
    while (cursor_left(&ids) >= sizeof(uint64_t))
        events_add_id(events, event, cursor_u64le(&ids));

    // An unfinished file doesn't name its architecture, but its choice of registers gives it away.
    uint64_t registers = events->list.items[event].attr.sample_regs_user;
    if (header->has_architecture)
        return;
    if (registers >> ARM_LINK_REGISTER & 1)
        decoder_set_architecture(header->decoder, ARCH_AARCH64);
    else if (registers == X86_REGISTERS)
        decoder_set_architecture(header->decoder, ARCH_X86_64);
}

static void read_build_id(struct perf_header *header, uint16_t misc, struct cursor in)
{
    cursor_u32le(&in); // the machine's pid
    struct str id = cursor_str(&in, BUILD_ID_ROOM);
    size_t size = (uint8_t)cursor_u32le(&in);
    if (misc & MISC_BUILD_ID_SIZE)
        id.len = MIN(id.len, size);
    struct str path = record_take_text(&in);
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!in.failed && mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
        decoder_set_build_id(header->decoder, path, id);
}

static void read_build_ids(struct perf_header *header, struct cursor *in)
{
    while (cursor_left(in)) {
        cursor_u32le(in);
        uint16_t misc = cursor_u16le(in);
        uint64_t size = cursor_u16le(in);
        read_build_id(header, misc, cursor_part(in, size - RECORD_HEADER_SIZE));
    }
}

static void read_architecture(struct perf_header *header, struct str name)
{
    enum architecture architecture = ARCH_OTHER;
    if (str_is(name, "x86_64"))
        architecture = ARCH_X86_64;
    else if (str_is(name, "aarch64") || str_is(name, "arm64"))
        architecture = ARCH_AARCH64;
    decoder_set_architecture(header->decoder, architecture);
    header->has_architecture = true;
}

static void read_command(struct perf_header *header, struct cursor *in)
{
    VEC(struct str) words = {0};
    for (uint32_t count = cursor_u32le(in); count && !in->failed; count--)
        VEC_PUSH(&words, take_string(in));
    CLEANUP(buffer_deinit) struct buffer command = {0};
    secrets_mask_words(&command, words.items, words.len, MASK_SECRETS);
    VEC_FREE(&words);
    profile_set_text_metadata(header->profile, STR(META_COMMAND), str_trim(buffer_str(&command)));
}

static void read_event_names(struct perf_header *header, struct cursor *in)
{
    struct event_table *events = decoder_events(header->decoder);
    uint32_t count = cursor_u32le(in), attr_size = cursor_u32le(in);
    for (uint32_t event = 0; event < count && !in->failed; event++) {
        cursor_take(in, attr_size);
        uint64_t id_count = cursor_u32le(in);
        struct str name = take_string(in);
        struct cursor ids = cursor_part(in, id_count * sizeof(uint64_t));
        events_rename(events, id_count ? events_find(events, cursor_u64le(&ids)) : event, name);
    }
}

static struct error *read_feature(struct perf_header *header, uint64_t feature, struct cursor in)
{
    if (feature == FEATURE_BUILD_IDS)
        read_build_ids(header, &in);
    else if (feature == FEATURE_KERNEL_RELEASE)
        decoder_set_kernel_release(header->decoder, take_string(&in));
    else if (feature == FEATURE_ARCHITECTURE)
        read_architecture(header, take_string(&in));
    else if (feature == FEATURE_COMMAND)
        read_command(header, &in);
    else if (feature == FEATURE_EVENT_NAMES)
        read_event_names(header, &in);
    return cursor_check(&in, "a feature section");
}

// A section is given by its offset and size in the file.
static struct cursor take_section(struct cursor *in, struct str file)
{
    struct cursor whole = cursor_of(file);
    whole.failed = cursor_left(in) < SECTION_SIZE;
    cursor_take(&whole, cursor_u64le(in));
    return cursor_part(&whole, cursor_u64le(in));
}

static struct error *read_events(struct perf_header *header, struct str file, struct cursor in,
                                 uint64_t entry_size)
{
    TRY(cursor_check(&in, "the list of events"));
    if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || !cursor_left(&in))
        return error_new("byte %d: the header describes no events", PERF_PIPE_HEADER_SIZE);
    for (size_t id_bytes = 0; cursor_left(&in);) {
        struct str attr = cursor_str(&in, entry_size - SECTION_SIZE);
        struct cursor ids = take_section(&in, file);
        id_bytes += cursor_left(&ids);
        in.failed |= ids.failed || id_bytes > file.len;
        TRY(cursor_check(&in, "an event's description"));
        add_event(header, attr, ids);
    }
    return NULL;
}

static bool has_feature(struct str flags, unsigned feature)
{
    return feature / 8 < flags.len && ((uint8_t)flags.ptr[feature / 8] >> feature % 8 & 1);
}

// After the records comes a section for each feature whose flag is set.
static struct error *read_features(struct perf_header *header, struct str file, struct str flags)
{
    struct cursor table = cursor_of(file);
    cursor_take(&table, (uint64_t)(str_end(header->data) - file.ptr));
    for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
        if (!has_feature(flags, feature))
            continue;
        struct cursor section = take_section(&table, file);
        header->is_cut_short |= section.failed;
        if (!section.failed)
            TRY(read_feature(header, feature, section));
    }
    return NULL;
}

// Reads the file form's header, events and features.
static struct error *perf_header_read(struct perf_header *header, struct str file)
{
    struct cursor in = cursor_of(file);
    cursor_take(&in, PERF_PIPE_HEADER_SIZE);
    uint64_t entry_size = cursor_u64le(&in);
    struct cursor events = take_section(&in, file);
    uint64_t data_offset = cursor_u64le(&in), data_size = cursor_u64le(&in);
    cursor_take(&in, SECTION_SIZE);
    struct str flags = cursor_str(&in, FEATURE_LIMIT / 8);
    TRY(cursor_check(&in, "the header"));
    if (has_feature(flags, FEATURE_COUNTS))
        return refuse_counts();
    TRY(read_events(header, file, events, entry_size));

    header->is_folder = has_feature(flags, FEATURE_FOLDER);
    header->data = str_skip(file, MIN(data_offset, file.len));
    header->is_unfinished = !data_size;
    header->is_cut_short = data_size > header->data.len;
    if (header->is_unfinished || header->is_cut_short)
        return NULL;
    header->data.len = data_size;
    return read_features(header, file, flags);
}

static struct error *read_attr_record(struct perf_header *header, struct cursor in)
{
    struct cursor start = in;
    cursor_u32le(&start);
    uint32_t size = cursor_u32le(&start);
    struct str attr = cursor_str(&in, MAX(size, (uint32_t)PERF_ATTR_SIZE_VER0));
    TRY(cursor_check(&in, "an event's description"));
    add_event(header, attr, in);
    return NULL;
}

static void read_event_update(struct perf_header *header, struct cursor in)
{
    struct event_table *events = decoder_events(header->decoder);
    uint64_t kind = cursor_u64le(&in), id = cursor_u64le(&in);
    if (kind == UPDATE_NAME)
        events_rename(events, events_find(events, id), record_take_text(&in));
}

// Reads one of perf's own records, in which the pipe form gives the same things.
static struct error *perf_header_read_record(struct perf_header *header, struct record record)
{
    struct cursor *in = &record.body;
    switch (record.type) {
    case RECORD_ATTR:
        return read_attr_record(header, *in);
    case RECORD_BUILD_ID:
        read_build_id(header, record.misc, *in);
        return NULL;
    case RECORD_EVENT_UPDATE:
        read_event_update(header, *in);
        return NULL;
    case RECORD_FEATURE: {
        uint64_t feature = cursor_u64le(in);
        return read_feature(header, feature, *in);
    }
    case RECORD_TRACE_INFO:
    case RECORD_TRACE:
        return refuse_trace(record.type == RECORD_TRACE_INFO ? cursor_u32le(in) : 0);
    case RECORD_COUNTS:
        return refuse_counts();
    default:
        return NULL;
    }
}

enum {
    FIRST_RECORD_OF_PERF = 64, // the kernel's are below
    RECORD_TRACING_DATA = 66,
    RECORD_END_OF_ROUND = 68,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_SIZED = 83,
    CHUNK_SIZE = 256 << 10,
};

// Bytes that hold one record after another.
struct record_source {
    uint64_t offset; // of the next record, for messages
    uint64_t bytes_to_skip;
    struct buffer pending; // read, but not yet a whole record
    bool is_lasting;
};

struct reader {
    struct perf_header header;
    struct input *input;
    struct warnings *warnings;
    struct record_source plain, unpacked;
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
static bool take_record(struct reader *reader, struct record_source *source, struct str *bytes,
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

static void keep_pending(struct record_source *source, struct str rest)
{
    if (rest.len)
        memmove(source->pending.items, rest.ptr, rest.len);
    source->pending.len = rest.len;
}

// Memory that only earlier rounds needed is given back, so a large file takes little of it.
static void end_round(struct reader *reader, const struct record_source *source, const char *at)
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

static struct error *read_record(struct reader *reader, struct record_source *source,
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
    struct record_source *source = &reader->unpacked;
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
    struct record_source *source = &reader->plain;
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
    struct record_source *source = &reader->plain;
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
