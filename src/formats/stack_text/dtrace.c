// Reads the aggregations that DTrace prints when they are keyed by stack() or ustack().
//
// An entry is a list of indented frames such as "libc.so.1`read+0xa", followed by its value. Any
// other keys are printed before the frames, or on the value's line.

#include "base/number.h"
#include "formats/stack_text/reader.h"

enum { FRAME_INDENT = 8 }; // frames get 14 columns, and keys that are text 2

struct dtrace_reader {
    struct stack_reader stacks;
    struct buffer keys;
    bool has_number; // a number came with no frames before it: a key, if frames follow at once
    int64_t number;
    bool is_in_histogram;
    bool follows_heading; // the line before was not indented, and was passed over
    bool is_double_spaced, awaits_added_line;
};

static void dtrace_reader_deinit(struct dtrace_reader *reader)
{
    stack_reader_deinit(&reader->stacks);
    buffer_deinit(&reader->keys);
}

static bool ends_in_number(struct str text, struct str *before, int64_t *number)
{
    bool is_number = number_parse_int(str_take_last_word(&text), number);
    *before = str_trim_end(text);
    return is_number;
}

static bool ends_in_separated_number(struct str text)
{
    return text_is_separated_number(str_take_last_word(&text)) &&
           (!text.len || str_ends_with(text, "  "));
}

static bool is_surely_frame(struct str text)
{
    uint64_t address;
    return (str_find_char(text, '`') && !is_fence(text)) || text_parse_address(text, &address);
}

// What dtrace says itself, and the line for a probe that fired: "0  64091  :tick-60s".
static bool is_chatter(struct str text)
{
    if (str_starts_with(text, "dtrace:") || str_starts_with(text, "^C") || is_fence(text) ||
        str_ends_with(text, "FUNCTION:NAME"))
        return true;
    int64_t cpu, probe;
    return number_parse_count(str_take_word(&text), &cpu) &&
           number_parse_count(str_take_word(&text), &probe) &&
           str_find_char(str_take_word(&text), ':');
}

static void add_frame(struct dtrace_reader *reader, struct str text)
{
    struct text_frame frame = {0};
    if (str_find_char(text, '`'))
        frame.module = str_take_until(&text, '`');
    frame_set_symbol(&frame, text);
    if (str_is(frame.module, "unix") || str_is(frame.module, "genunix") ||
        str_is(frame.module, "vmlinux") || str_is(frame.module, "mach_kernel") ||
        str_is(frame.module, "kernel") || str_starts_with(frame.module, "kernel."))
        frame.flags |= FRAME_KERNEL;
    stack_reader_add_frame(&reader->stacks, &frame);
}

static void add_key(struct dtrace_reader *reader, struct str key)
{
    for (struct str word; (word = str_take_word(&key)).len;)
        buffer_printf(&reader->keys, "%s%.*s", reader->keys.len ? " " : "", STR_ARGS(word));
}

// As in stackcollapse.pl the keys are a frame, since nothing says what they mean.
static void end_entry(struct dtrace_reader *reader, int64_t value)
{
    if (reader->keys.len)
        stack_reader_add_frame(&reader->stacks, &(struct text_frame){buffer_str(&reader->keys)});
    stack_reader_add_sample(&reader->stacks, NO_LABELS, NO_TIME, 0, value);
    reader->keys.len = 0;
}

static void settle_number(struct dtrace_reader *reader, bool is_key)
{
    if (reader->has_number && is_key)
        buffer_printf(&reader->keys, "%s%jd", reader->keys.len ? " " : "",
                      (intmax_t)reader->number);
    else if (reader->has_number)
        end_entry(reader, reader->number);
    reader->has_number = false;
}

static void drop_entry(struct dtrace_reader *reader, struct str line, const char *cause)
{
    // Before the first stack, anything may be a heading.
    if (reader->stacks.stack_count || reader->stacks.locations.len)
        text_skip_line(&reader->stacks.lines, line, cause);
    reader->stacks.locations.len = reader->keys.len = 0;
}

static void read_frame(struct dtrace_reader *reader, struct str line, bool follows_heading)
{
    struct str text = str_trim_start(line), rest = text;
    struct str module = str_take_until(&rest, '`');
    if (rest.len && (str_find(module, "   ") || str_find_char(module, '\t')))
        text_refuse_line(&reader->stacks.lines, line, CAUSE_PREFIX);
    else if (follows_heading && text.len == line.len)
        text_refuse_line(&reader->stacks.lines, line,
                         "the text has lost its indentation, so the line before this one could be "
                         "a key or a heading; save DTrace's output as a file");
    add_frame(reader, text);
}

