// Reads gdb's backtraces, which pstack and gstack print too. Each backtrace is one sample.
//
// A frame is "#1 0x4005d4 in function (arguments) at file:line", or ends in "from library" where
// there is no source. gdb wraps a long frame over several lines.

#include "formats/stack_text/reader.h"

struct gdb_reader {
    struct stack_reader stacks;
    struct buffer frame; // the latest, after its number; gdb wraps long ones over several lines
    bool has_frame;
    int64_t frame_number;
    uint32_t labels;
    bool expects_notice; // the next frame only says where a program stopped, or which is selected
    bool follows_frame;  // the line before was part of `frame`
};

static void gdb_reader_deinit(struct gdb_reader *reader)
{
    stack_reader_deinit(&reader->stacks);
    buffer_deinit(&reader->frame);
}

static struct str without_prompts(struct str line)
{
    while (str_starts_with(line, "(gdb) "))
        line = str_skip(line, strlen("(gdb) "));
    return line;
}

static bool parse_number(struct str text, int64_t *number, struct str *frame)
{
    struct str first = str_take_word(&text);
    *frame = str_trim_start(text);
    return str_starts_with(first, "#") && number_parse_count(str_skip(first, 1), number) &&
           frame->len;
}

// Names have " (" too, as in "function<void (int)>", but only arguments have "name=" after it.
static const char *find_arguments(struct str text)
{
    for (struct str rest = text; find_after(rest, " (", &rest);) {
        size_t end = 0;
        while (end < rest.len && (char_is_word(rest.ptr[end]) || (uint8_t)rest.ptr[end] >= 0x80 ||
                                  str_find_char(STR("@#.~$"), rest.ptr[end])))
            end++;
        struct str after = str_skip(rest, end);
        bool is_bare = !end || str_is(str_first(rest, end), "...");
        if (end && str_starts_with(after, "="))
            return rest.ptr - 2;
        if (is_bare && (!after.len || str_is(after, ")") || str_starts_with(after, ") at ") ||
                        str_starts_with(after, ") from ")))
            return rest.ptr - 2;
    }
    return NULL;
}

// Returns false if it is no frame of gdb's, or only the start of one.
static bool parse_frame(struct str text, struct text_frame *frame)
{
    *frame = (struct text_frame){text};
    if (str_starts_with(text, "<") && str_ends_with(text, ">")) // "<signal handler called>"
        return true;
    struct str rest = text;
    if (text_parse_address(str_take_word(&rest), &frame->address)) {
        text = str_trim_start(rest);
        if (str_is(str_take_word(&rest), "in"))
            text = str_trim_start(rest);
    }
    const char *arguments = find_arguments(text);
    frame->function = arguments ? str_between(text.ptr, arguments) : text;
    frame->flags = FRAME_SYMBOL;
    if (str_is(frame->function, "??") || (!arguments && str_is(text, "()")))
        frame->function = STR("");
    if (!arguments)
        return str_is(text, "()");
    rest = str_between(arguments, str_end(text));
    const char *source = text_find_last(rest, ") at "), *library = text_find_last(rest, ") from ");
    if (source && frame_set_source(frame, str_between(source + strlen(") at "), str_end(rest))))
        return true;
    if (library && !str_ends_with(rest, ")"))
        frame->module = str_between(library + strlen(") from "), str_end(rest));
    return frame->module.len || str_ends_with(rest, ")");
}

// Returns false if the frame was not whole.
static bool end_frame(struct gdb_reader *reader, bool is_inlined)
{
    if (!reader->has_frame)
        return true;
    reader->has_frame = false;
    struct text_frame frame;
    bool is_whole = parse_frame(buffer_str(&reader->frame), &frame);
    frame.flags |= is_inlined ? FRAME_INLINED : 0;
    stack_reader_add_frame(&reader->stacks, &frame);
    return is_whole;
}

static void end_stack(struct gdb_reader *reader)
{
    end_frame(reader, false);
    if (reader->stacks.locations.len)
        stack_reader_add_sample(&reader->stacks, reader->labels, NO_TIME, 0, 1);
}

// `Thread 2 (Thread 0x7f2e3f3056c0 (LWP 9014) "name"):`, `Thread 1 (LWP 9):` or `(process 9
// "name"):`
static bool parse_heading(struct str text, struct text_thread *thread)
{
    if (!str_starts_with(text, "Thread ") || !str_ends_with(text, "):"))
        return false;
    *thread = (struct text_thread){0};
    const char *open = str_find_char(text, '"'), *close = str_find_last_char(text, '"');
    if (open && open < close)
        thread->name = str_between(open + 1, close);
    struct str id;
    if (find_after(text, "LWP ", &id) || find_after(text, "process ", &id)) {
        id = str_take_word(&id);
        number_parse_count(str_take_until(&id, ')'), &thread->tid);
    }
    return true;
}

// Other indented lines are the variables of "bt full". Pasted text may have lost its indentation.
static bool continues_frame(const struct gdb_reader *reader, struct str text, bool is_indented)
{
    struct str frame = buffer_str(&reader->frame);
    return str_ends_with(frame, "(") || str_ends_with(frame, ",") || str_ends_with(frame, "=") ||
           (is_indented && str_starts_with(text, "(")) ||
           (str_ends_with(frame, ")") && !str_find(text, " = ") &&
            (str_starts_with(text, "at ") || str_starts_with(text, "from ")));
}

