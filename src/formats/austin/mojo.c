// Reads MOJO, Austin's binary format. Its writer, src/mojo.h in Austin, is the only specification.
//
// A file is the letters "MOJ", a version and a stream of events, each a type byte followed by its
// fields. Strings and frames are defined once under a key, and later events refer to the key. A
// sample is an event that names the thread, followed by its frames and then its values.

#include "base/cursor.h"
#include "base/hash.h"
#include "base/number.h"
#include "formats/austin/samples.h"
#include "formats/format.h"

#define MOJO_MAGIC "MOJ"

enum { NEWEST_VERSION = 4, EMPTY_KEY = 0, UNKNOWN_SCOPE_KEY = 1 };

enum mojo_event {
    MOJO_METADATA = 1,
    MOJO_STACK,
    MOJO_FRAME,
    MOJO_FRAME_INVALID,
    MOJO_FRAME_REF,
    MOJO_FRAME_KERNEL,
    MOJO_GC,
    MOJO_IDLE,
    MOJO_METRIC_TIME,
    MOJO_METRIC_MEMORY,
    MOJO_STRING,
    MOJO_STRING_REF,
    MOJO_STACK_REPEAT,
    MOJO_TASK_STACK,
    MOJO_TASK_WAITER,
};

// Each process has keys of its own, and gives one a new meaning when its cache has dropped it.
struct definition {
    int64_t pid, key;
    uint32_t id;
};

struct definitions {
    VEC(struct definition) list;
    struct index index;
};

struct mojo_reader {
    struct austin_reader austin;
    struct cursor in;
    int64_t version;
    struct definitions strings, frames;
    size_t owner_known_until; // the offset up to which definitions are known to be `pid`'s
    uint64_t undefined_keys, bad_samples, task_stacks;
    bool has_native_frames;
    bool is_in_task; // the frames and the time that come next are not the thread's

    // Of the sample being read.
    bool is_open, has_time, has_memory, is_repeat, is_collecting;
    int64_t pid;
    struct austin_sample sample;
    id_list locations;
};

static void mojo_reader_deinit(struct mojo_reader *reader)
{
    austin_reader_deinit(&reader->austin);
    VEC_FREE(&reader->strings.list);
    index_deinit(&reader->strings.index);
    VEC_FREE(&reader->frames.list);
    index_deinit(&reader->frames.index);
    VEC_FREE(&reader->locations);
}

// The id is NO_ID until it is set. Valid until the next call.
static uint32_t *meaning_of(struct definitions *definitions, int64_t pid, int64_t key)
{
    struct index_probe probe =
        index_probe(&definitions->index, hash_integer((uint64_t)key + hash_integer((uint64_t)pid)));
    for (uint32_t place; index_next(&definitions->index, &probe, &place);) {
        struct definition *known = &definitions->list.items[place];
        if (known->key == key && known->pid == pid)
            return &known->id;
    }
    index_insert(&definitions->index, &probe, definitions->list.len);
    VEC_PUSH(&definitions->list, {pid, key, NO_ID});
    return &VEC_LAST(&definitions->list).id;
}

// The first byte has six bits and the sign; the rest is a varint.
static int64_t take_integer(struct cursor *in)
{
    uint8_t first = cursor_u8(in);
    uint64_t magnitude = first & 0x3fU;
    if (first & 0x80)
        magnitude |= cursor_varint(in) << 6;
    return (int64_t)(first & 0x40 ? -magnitude : magnitude);
}

static uint32_t take_small_integer(struct cursor *in)
{
    int64_t number = take_integer(in);
    return number > 0 && number <= INT32_MAX ? (uint32_t)number : 0;
}

static struct str take_text(struct cursor *in)
{
    struct str rest = {(const char *)in->at, cursor_left(in)};
    struct str text = cursor_str(in, str_take_until(&rest, '\0').len);
    cursor_u8(in);
    return text;
}

static uint32_t take_string_by_key(struct mojo_reader *reader)
{
    int64_t key = take_integer(&reader->in);
    uint32_t string = *meaning_of(&reader->strings, reader->pid, key);
    if (string != NO_ID)
        return string;
    reader->undefined_keys += key > UNKNOWN_SCOPE_KEY;
    return profile_intern(reader->austin.profile, key == EMPTY_KEY ? STR("") : STR("<unknown>"));
}

static void read_frame(struct mojo_reader *reader)
{
    int64_t key = take_integer(&reader->in);
    struct frame frame = {0};
    frame.file = take_string_by_key(reader);
    frame.function = take_string_by_key(reader);
    frame.line = take_small_integer(&reader->in);
    if (reader->version >= 2) {
        take_integer(&reader->in); // the last line
        frame.column = take_small_integer(&reader->in);
        take_integer(&reader->in); // the last column
    }
    *meaning_of(&reader->frames, reader->pid, key) =
        profile_add_frame_location(reader->austin.profile, frame);
}

