// Reads the files of heaptrack, KDE's heap profiler. They are text, usually compressed, and
// heaptrack's own reader (accumulatedtracedata.cpp) is the only specification.
//
// Each line is a letter followed by hexadecimal numbers. Strings (s), instructions (i) and traces
// (t) are numbered from 1 in the order of their lines, and kinds of allocation (a), each a size and
// a trace, from 0. The lines "+" and "-" make and free an allocation of one kind, and "c" gives the
// time. The reader replays these to find what was leaked, temporary, or live at the peak.

#include "base/number.h"
#include "formats/common/lines.h"
#include "formats/format.h"

enum { NEWEST_VERSION = 3, FIRST_WITH_STRING_SIZES = 3 };

enum heap_metric { ALLOCATIONS, ALLOCATED, TEMPORARY, LEAKED, PEAK, HEAP_METRIC_COUNT };

struct trace {
    uint32_t stack;
    bool is_busy;
    int64_t recent[TEMPORARY + 1]; // since the last time stamp
    int64_t live;
    // `at_peak` is what was live at peak number `peak_seen`. It is brought up to date only before
    // `live` changes, so that a new peak costs nothing.
    int64_t at_peak;
    uint64_t peak_seen;
};

struct allocation_kind {
    int64_t size;
    uint32_t trace;
    uint64_t live_count;
};

struct heap_reader {
    struct profile *profile;
    struct text_lines lines;
    uint64_t version;
    struct buffer command;
    bool is_in_command;
    id_list strings;
    id_list instructions; // their locations; NO_ID for those that stacks leave out
    VEC(struct trace) traces;
    VEC(struct allocation_kind) kinds;
    id_list busy_traces;
    VEC(struct frame) frames;

    int64_t now_ns, peak_ns;
    int64_t live, peak;
    uint64_t peak_count;
    uint64_t last_kind;
    uint64_t page_size, max_pages;
    bool has_ended; // with the comments that heaptrack writes last
};

static void heap_reader_deinit(struct heap_reader *reader)
{
    text_lines_deinit(&reader->lines);
    buffer_deinit(&reader->command);
    VEC_FREE(&reader->strings);
    VEC_FREE(&reader->instructions);
    VEC_FREE(&reader->traces);
    VEC_FREE(&reader->kinds);
    VEC_FREE(&reader->busy_traces);
    VEC_FREE(&reader->frames);
}

static bool take_hex(struct str *rest, uint64_t *number)
{
    return number_parse_hex(str_take_until(rest, ' '), number);
}

static bool take_below(struct str *rest, uint64_t limit, uint64_t *number)
{
    return take_hex(rest, number) && *number < limit;
}

static bool take_string(const struct heap_reader *reader, struct str *rest, uint32_t *string)
{
    uint64_t number;
    if (!take_below(rest, reader->strings.len, &number))
        return false;
    *string = reader->strings.items[number];
    return true;
}

static bool read_string(struct heap_reader *reader, struct str rest)
{
    uint64_t size;
    bool is_valid = reader->version < FIRST_WITH_STRING_SIZES || take_hex(&rest, &size);
    VEC_PUSH(&reader->strings, profile_intern(reader->profile, rest));
    return is_valid;
}

// Stacks end in the code that wanted the memory. heaptrack never records malloc itself, but it does
// record operator new, and wrappers like the dynamic linker's that go by the allocator's own names.
static bool is_allocator(const struct profile *profile, const struct frame *frame)
{
    struct str name = profile_string(profile, frame->function);
    if (frame->flags & FRAME_INLINED)
        return str_is(name, "malloc") || str_is(name, "calloc") || str_is(name, "realloc");
    return str_is(name, "operator new(unsigned long)") ||
           str_is(name, "operator new[](unsigned long)") ||
           str_is(name, "operator new(unsigned int)") ||
           str_is(name, "operator new[](unsigned int)");
}