static void read_frame(struct gdb_reader *reader, struct str line, int64_t number, struct str frame)
{
    if (number <= reader->frame_number || reader->expects_notice)
        end_stack(reader);
    else if (reader->has_frame && number - 1 != reader->frame_number)
        text_refuse_line(&reader->stacks.lines, line, "the frame before this one is missing");
    // A caller is printed without an address when it has the same one as its callee.
    end_frame(reader, !str_starts_with(frame, "0x") && !str_starts_with(frame, "<"));
    reader->has_frame = !reader->expects_notice;
    reader->expects_notice = false;
    reader->frame_number = number;
    reader->frame.len = 0;
    buffer_add(&reader->frame, frame);
}

// These commands print one frame, which is no backtrace.
static bool selects_frame(struct str command)
{
    struct str name = str_take_word(&command);
    return str_is(name, "up") || str_is(name, "down") || str_is(name, "frame") || str_is(name, "f");
}

// Whether a line that directly follows a frame is its rest. gdb indents what it wraps itself.
static bool is_rest_of_frame(const struct gdb_reader *reader, struct str text)
{
    struct str start = buffer_str(&reader->frame);
    struct text_frame frame;
    if (str_starts_with(text, "--Type <") || str_starts_with(text, "---Type <") ||
        str_find(start, "Python Exception")) // gdb says these in the middle of a frame
        return false;
    if (!parse_frame(start, &frame))
        return true;
    struct str last_word = str_take_last_word(&text);
    int64_t digits;
    return str_trim(text).len <= strlen("from") &&
           (frame_set_source(&frame, last_word) || number_parse_count(last_word, &digits) ||
            (frame.module.len && str_find(last_word, "so")));
}

static bool starts_heading(struct str text)
{
    int64_t number;
    return str_is(str_take_word(&text), "Thread") &&
           number_parse_count(str_take_word(&text), &number) && str_starts_with(text, " (") &&
           !str_ends_with(text, ".") && !str_find(text, " hit ");
}

static struct error *parse_line(void *arg, struct str line)
{
    struct gdb_reader *reader = arg;
    struct str text = without_prompts(str_trim_start(line)), frame;
    bool follows_frame = reader->follows_frame && reader->has_frame && text.len;
    bool has_prompt = str_starts_with(str_trim_start(line), "(gdb) ");
    struct text_thread thread;
    int64_t number;
    reader->follows_frame = false;
    if (parse_number(text, &number, &frame)) {
        read_frame(reader, line, number, frame);
        reader->follows_frame = true;
    } else if (parse_heading(text, &thread)) {
        end_stack(reader);
        reader->labels = stack_reader_labels(&reader->stacks, &thread);
        reader->expects_notice = false;
    } else if (reader->has_frame && text.len &&
               continues_frame(reader, text, text.len < line.len)) {
        buffer_printf(&reader->frame, "%s%.*s",
                      str_ends_with(buffer_str(&reader->frame), "(") ? "" : " ", STR_ARGS(text));
        reader->follows_frame = true;
    } else if (str_starts_with(text, "Core was generated by") ||
               str_starts_with(text, "[Inferior ")) {
        end_stack(reader);
        reader->labels = NO_LABELS;
        reader->expects_notice = text.ptr[0] == 'C';
    } else if (has_prompt) {
        reader->expects_notice = selects_frame(text);
    } else if (reader->stacks.lines.ends_mid_line && str_starts_with(text, "#")) {
        reader->stacks.lines.is_cut = true;
    } else if (starts_heading(text) ||
               (follows_frame && text.len == line.len && is_rest_of_frame(reader, text))) {
        text_refuse_unless_cut(&reader->stacks.lines, line,
                               "only a part of a line of gdb's" CAUSE_BROKEN_LINE);
    }
    return NULL;
}

static struct error *gdb_read(struct input *input, const struct read_options *options,
                              struct profile *profile, struct context *context)
{
    CLEANUP(gdb_reader_deinit) struct gdb_reader reader = {.stacks = {profile}};
    profile_add_metric(profile, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
    TRY(text_parse_lines(input, &reader.stacks.lines, parse_line, &reader));
    // Nothing marks the end of a stack, so a cut can be noticed only if it falls within a frame.
    bool is_cut = !end_frame(&reader, false) && reader.stacks.lines.ends_mid_line;
    is_cut |= reader.stacks.lines.is_cut;
    if (!is_cut && !input_is_cut_short(input))
        end_stack(&reader);
    return stack_reader_finish(&reader.stacks, input, is_cut, &context->warnings);
}

static enum match gdb_sniff(struct str head)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    head = text_plain(head, &scratch);
    while (head.len) {
        struct str text = without_prompts(str_trim_start(text_take_line(&head))), rest;
        struct text_frame frame;
        int64_t number;
        if (parse_number(text, &number, &rest) && parse_frame(rest, &frame) &&
            (frame.flags & FRAME_SYMBOL))
            return MATCH_CERTAIN;
    }
    return MATCH_NONE;
}

const struct format format_gdb = {
    .name = "gdb",
    .summary = "gdb's backtraces, also from pstack",
    .sniff = gdb_sniff,
    .read = gdb_read,
    .lists_stacks = true,
    .if_empty = "take stacks with: gdb -batch -ex 'thread apply all bt' -p PID",
};
