// Reads Java's thread dumps, from jstack, jcmd or SIGQUIT. Each thread that has frames is one
// sample, whether it runs or waits.
//
// A thread starts with a line that has its name in quotes. Its state and its frames follow, mixed
// with lines about the locks that it holds. A file may hold many dumps, each after its time.

#include <time.h>

#include "base/number.h"
#include "formats/stack_text/reader.h"

struct jstack_reader {
    struct stack_reader stacks;
    bool is_in_thread;
    size_t heading_indent;
    bool has_bare_frames; // without "at", as in Thread.dump_to_file
    bool follows_blank;
    bool is_interrupted; // a thread's lines gave way to others, with no blank line since
    struct buffer name, state;
    int64_t tid;
    size_t carrier_frames; // those that were printed before a virtual thread's own
    int64_t latest_ns;     // of the line before, if that was a time; else NO_TIME
    int64_t dump_ns;
};

static void jstack_reader_deinit(struct jstack_reader *reader)
{
    stack_reader_deinit(&reader->stacks);
    buffer_deinit(&reader->name);
    buffer_deinit(&reader->state);
}

// "2024-05-01 12:30:00", in a zone that isn't given, or "2024-05-01T12:30:00.25Z".
static int64_t parse_time(struct str text)
{
    enum { LENGTH = 19, LAST_YEAR = 2200 };
    static const char separators[] = "-- ::";
    if (text.len < LENGTH || (text.len > LENGTH && !str_ends_with(text, "Z")))
        return NO_TIME;
    int64_t parts[6], fraction_ns = 0;
    for (size_t i = 0, at = 0; i < COUNT_OF(parts); i++) {
        size_t digits = i ? 2 : 4;
        if (!number_parse_count((struct str){text.ptr + at, digits}, &parts[i]))
            return NO_TIME;
        at += digits + 1;
        if (separators[i] && separators[i] != ' ' && text.ptr[at - 1] != separators[i])
            return NO_TIME;
    }
    if (text.len > LENGTH &&
        number_parse_seconds(str_drop_last(str_skip(text, LENGTH - 2), 1), &fraction_ns))
        fraction_ns %= SECOND_NS;
    struct tm time = {(int)parts[5], (int)parts[4],     (int)parts[3],
                      (int)parts[2], (int)parts[1] - 1, (int)parts[0] - 1900};
    return parts[0] < 1970 || parts[0] > LAST_YEAR ? NO_TIME
                                                   : timegm(&time) * SECOND_NS + fraction_ns;
}

// `"main" #1 prio=5 ... nid=0x5399 runnable`, or from Thread.dump_to_file `#1 "main" RUNNABLE`.
static bool parse_heading(struct str text, struct str *name, struct str *details)
{
    struct str rest = text;
    int64_t id;
    if (str_starts_with(text, "#") && number_parse_count(str_skip(str_take_word(&rest), 1), &id))
        text = str_trim_start(rest);
    if (!str_starts_with(text, "\""))
        return false;
    text = str_skip(text, 1);
    const char *end = str_find(text, "\" #") ?: str_find(text, "\" ");
    if (!end && str_ends_with(text, "\""))
        end = str_end(text) - 1;
    if (!end) // also the report of a deadlock, which repeats stacks under `"name":`
        return false;
    *name = str_between(text.ptr, end);
    *details = str_between(end + 1, str_end(text));
    return true;
}

// "at java.lang.Thread.run(java.base@17/Thread.java:840)", or with "loader/java.base/" first.
static bool parse_frame(struct str text, struct text_frame *frame)
{
    if (str_starts_with(text, "at "))
        text = str_trim_start(str_skip(text, strlen("at ")));
    else if (str_find_char(str_take_until(&(struct str){text.ptr, text.len}, '('), ' '))
        return false;
    const char *open = str_find_last_char(text, '(');
    if (!open || open == text.ptr || !str_find_char(str_between(open, str_end(text)), ')'))
        return false;
    struct str method = str_between(text.ptr, open), source = str_between(open + 1, str_end(text));
    source = str_take_until(&source, ')');
    *frame = (struct text_frame){0};
    // A hidden class has a slash of its own, before a number.
    for (const char *slash; (slash = str_find_char(method, '/')) && slash + 1 < str_end(method) &&
                            !char_is_digit(slash[1]);)
        frame->module = str_take_until(&method, '/');
    while (str_find_char(source, '/'))
        frame->module = str_take_until(&source, '/');
    if (frame->module.len)
        frame->module = str_take_until(&frame->module, '@');
    frame->function = method;
    if (!frame_set_source(frame, source) && str_find_char(source, '.'))
        frame->file = source;
    return true;
}

static void set_state(struct jstack_reader *reader, struct str word)
{
    static const char *const states[] = {"RUNNABLE",      "BLOCKED", "WAITING",
                                         "TIMED_WAITING", "NEW",     "TERMINATED"};
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if (str_is(word, states[i])) {
            reader->state.len = 0;
            buffer_add(&reader->state, word);
        }
    }
}

static void end_thread(struct jstack_reader *reader)
{
    struct stack_reader *stacks = &reader->stacks;
    reader->is_in_thread = false;
    if (!stacks->locations.len)
        return;
    stack_reader_move_inwards(stacks, reader->carrier_frames);
    struct text_thread thread = {buffer_str(&reader->name), buffer_str(&reader->state),
                                 .tid = reader->tid};
    stack_reader_add_sample(stacks, stack_reader_labels(stacks, &thread), reader->dump_ns, 0, 1);
}