// "FUNCTION [FILE LINE]", from the innermost inlined function outwards.
static bool take_frames(struct heap_reader *reader, struct str rest)
{
    reader->frames.len = 0;
    do {
        struct frame frame = {.flags = FRAME_SYMBOL};
        uint64_t line = 0;
        if ((rest.len && !take_string(reader, &rest, &frame.function)) ||
            (rest.len && !take_string(reader, &rest, &frame.file)) ||
            (rest.len && !take_hex(&rest, &line)))
            return false;
        frame.line = line <= UINT32_MAX ? (uint32_t)line : 0;
        frame.flags |= rest.len ? FRAME_INLINED : 0;
        VEC_PUSH(&reader->frames, frame);
    } while (rest.len);
    return true;
}

static bool read_instruction(struct heap_reader *reader, struct str rest)
{
    struct profile *profile = reader->profile;
    VEC_PUSH(&reader->instructions, NO_ID);
    uint64_t address;
    uint32_t path;
    if (!take_hex(&rest, &address) || !take_string(reader, &rest, &path) ||
        !take_frames(reader, rest))
        return false;
    struct frame *frames = reader->frames.items;
    size_t count = reader->frames.len;
    if (is_allocator(profile, frames)) {
        frames++;
        if (!--count)
            return true;
    }
    for (size_t i = 0; i < count / 2; i++) {
        struct frame inner = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = inner;
    }
    struct location location = {path ? profile_add_module(profile, (struct module){path}) : 0,
                                profile_add_frames(profile, frames, count),
                                profile->needs.addresses ? address : NO_ADDRESS};
    VEC_LAST(&reader->instructions) = profile_add_location(profile, location);
    return true;
}

static bool read_trace(struct heap_reader *reader, struct str rest)
{
    uint64_t instruction, parent;
    bool is_valid = take_below(&rest, reader->instructions.len, &instruction) &&
                    take_below(&rest, reader->traces.len, &parent);
    uint32_t stack = is_valid ? reader->traces.items[parent].stack : EMPTY_STACK;
    if (is_valid && reader->instructions.items[instruction] != NO_ID)
        stack =
            stacks_push(&reader->profile->stacks, stack, reader->instructions.items[instruction]);
    VEC_PUSH(&reader->traces, {stack});
    return is_valid;
}

static bool read_kind(struct heap_reader *reader, struct str rest)
{
    uint64_t size, trace;
    bool is_valid =
        take_below(&rest, INT64_MAX, &size) && take_below(&rest, reader->traces.len, &trace);
    VEC_PUSH(&reader->kinds, {is_valid ? (int64_t)size : 0, is_valid ? (uint32_t)trace : 0});
    return is_valid;
}

static void settle_peak(const struct heap_reader *reader, struct trace *trace)
{
    if (trace->peak_seen != reader->peak_count)
        trace->at_peak = trace->live;
    trace->peak_seen = reader->peak_count;
}

static struct trace *change_live(struct heap_reader *reader, uint32_t id, int64_t change)
{
    struct trace *trace = &reader->traces.items[id];
    if (!trace->is_busy)
        VEC_PUSH(&reader->busy_traces, id);
    trace->is_busy = true;
    settle_peak(reader, trace);
    trace->live += change;
    reader->live += change;
    if (reader->live > reader->peak) {
        reader->peak = reader->live;
        reader->peak_ns = reader->now_ns;
        reader->peak_count++;
    }
    return trace;
}

static bool read_allocation(struct heap_reader *reader, struct str rest)
{
    uint64_t id;
    if (!take_below(&rest, reader->kinds.len, &id))
        return false;
    struct allocation_kind *kind = &reader->kinds.items[id];
    int64_t *allocated = &reader->traces.items[kind->trace].recent[ALLOCATED];
    if (kind->size > INT64_MAX - MAX(reader->live, *allocated))
        return false;
    *allocated += kind->size;
    change_live(reader, kind->trace, kind->size)->recent[ALLOCATIONS]++;
    kind->live_count++;
    reader->last_kind = id;
    return true;
}

static bool read_release(struct heap_reader *reader, struct str rest)
{
    uint64_t id;
    if (!take_below(&rest, reader->kinds.len, &id) || !reader->kinds.items[id].live_count)
        return false;
    struct allocation_kind *kind = &reader->kinds.items[id];
    kind->live_count--;
    // So that the counts are heaptrack's own, this too takes kind 0 for "none" after a release.
    change_live(reader, kind->trace, -kind->size)->recent[TEMPORARY] += id == reader->last_kind;
    reader->last_kind = 0;
    return true;
}