static void read_heading(struct dtrace_reader *reader, struct str line)
{
    reader->follows_heading = true;
    if (reader->stacks.locations.len)
        text_refuse_unless_cut(&reader->stacks.lines, line,
                               "not a frame or a value of DTrace's" CAUSE_BROKEN_LINE);
    else if (reader->stacks.stack_count)
        text_skip_line(&reader->stacks.lines, line, "not a frame or a value of DTrace's");
}

static void read_line(struct dtrace_reader *reader, struct str line)
{
    struct str text = str_trim_start(line), before;
    size_t indent = line.len - text.len;
    bool has_frames = reader->stacks.locations.len > 0, follows_heading = reader->follows_heading;
    int64_t number;
    bool has_value = ends_in_number(text, &before, &number);
    // Frames of JavaScript can end in a line number, but have no padding before it.
    has_value &= !before.len || str_starts_with(str_between(str_end(before), str_end(text)), "  ");
    bool is_frame =
        !has_value && !is_chatter(text) &&
        (is_surely_frame(text) || (text.len && (indent >= FRAME_INDENT || line.ptr[0] == '\t')));
    settle_number(reader, is_frame);
    reader->follows_heading = false;
    reader->is_in_histogram &= text.len > 0;
    if (!text.len || reader->is_in_histogram || is_chatter(text))
        return;
    if (str_find(text, "-- Distribution --")) {
        drop_entry(reader, line, "a histogram is no single value; use count() or sum()");
        reader->is_in_histogram = true;
    } else if ((has_frames || is_frame) && ends_in_separated_number(text)) {
        text_refuse_line(&reader->stacks.lines, line, CAUSE_SEPARATOR);
    } else if (is_frame) {
        read_frame(reader, line, follows_heading);
    } else if (has_value && has_frames) {
        add_key(reader, before);
        end_entry(reader, number);
    } else if (has_value && !before.len) {
        reader->has_number = true;
        reader->number = number;
    } else if (indent) {
        add_key(reader, text);
    } else {
        read_heading(reader, line);
    }
}

static struct error *parse_line(void *arg, struct str line)
{
    struct dtrace_reader *reader = arg;
    bool was_added = reader->awaits_added_line && !line.len;
    reader->awaits_added_line = reader->is_double_spaced && !was_added;
    if (!was_added)
        read_line(reader, line);
    return NULL;
}

// A blank line tells a value from a key, so those that pasting has added must not count. DTrace
// itself prints a stack's frames and its value without any between them.
static bool is_double_spaced(struct str head)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    bool has_frame = false, follows_text = false;
    for (head = text_plain(head, &scratch); head.len;) {
        struct str text = str_trim_start(text_take_line(&head));
        if (has_frame && follows_text && text.len)
            return false;
        has_frame |= is_surely_frame(text);
        follows_text = text.len > 0;
    }
    return has_frame;
}

static struct error *dtrace_read(struct input *input, const struct read_options *options,
                                 struct profile *profile, struct context *context)
{
    CLEANUP(dtrace_reader_deinit) struct dtrace_reader reader = {.stacks = {profile}};
    profile_add_metric(profile, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
    struct str head;
    TRY(input_head(input, &head));
    reader.is_double_spaced = is_double_spaced(head);
    TRY(text_parse_lines(input, &reader.stacks.lines, parse_line, &reader));
    settle_number(&reader, false);
    return stack_reader_finish(&reader.stacks, input, reader.stacks.locations.len > 0,
                               &context->warnings);
}

// Folded text has such frames too, but with a value on the same line.
static enum match dtrace_sniff(struct str head)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    head = text_plain(head, &scratch);
    bool has_frame = false, has_heading = false;
    while (head.len) {
        struct str text = str_trim_start(text_take_line(&head)), before;
        int64_t value;
        bool has_value = ends_in_number(text, &before, &value) || ends_in_separated_number(text);
        if (has_frame && has_value && (!before.len || str_find(text, "     ")))
            return MATCH_CERTAIN;
        if (has_value && str_find_char(text, ';'))
            return MATCH_NONE;
        has_frame |= !has_value && is_surely_frame(text) && !str_starts_with(text, "#") &&
                     !str_find_char(str_take_until(&(struct str){text.ptr, text.len}, '`'), ' ');
        has_heading |= str_ends_with(text, "FUNCTION:NAME");
    }
    return has_heading ? MATCH_PLAUSIBLE : MATCH_NONE;
}

const struct format format_dtrace = {
    .name = "dtrace",
    .summary = "DTrace's aggregations by stack",
    .sniff = dtrace_sniff,
    .read = dtrace_read,
    .lists_stacks = true,
    .if_empty = "aggregate by stack, as in: profile-97 { @[ustack()] = count(); }",
};