static uint32_t take_frame_by_key(struct mojo_reader *reader)
{
    uint32_t location = *meaning_of(&reader->frames, reader->pid, take_integer(&reader->in));
    if (location != NO_ID)
        return location;
    reader->undefined_keys += !reader->in.failed;
    return austin_add_invalid_frame(reader->austin.profile);
}

static bool sample_is_whole(const struct mojo_reader *reader)
{
    enum austin_mode mode = reader->austin.mode;
    return (reader->has_time || mode == AUSTIN_MEMORY) &&
           (reader->has_memory || mode == AUSTIN_WALL || mode == AUSTIN_CPU);
}

// austinp defines a sample's native frames before the event that starts it and names its process.
static void find_owner_of_definitions(struct mojo_reader *reader, struct cursor ahead)
{
    if ((reader->is_open && !sample_is_whole(reader)) ||
        cursor_offset(&ahead) < reader->owner_known_until)
        return;
    for (bool is_definition = true; is_definition;) {
        uint8_t event = cursor_u8(&ahead);
        is_definition = event == MOJO_STRING || event == MOJO_FRAME;
        if (event == MOJO_STACK) {
            reader->pid = take_integer(&ahead);
        } else if (event == MOJO_STRING) {
            take_integer(&ahead);
            take_text(&ahead);
        } else if (event == MOJO_FRAME) {
            for (unsigned fields = reader->version >= 2 ? 7 : 4; fields; fields--)
                take_integer(&ahead);
        }
    }
    reader->owner_known_until = ahead.failed ? SIZE_MAX : cursor_offset(&ahead);
}

// MOJO doesn't mark native frames, so Austin's own reader goes by the file's name too.
static bool is_python(const struct profile *profile, uint32_t location)
{
    const struct frame *frame =
        profile_frames(profile, profile->code.locations.items[location].frames).items;
    struct str file = profile_string(profile, frame->file);
    return frame->column || str_ends_with(file, ".py") ||
           (str_starts_with(file, "<") && str_ends_with(file, ">"));
}

// A repeat stands for the thread's last stack up to its innermost Python frame. Any frames that
// come with it are the native ones that are now on top.
static uint32_t repeated_stack(struct mojo_reader *reader, uint32_t last)
{
    const struct profile *profile = reader->austin.profile;
    if (last == NO_ID) {
        reader->undefined_keys++;
        return EMPTY_STACK;
    }
    reader->has_native_frames |= reader->locations.len > 0;
    const struct stack_node *nodes = profile->stacks.nodes.items;
    while (reader->has_native_frames && last != EMPTY_STACK &&
           !is_python(profile, nodes[last].item))
        last = nodes[last].parent;
    return last;
}

static uint32_t stack_of_sample(struct mojo_reader *reader)
{
    struct profile *profile = reader->austin.profile;
    uint32_t *last = &reader->austin.threads.items[reader->sample.thread].last_stack;
    uint32_t base = reader->is_repeat ? repeated_stack(reader, *last) : EMPTY_STACK;
    *last = stacks_extend(&profile->stacks, base, reader->locations.items, reader->locations.len);
    return reader->is_collecting
               ? stacks_push(&profile->stacks, *last, austin_add_gc_frame(profile))
               : *last;
}

static void close_sample(struct mojo_reader *reader)
{
    if (!reader->is_open)
        return;
    reader->is_open = false;
    reader->sample.stack = stack_of_sample(reader);
    reader->bad_samples +=
        !sample_is_whole(reader) || !austin_add_sample(&reader->austin, &reader->sample);
}

static void open_sample(struct mojo_reader *reader)
{
    close_sample(reader);
    reader->pid = take_integer(&reader->in);
    int64_t interpreter = reader->version >= 3 ? take_integer(&reader->in) : 0;
    struct str thread = take_text(&reader->in);
    if (reader->in.failed)
        return;
    reader->sample = (struct austin_sample){
        .thread = austin_add_thread(&reader->austin, reader->pid, interpreter, thread, true)};
    reader->is_open = true;
    reader->has_time = reader->has_memory = reader->is_repeat = reader->is_collecting = false;
    reader->is_in_task = false;
    reader->locations.len = 0;
}

static void read_frame_reference(struct mojo_reader *reader)
{
    if (reader->is_in_task)
        take_integer(&reader->in);
    else
        VEC_PUSH(&reader->locations, take_frame_by_key(reader));
}

static void read_time(struct mojo_reader *reader)
{
    int64_t time_us = take_integer(&reader->in);
    if (!reader->is_in_task) {
        reader->sample.time_us = time_us;
        reader->has_time = !reader->in.failed;
    }
    reader->is_in_task = false;
}