// One event for each trace and tick of heaptrack's clock, which is all the detail that it has.
static void end_tick(struct heap_reader *reader)
{
    VEC_EACH (id, &reader->busy_traces) {
        struct trace *trace = &reader->traces.items[*id];
        trace->is_busy = false;
        if (!trace->recent[ALLOCATIONS] && !trace->recent[TEMPORARY])
            continue;
        uint32_t row = profile_add_sample(reader->profile, trace->stack, NO_LABELS, reader->now_ns);
        for (uint32_t metric = 0; metric < COUNT_OF(trace->recent); metric++)
            profile_add_integer(reader->profile, row, metric, trace->recent[metric]);
        memset(trace->recent, 0, sizeof trace->recent);
    }
    reader->busy_traces.len = 0;
}

static bool read_time(struct heap_reader *reader, struct str rest)
{
    uint64_t time_ms;
    if (!take_below(&rest, INT64_MAX / MILLISECOND_NS, &time_ms))
        return false;
    end_tick(reader);
    reader->now_ns = MAX(reader->now_ns, (int64_t)time_ms * MILLISECOND_NS);
    return true;
}

static bool read_resident_pages(struct heap_reader *reader, struct str rest)
{
    uint64_t pages;
    if (!take_below(&rest, UINT32_MAX, &pages))
        return false;
    reader->max_pages = MAX(reader->max_pages, pages);
    return true;
}

static struct error *read_version(struct heap_reader *reader, struct str rest)
{
    uint64_t release, version = 1; // which the first files don't state
    if (reader->version)
        return error_new("a second recording starts; give each as a file of its own");
    if (!take_hex(&rest, &release) || (rest.len && !take_hex(&rest, &version)))
        return error_new("heaptrack's version is damaged");
    if (!version || version > NEWEST_VERSION)
        return error_new(
            "heaptrack file version %ju is not one that scorch reads, which are 1 to %d",
            (uintmax_t)version, NEWEST_VERSION);
    reader->version = version;
    return NULL;
}

static bool read_record(struct heap_reader *reader, char letter, struct str rest)
{
    switch (letter) {
    case '+':
        return read_allocation(reader, rest);
    case '-':
        return read_release(reader, rest);
    case 'a':
        return read_kind(reader, rest);
    case 't':
        return read_trace(reader, rest);
    case 'i':
        return read_instruction(reader, rest);
    case 's':
        return read_string(reader, rest);
    case 'c':
        return read_time(reader, rest);
    case 'R':
        return read_resident_pages(reader, rest);
    case 'I':
        return take_below(&rest, INT32_MAX, &reader->page_size);
    case 'X':
        buffer_add(&reader->command, rest);
        reader->is_in_command = !reader->page_size;
        return true;
    case '#':
        reader->has_ended |= str_starts_with(rest, "strings:");
        return true;
    default:
        return letter == 'A' || letter == 'S'; // it was attached; a suppression
    }
}

// heaptrack writes a command's newlines as they are, and then the page size and the number of
// pages. A file without those goes on with a string, which starts with its length.
static bool ends_command(const struct heap_reader *reader, struct str line)
{
    struct str letter = str_take_until(&line, ' ');
    uint64_t number, pages;
    if (str_is(letter, "I"))
        return take_hex(&line, &number) && take_hex(&line, &pages) && !line.len;
    return str_is(letter, "s") && (reader->version < FIRST_WITH_STRING_SIZES ||
                                   (take_hex(&line, &number) && number == line.len));
}

