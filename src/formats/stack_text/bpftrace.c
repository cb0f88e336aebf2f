// Reads the maps that bpftrace prints when a script ends. Each map becomes a metric.
//
// An entry is "@name[key, key]: value". A key that is a stack, from kstack or ustack, takes a line
// for each frame, so one entry can span many lines.

#include "base/number.h"
#include "formats/stack_text/reader.h"

struct bpftrace_reader {
    struct stack_reader stacks;
    bool is_in_entry;
    bool has_stack; // among the entry's keys, though it may be empty
    struct buffer map, keys;
    size_t stack_start;  // where the frames of the key at hand begin
    bool ends_in_kernel; // the latest frame is one at which the kernel's stacks start
    bool has_kernel_stack;
    size_t opening_indent;
    bool indents_frames; // pasted text may not
};

static void bpftrace_reader_deinit(struct bpftrace_reader *reader)
{
    stack_reader_deinit(&reader->stacks);
    buffer_deinit(&reader->map);
    buffer_deinit(&reader->keys);
}

static bool parse_opening(struct str text, struct str *map, struct str *keys)
{
    size_t end = 1;
    while (end < text.len && char_is_word(text.ptr[end]))
        end++;
    if (!str_starts_with(text, "@") || end >= text.len || text.ptr[end] != '[')
        return false;
    *map = str_skip(str_first(text, end), 1);
    *keys = str_skip(text, end + 1);
    return true;
}

// bpftrace doesn't mark a stack as the kernel's, so that is judged from its outermost function.
static bool is_kernel_entry(const struct text_frame *frame)
{
    static const char *const entries[] = {
        "entry_SYS",         "entry_INT80", "asm_", "ret_from_fork",        "secondary_startup_64",
        "common_startup_64", "el0t_",       "el0_", "__secondary_switched", "__primary_switched",
    };
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (str_starts_with(frame->function, entries[i]))
            return true;
    return frame->address >> 48 == 0xffff;
}

// "f+12", with "@file:line" after it in newer versions; or in the perf style "7f3a f+12 (module)".
static struct text_frame parse_frame(struct str line)
{
    struct text_frame frame = {0};
    struct str text = str_trim_start(line), rest = text;
    struct str first = str_take_word(&rest);
    bool is_address = first.len >= 6 && number_parse_hex(first, &frame.address);
    if (is_address)
        text = str_trim_start(rest);
    const char *module = is_address && str_ends_with(text, ")") ? text_find_last(text, " (") : NULL;
    if (module) {
        frame.module = str_between(module + 2, str_end(text) - 1);
        text = str_between(text.ptr, module);
    }
    if (find_after(text, "[inlined] ", &text))
        frame.flags = FRAME_INLINED;
    const char *at = str_find_char(text, '@');
    if (at && frame_set_source(&frame, str_between(at + 1, str_end(text))))
        text = str_between(text.ptr, at);
    frame_set_symbol(&frame, text);
    return frame;
}

static uint32_t in_kernel(struct profile *profile, uint32_t id)
{
    struct location location = profile->code.locations.items[id];
    struct frame frame = profile_frames(profile, location.frames).items[0];
    frame.flags |= FRAME_KERNEL;
    location.frames = profile_add_frames(profile, &frame, 1);
    return profile_add_location(profile, location);
}

// The kernel's frames go on top of the program's, in whichever order the keys are.
static void end_stack(struct bpftrace_reader *reader)
{
    id_list *locations = &reader->stacks.locations;
    for (size_t i = reader->stack_start; reader->ends_in_kernel && i < locations->len; i++)
        locations->items[i] = in_kernel(reader->stacks.profile, locations->items[i]);
    if (reader->ends_in_kernel && !reader->has_kernel_stack)
        stack_reader_move_inwards(&reader->stacks, reader->stack_start);
    reader->has_kernel_stack |= reader->ends_in_kernel;
    reader->ends_in_kernel = false;
    reader->stack_start = locations->len;
}

static void add_keys(struct bpftrace_reader *reader, struct str keys)
{
    reader->has_stack |= !keys.len || str_ends_with(str_trim_end(keys), ",");
    while (keys.len) {
        struct str key = str_trim(str_take_until(&keys, ','));
        reader->has_stack |= !key.len;
        if (key.len)
            buffer_printf(&reader->keys, "%s%.*s", reader->keys.len ? ", " : "", STR_ARGS(key));
    }
}

static struct str metric_name(const struct bpftrace_reader *reader)
{
    return reader->map.len ? buffer_str(&reader->map) : STR(METRIC_SAMPLES);
}