static struct error *read_event(struct mojo_reader *reader)
{
    struct cursor *in = &reader->in;
    struct profile *profile = reader->austin.profile;
    struct cursor start = *in;
    uint8_t event = cursor_u8(in);
    if (event == MOJO_STRING || event == MOJO_FRAME)
        find_owner_of_definitions(reader, start);
    switch (event) {
    case MOJO_METADATA: {
        struct str key = take_text(in), value = take_text(in);
        return in->failed ? NULL : austin_add_metadata(&reader->austin, key, value);
    }
    case MOJO_STACK:
        open_sample(reader);
        break;
    case MOJO_FRAME:
        read_frame(reader);
        break;
    case MOJO_FRAME_INVALID:
        VEC_PUSH(&reader->locations, austin_add_invalid_frame(profile));
        break;
    case MOJO_FRAME_REF:
        read_frame_reference(reader);
        break;
    case MOJO_FRAME_KERNEL: {
        struct frame frame = {.function = profile_intern(profile, take_text(in)),
                              .flags = FRAME_KERNEL};
        VEC_PUSH(&reader->locations, profile_add_frame_location(profile, frame));
        break;
    }
    case MOJO_GC:
        reader->is_collecting = true;
        break;
    case MOJO_IDLE:
        reader->sample.is_idle = true;
        break;
    case MOJO_METRIC_TIME:
        read_time(reader);
        break;
    case MOJO_METRIC_MEMORY:
        reader->sample.memory_bytes = take_integer(in);
        reader->has_memory = !in->failed;
        break;
    case MOJO_STRING: {
        int64_t key = take_integer(in);
        *meaning_of(&reader->strings, reader->pid, key) = profile_intern(profile, take_text(in));
        break;
    }
    case MOJO_STRING_REF:
        take_integer(in);
        break;
    case MOJO_STACK_REPEAT:
        reader->is_repeat = true;
        break;
    case MOJO_TASK_STACK:
    case MOJO_TASK_WAITER:
        take_integer(in); // the task
        take_integer(in); // its name, or the task that waits for it
        reader->is_in_task = event == MOJO_TASK_STACK;
        reader->task_stacks += reader->is_in_task;
        break;
    default:
        return error_new("MOJO event %u is not one that scorch knows%s", event,
                         reader->version >= 4 ? "; mojo2austin turns the file into text" : "");
    }
    return NULL;
}

static struct error *read_header(struct mojo_reader *reader)
{
    if (!str_is(cursor_str(&reader->in, strlen(MOJO_MAGIC)), MOJO_MAGIC))
        return error_new("byte 0: this is not how a MOJO file starts");
    reader->version = take_integer(&reader->in);
    TRY(cursor_check(&reader->in, "the header"));
    if (reader->version < 1 || reader->version > NEWEST_VERSION)
        return error_new("byte 3: this is version %jd of MOJO, and only 1 to %d can be read; "
                         "mojo2austin turns it into text",
                         (intmax_t)reader->version, NEWEST_VERSION);
    return NULL;
}

static void finish(struct mojo_reader *reader, struct warnings *warnings)
{
    bool ends_mid_sample = reader->is_open && !sample_is_whole(reader);
    if (!ends_mid_sample)
        close_sample(reader);
    if (ends_mid_sample || reader->in.failed) {
        reader->austin.profile->is_complete = false;
        warnings_add(warnings, WARNING_LOSS,
                     "byte %zu: the file is cut short or damaged; read the samples before this",
                     cursor_offset(&reader->in));
    }
    if (reader->bad_samples)
        warnings_add(warnings, WARNING_LOSS, "skipped %ju sample%s with a missing or absurd value",
                     (uintmax_t)reader->bad_samples, number_plural(reader->bad_samples));
    if (reader->undefined_keys)
        warnings_add(warnings, WARNING_LOSS,
                     "%ju reference%s to frames or names that the file doesn't define",
                     (uintmax_t)reader->undefined_keys, number_plural(reader->undefined_keys));
    if (reader->task_stacks)
        warnings_add(warnings, WARNING_LOSS,
                     "skipped %ju stack%s of asyncio tasks, and read those of the threads",
                     (uintmax_t)reader->task_stacks, number_plural(reader->task_stacks));
    austin_finish(&reader->austin, warnings);
}

static struct error *mojo_read(struct input *input, const struct read_options *options,
                               struct profile *profile, struct context *context)
{
    struct str bytes;
    TRY(input_read_all(input, &bytes));
    CLEANUP(mojo_reader_deinit) struct mojo_reader reader = {.in = cursor_of(bytes)};
    austin_reader_init(&reader.austin, profile);
    TRY(read_header(&reader));
    while (cursor_left(&reader.in)) {
        size_t offset = cursor_offset(&reader.in);
        TRY(error_at_place("byte", offset, read_event(&reader)));
    }
    finish(&reader, &context->warnings);
    return NULL;
}

// The version is a small number, where text would go on with a letter.
static enum match mojo_sniff(struct str head)
{
    size_t size = strlen(MOJO_MAGIC);
    bool has_version = head.len > size && head.ptr[size] > 0 && head.ptr[size] < ' ';
    return str_starts_with(head, MOJO_MAGIC) && has_version ? MATCH_CERTAIN : MATCH_NONE;
}

const struct format format_austin_mojo = {
    .name = "austin-mojo",
    .summary = "Austin's binary MOJO",
    .sniff = mojo_sniff,
    .read = mojo_read,
    .if_empty = AUSTIN_IF_EMPTY,
};