static struct error *parse_line(void *arg, struct str line)
{
    struct heap_reader *reader = arg;
    line = str_trim_start(line);
    if (!line.len)
        return NULL;
    reader->is_in_command = reader->is_in_command && !ends_command(reader, line);
    if (reader->is_in_command) {
        buffer_printf(&reader->command, " %.*s", STR_ARGS(line));
        return NULL;
    }
    char letter = line.ptr[0];
    bool is_record = line.len == 1 || line.ptr[1] == ' ';
    struct str rest = str_skip(line, MIN(line.len, (size_t)2));
    if (is_record && letter == 'v')
        return read_version(reader, rest);
    if (!reader->version) {
        text_skip_line(&reader->lines, line, "heaptrack's version line should come first");
        return NULL;
    }
    if (is_record && (letter == 'x' || letter == 'm'))
        return error_new("this is a raw recording of heaptrack's, without names; "
                         "'heaptrack --interpret FILE' adds them");
    if (reader->lines.ends_mid_line && !reader->has_ended && letter != '#')
        return NULL; // a number that was cut is still a number
    if (is_record && read_record(reader, letter, rest))
        return NULL;
    // Records refer to each other by their order, so none can be left out.
    if (reader->has_ended)
        text_skip_line(&reader->lines, line, "not a record of heaptrack's");
    else
        text_refuse_line(&reader->lines, line, "not a sound record of heaptrack's");
    return NULL;
}

static void add_held(struct profile *profile, uint32_t stack, int64_t time_ns,
                     enum heap_metric metric, int64_t bytes)
{
    if (bytes)
        profile_add_integer(profile, profile_add_sample(profile, stack, NO_LABELS, time_ns), metric,
                            bytes);
}

static void finish(struct heap_reader *reader)
{
    struct profile *profile = reader->profile;
    end_tick(reader);
    VEC_EACH (trace, &reader->traces) {
        settle_peak(reader, trace);
        add_held(profile, trace->stack, reader->peak_ns, PEAK, trace->at_peak);
        if (reader->has_ended)
            add_held(profile, trace->stack, reader->now_ns, LEAKED, trace->live);
    }
    if (reader->command.len)
        profile_set_text_metadata(profile, STR(META_COMMAND), buffer_str(&reader->command));
    if (reader->now_ns)
        profile_set_number_metadata(profile, STR(META_DURATION), reader->now_ns,
                                    STR(UNIT_NANOSECONDS));
    if (reader->max_pages && reader->page_size)
        profile_set_number_metadata(profile, STR(META_PEAK_MEMORY),
                                    (int64_t)(reader->max_pages * reader->page_size),
                                    STR(UNIT_BYTES));
}

static struct error *heaptrack_read(struct input *input, const struct read_options *options,
                                    struct profile *profile, struct context *context)
{
    static const char *const names[] = {"allocations", "allocated", "temporary", "leaked", "peak"};
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++)
        profile_add_metric(profile, str_of(names[metric]),
                           metric == ALLOCATIONS || metric == TEMPORARY ? STR(UNIT_COUNT)
                                                                        : STR(UNIT_BYTES));
    profile->samples.start_ns = 0;

    CLEANUP(heap_reader_deinit) struct heap_reader reader = {.profile = profile};
    VEC_PUSH(&reader.strings, 0);
    VEC_PUSH(&reader.instructions, NO_ID);
    VEC_PUSH(&reader.traces, {EMPTY_STACK});
    TRY(text_parse_lines(input, &reader.lines, parse_line, &reader));
    finish(&reader);
    if (!reader.has_ended) {
        profile->is_complete = false;
        warnings_add(&context->warnings, WARNING_LOSS,
                     "the file is cut short before the program's end, so it shows no leaks");
    }
    return text_lines_finish(&reader.lines, profile, reader.peak_count > 0, &context->warnings);
}

static bool is_version_line(struct str line)
{
    uint64_t release;
    return str_is(str_take_until(&line, ' '), "v") && take_hex(&line, &release) &&
           release > UINT8_MAX;
}

// "v 10400 3" alone could be folded text.
static enum match heaptrack_sniff(struct str head)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    head = text_plain(head, &scratch);
    for (bool follows_version = false; head.len;) {
        struct str line = str_trim_start(text_take_line(&head));
        if (!line.len)
            continue;
        if (follows_version && str_find_char(STR("AIXx"), line.ptr[0]) &&
            (line.len == 1 || line.ptr[1] == ' '))
            return MATCH_CERTAIN;
        follows_version = is_version_line(line);
    }
    return MATCH_NONE;
}

const struct format format_heaptrack = {
    .name = "heaptrack",
    .summary = "heaptrack's record of every allocation",
    .sniff = heaptrack_sniff,
    .read = heaptrack_read,
    .if_empty = "heaptrack sees only programs that call a shared library's malloc",
};