static struct error *end_entry(struct bpftrace_reader *reader, struct str line, struct str value)
{
    struct stack_reader *stacks = &reader->stacks;
    struct profile *profile = stacks->profile;
    reader->is_in_entry = false;
    int64_t amount;
    if (!reader->has_stack) // a map of the script's own, such as the start times of calls
        return NULL;
    if (!number_parse_int(value, &amount)) {
        if (text_is_separated_number(value))
            text_refuse_line(&stacks->lines, line, CAUSE_SEPARATOR);
        else if (stacks->lines.ends_mid_line && !value.len)
            stacks->lines.is_cut = true;
        else if (text_find_metric(profile, metric_name(reader)) != NO_ID)
            text_refuse_line(&stacks->lines, line,
                             "the value is no number, unlike its map's others");
        else // a whole map of histograms or statistics
            text_skip_line(&stacks->lines, line,
                           "the value is no single number; use count() or sum()");
        return NULL;
    }
    uint32_t metric;
    TRY(text_add_metric(profile, metric_name(reader), &metric));
    uint32_t labels = stack_reader_labels(stacks, &(struct text_thread){buffer_str(&reader->keys)});
    stack_reader_add_sample(stacks, labels, NO_TIME, metric, amount);
    return NULL;
}

// The part of a line that is no frame: keys, and perhaps the end of the entry.
static struct error *read_keys(struct bpftrace_reader *reader, struct str line, struct str text)
{
    end_stack(reader);
    const char *end = text_find_last(text, "]:");
    add_keys(reader, end ? str_between(text.ptr, end) : text);
    return end ? end_entry(reader, line, str_trim(str_between(end + 2, str_end(text)))) : NULL;
}

static struct error *parse_line(void *arg, struct str line)
{
    struct bpftrace_reader *reader = arg;
    struct str text = str_trim_start(line), map, keys;
    size_t indent = line.len - text.len;
    if (str_starts_with(text, "^C"))
        text = str_skip(text, 2);
    if (parse_opening(text, &map, &keys)) {
        if (reader->is_in_entry)
            text_refuse_line(&reader->stacks.lines, line, "the entry before this one has no value");
        reader->is_in_entry = true;
        reader->opening_indent = indent;
        reader->has_stack = reader->ends_in_kernel = reader->has_kernel_stack = false;
        reader->stacks.locations.len = reader->keys.len = reader->map.len = 0;
        buffer_add(&reader->map, map);
        return read_keys(reader, line, keys);
    }
    bool has_keys = str_starts_with(text, ",") || str_starts_with(text, "]:");
    if (!reader->is_in_entry && has_keys && str_find(text, "]: ") && reader->stacks.stack_count)
        text_refuse_line(&reader->stacks.lines, line, "the end of an entry that has no start");
    if (!reader->is_in_entry || !text.len) // between maps, scripts print whatever they like
        return NULL;
    if (has_keys)
        return read_keys(reader, line, text);
    if (reader->indents_frames && indent <= reader->opening_indent)
        text_refuse_unless_cut(&reader->stacks.lines, line,
                               "neither a frame nor a key of bpftrace's" CAUSE_BROKEN_LINE);
    reader->indents_frames |= indent > reader->opening_indent;
    struct text_frame frame = parse_frame(line);
    reader->ends_in_kernel = is_kernel_entry(&frame);
    stack_reader_add_frame(&reader->stacks, &frame);
    return NULL;
}

static struct error *bpftrace_read(struct input *input, const struct read_options *options,
                                   struct profile *profile, struct context *context)
{
    CLEANUP(bpftrace_reader_deinit) struct bpftrace_reader reader = {.stacks = {profile}};
    profile->default_root = profile_intern(profile, STR(LABEL_COMM));
    TRY(text_parse_lines(input, &reader.stacks.lines, parse_line, &reader));
    return stack_reader_finish(&reader.stacks, input, reader.is_in_entry, &context->warnings);
}

static enum match bpftrace_sniff(struct str head)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    head = text_plain(head, &scratch);
    bool has_greeting = false, has_entry = false, has_joined_frames = false;
    while (head.len) {
        struct str text = str_trim_start(text_take_line(&head)), map, keys;
        bool opens = parse_opening(text, &map, &keys);
        if (opens && (!keys.len || str_ends_with(keys, ",")))
            return MATCH_CERTAIN;
        has_entry |= opens && str_find(keys, "]: ");
        has_greeting |= str_starts_with(text, "Attach") && str_find(text, " probe");
        has_joined_frames |= str_find_char(text, ';') != NULL;
    }
    return (has_greeting || has_entry) && !has_joined_frames ? MATCH_PLAUSIBLE : MATCH_NONE;
}

const struct format format_bpftrace = {
    .name = "bpftrace",
    .summary = "bpftrace's maps by stack",
    .sniff = bpftrace_sniff,
    .read = bpftrace_read,
    .lists_stacks = true,
    .if_empty = "key a map by stack, as in: profile:hz:99 { @[ustack] = count(); }",
};