static void start_thread(struct jstack_reader *reader, struct str name, struct str details)
{
    end_thread(reader);
    reader->is_in_thread = true;
    reader->name.len = reader->state.len = reader->carrier_frames = 0;
    reader->tid = 0;
    buffer_add(&reader->name, name);
    for (struct str word, id; (word = str_take_word(&details)).len;) {
        uint64_t hex; // until JDK 19
        if (find_after(word, "nid=", &id) && !number_parse_count(id, &reader->tid) &&
            text_parse_address(id, &hex))
            reader->tid = (int64_t)hex;
        set_state(reader, word);
    }
}

// Returns false if the line is no part of the thread at hand.
static bool read_thread_line(struct jstack_reader *reader, struct str line, struct str text)
{
    struct text_frame frame;
    struct str state;
    // Pasted text may be indented as a whole, or not at all.
    bool is_indented = line.len - text.len > reader->heading_indent;
    bool has_at = str_starts_with(text, "at ");
    bool is_open_lock =
        str_starts_with(text, "- ") && str_find_char(text, '<') && !str_ends_with(text, ")");
    reader->stacks.lines.is_cut |= reader->stacks.lines.ends_mid_line && is_open_lock;
    if (find_after(text, "java.lang.Thread.State:", &state))
        set_state(reader, str_take_word(&state));
    else if (str_starts_with(text, "Mounted virtual thread"))
        reader->carrier_frames = reader->stacks.locations.len;
    else if ((is_indented || has_at || reader->has_bare_frames) && parse_frame(text, &frame))
        stack_reader_add_frame(&reader->stacks, &frame);
    else if (has_at || str_is(text, "at") || str_is(text, "a") ||
             (reader->has_bare_frames && is_indented && !str_starts_with(text, "- ")))
        text_refuse_unless_cut(&reader->stacks.lines, line,
                               "not a whole frame of Java's" CAUSE_BROKEN_LINE);
    else
        return is_indented || str_starts_with(text, "- ") ||
               str_starts_with(text, "Carrying virtual thread");
    return true;
}

// Dumps share their file with the program's own output, whose exceptions have frames too.
static void read_other_line(struct jstack_reader *reader, struct str line, struct str text)
{
    struct text_frame frame;
    bool is_frame =
        str_starts_with(text, "at ") || (reader->has_bare_frames && parse_frame(text, &frame));
    reader->is_interrupted |= reader->is_in_thread && !reader->follows_blank;
    if (str_starts_with(text, "java.lang.Thread.State:") || (reader->is_interrupted && is_frame))
        text_refuse_line(&reader->stacks.lines, line,
                         "another line parts this one from its thread" CAUSE_BROKEN_LINE);
    end_thread(reader);
    int64_t time_ns = parse_time(text);
    if (str_starts_with(text, "Full thread dump"))
        reader->dump_ns = reader->latest_ns;
    else if (time_ns != NO_TIME && str_ends_with(text, "Z"))
        reader->dump_ns = time_ns;
    reader->latest_ns = time_ns;
}

static struct error *parse_line(void *arg, struct str line)
{
    struct jstack_reader *reader = arg;
    struct str text = str_trim_start(line), name, details;
    if (!text.len) {
        reader->is_interrupted = false;
    } else if (parse_heading(text, &name, &details)) {
        start_thread(reader, name, details);
        reader->heading_indent = line.len - text.len;
        reader->has_bare_frames = text.ptr[0] == '#';
        reader->is_interrupted = false;
    } else if (!reader->is_in_thread || !read_thread_line(reader, line, text)) {
        read_other_line(reader, line, text);
    }
    reader->follows_blank = !text.len;
    return NULL;
}

static struct error *jstack_read(struct input *input, const struct read_options *options,
                                 struct profile *profile, struct context *context)
{
    CLEANUP(jstack_reader_deinit)
    struct jstack_reader reader = {.stacks = {profile}, .latest_ns = NO_TIME, .dump_ns = NO_TIME};
    profile_add_metric(profile, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
    profile->default_root = profile_intern(profile, STR(LABEL_COMM));
    TRY(text_parse_lines(input, &reader.stacks.lines, parse_line, &reader));
    // Nothing marks the end of a stack, so a cut can be noticed only if it falls within a frame.
    bool is_cut = reader.stacks.lines.is_cut;
    if (!is_cut && !input_is_cut_short(input))
        end_thread(&reader);
    return stack_reader_finish(&reader.stacks, input, is_cut, &context->warnings);
}

static enum match jstack_sniff(struct str head)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    head = text_plain(head, &scratch);
    bool follows_heading = false;
    while (head.len) {
        struct str line = text_take_line(&head), text = str_trim_start(line), name, details;
        struct text_frame frame;
        if (!text.len)
            continue;
        if ((str_starts_with(text, "Full thread dump ") && str_ends_with(text, ":")) ||
            str_starts_with(text, "java.lang.Thread.State: ") ||
            (follows_heading && (text.len < line.len || str_starts_with(text, "at ")) &&
             str_ends_with(text, ")") && parse_frame(text, &frame)))
            return MATCH_CERTAIN;
        follows_heading = parse_heading(text, &name, &details);
    }
    return MATCH_NONE;
}

const struct format format_jstack = {
    .name = "jstack",
    .summary = "Java's thread dumps, from jstack or jcmd",
    .sniff = jstack_sniff,
    .read = jstack_read,
    .lists_stacks = true,
    .if_empty = "no thread has Java frames; take the dump while the program is at work",
};
