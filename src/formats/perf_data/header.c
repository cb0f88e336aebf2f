#include "formats/perf_data/header.h"

#include "text/secrets.h"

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

struct error *perf_header_read(struct perf_header *header, struct str file)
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

struct error *perf_header_read_record(struct perf_header *header, struct record record)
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
