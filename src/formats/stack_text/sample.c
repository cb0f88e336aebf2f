// Reads the report of macOS's sample command, which Activity Monitor writes too.
//
// Under "Call graph:" it has an indented tree for each thread, of lines such as "+ ! 12 read (in
// libc.dylib) + 10 [0x7fff2030] read.c:3". A line's count includes those of its children.

#include "base/number.h"
#include "formats/stack_text/reader.h"

enum { NEWEST_VERSION = 7 };

struct open_node {
    size_t column;
    uint32_t stack;
    int64_t rest; // its count, less those of its children so far
};

struct sample_reader {
    struct stack_reader stacks;
    bool is_in_graph;
    int64_t pid;
    uint32_t labels;
    VEC(struct open_node) path;
    bool has_thread;
    bool follows_blank;
};

static void sample_reader_deinit(struct sample_reader *reader)
{
    stack_reader_deinit(&reader->stacks);
    VEC_FREE(&reader->path);
}

static bool parse_node(struct str line, size_t *column, int64_t *count, struct str *text)
{
    *column = 0;
    while (*column < line.len && str_find_char(STR(" \t+!:|"), line.ptr[*column]))
        ++*column;
    *text = str_skip(line, *column);
    bool has_count = number_parse_count(str_take_word(text), count);
    *text = str_trim_start(*text);
    return has_count && text->len;
}

// "Thread_1: name", or "Thread_1   DispatchQueue_1: com.apple.main-thread  (serial)".
static uint32_t labels_of(struct sample_reader *reader, struct str text)
{
    struct text_thread thread = {.pid = reader->pid};
    struct str rest = text;
    struct str first = str_take_word(&rest), id;
    if (find_after(first, "Thread_", &id))
        number_parse_count(str_take_until(&id, ':'), &thread.tid);
    if (find_after(text, ": ", &thread.name)) {
        const char *end = str_find(thread.name, "  ");
        thread.name = end ? str_between(thread.name.ptr, end) : thread.name;
    }
    return stack_reader_labels(&reader->stacks, &thread);
}

static struct text_frame parse_frame(struct str text)
{
    struct text_frame frame = {text, .flags = FRAME_SYMBOL};
    const char *module = str_find(text, " (in "), *addresses = text_find_last(text, " [0x");
    if (addresses) {
        struct str source = str_between(addresses + 2, str_end(text));
        struct str list = str_take_until(&source, ']');
        text_parse_address(str_take_until(&list, ','), &frame.address);
        frame_set_source(&frame, str_trim_start(source));
        text = str_between(text.ptr, addresses);
    }
    frame.function =
        str_trim_end(module && module < str_end(text) ? str_between(text.ptr, module) : text);
    const char *end = str_find_last_char(text, ')');
    if (module && end && end > module)
        frame.module = str_between(module + strlen(" (in "), end);
    if (str_is(frame.module, "<unknown binary>"))
        frame.module = STR("");
    if (str_is(frame.function, "???"))
        frame.function = STR("");
    return frame;
}

static void close_nodes_from(struct sample_reader *reader, size_t column)
{
    struct profile *profile = reader->stacks.profile;
    while (reader->path.len && VEC_LAST(&reader->path).column >= column) {
        struct open_node node = reader->path.items[--reader->path.len];
        if (node.rest <= 0)
            continue;
        profile_add_integer(profile,
                            profile_add_sample(profile, node.stack, reader->labels, NO_TIME), 0,
                            node.rest);
        reader->stacks.stack_count++;
    }
}

static void read_node(struct sample_reader *reader, struct str line, size_t column, int64_t count,
                      struct str text)
{
    close_nodes_from(reader, column);
    if (!reader->path.len && str_starts_with(text, "Thread_")) {
        reader->labels = labels_of(reader, text);
        reader->has_thread = true;
        VEC_PUSH(&reader->path, {column, EMPTY_STACK, count});
        return;
    }
    if (reader->has_thread && !reader->path.len)
        text_refuse_line(&reader->stacks.lines, line,
                         "the frame is under no thread, so the text has lost its indentation or "
                         "was wrapped; save the report as a file");
    uint32_t parent = EMPTY_STACK;
    if (reader->path.len) {
        struct open_node *caller = &VEC_LAST(&reader->path);
        caller->rest = MAX(caller->rest, -1) - count;
        if (caller->rest < 0)
            text_refuse_line(&reader->stacks.lines, line,
                             "the callees add up to more than their caller, so the text has lost "
                             "its indentation or was edited; save the report as a file");
        parent = caller->stack;
    }
    struct text_frame frame = parse_frame(text);
    uint32_t location = stack_reader_location(&reader->stacks, &frame);
    VEC_PUSH(&reader->path,
             {column, stacks_push(&reader->stacks.profile->stacks, parent, location), count});
}

// "rg (pid 64751) every 1 millisecond"
static void read_title(struct sample_reader *reader, struct str title)
{
    struct profile *profile = reader->stacks.profile;
    const char *end = text_find_last(title, " (pid ");
    if (!end)
        return;
    profile_set_text_metadata(profile, STR(META_COMMAND), str_between(title.ptr, end));
    struct str rest = str_between(end + strlen(" (pid "), str_end(title));
    number_parse_count(str_take_until(&rest, ')'), &reader->pid);
    int64_t period_ms;
    if (find_after(rest, "every ", &rest) && number_parse_count(str_take_word(&rest), &period_ms) &&
        period_ms < INT32_MAX && str_find(rest, "millisecond"))
        profile_set_number_metadata(profile, STR(META_PERIOD), period_ms * 1000000,
                                    STR(UNIT_NANOSECONDS));
}

static struct error *read_heading(struct sample_reader *reader, struct str text)
{
    struct str rest;
    int64_t version;
    reader->is_in_graph = str_is(text, "Call graph:");
    if (find_after(text, "Analysis of sampling ", &rest))
        read_title(reader, rest);
    else if (find_after(text, "Report Version:", &rest) &&
             number_parse_count(str_trim(rest), &version) && version > NEWEST_VERSION)
        return error_new(
            "sample's report version %jd is not one that scorch reads, which are up to %d",
            (intmax_t)version, NEWEST_VERSION);
    return NULL;
}

static bool ends_graph(struct str text)
{
    return str_starts_with(text, "Total number in stack") ||
           str_starts_with(text, "Sort by top of stack") ||
           str_starts_with(text, "Binary Images") || str_starts_with(text, "Analysis of sampling ");
}

static struct error *parse_line(void *arg, struct str line)
{
    struct sample_reader *reader = arg;
    struct str text = str_trim_start(line);
    size_t column;
    int64_t count;
    reader->follows_blank = !text.len || is_fence(text);
    if (!reader->is_in_graph || ends_graph(text)) {
        close_nodes_from(reader, 0);
        return read_heading(reader, text);
    }
    if (reader->follows_blank)
        return NULL;
    if (reader->stacks.lines.ends_mid_line && !str_ends_with(text, "]"))
        return NULL; // a name that was cut is still a name
    bool is_node = parse_node(line, &column, &count, &text);
    struct str rest = str_skip(line, column);
    if (is_node)
        read_node(reader, line, column, count, text);
    else if (text_is_separated_number(str_take_word(&rest)))
        text_refuse_line(&reader->stacks.lines, line, CAUSE_SEPARATOR);
    else
        text_refuse_line(&reader->stacks.lines, line,
                         "not a line of sample's call graph" CAUSE_BROKEN_LINE);
    return NULL;
}

// After a cut, what is left of a count may be the node's own or belong to callees that are lost.
static void mark_open_nodes_unknown(struct sample_reader *reader)
{
    struct text_frame frame = {.flags = FRAME_SYMBOL};
    uint32_t unknown = stack_reader_location(&reader->stacks, &frame);
    VEC_EACH (node, &reader->path)
        node->stack = stacks_push(&reader->stacks.profile->stacks, node->stack, unknown);
}

static struct error *sample_read(struct input *input, const struct read_options *options,
                                 struct profile *profile, struct context *context)
{
    CLEANUP(sample_reader_deinit) struct sample_reader reader = {.stacks = {profile}};
    profile_add_metric(profile, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
    TRY(text_parse_lines(input, &reader.stacks.lines, parse_line, &reader));
    if (!reader.follows_blank)
        mark_open_nodes_unknown(&reader);
    close_nodes_from(&reader, 0);
    return stack_reader_finish(&reader.stacks, input, reader.is_in_graph, &context->warnings);
}

static enum match sample_sniff(struct str head)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    head = text_plain(head, &scratch);
    for (bool is_in_graph = false; head.len;) {
        struct str line = str_trim_start(text_take_line(&head)), text;
        size_t column;
        int64_t count;
        if ((str_starts_with(line, "Analysis of sampling ") && str_find(line, " (pid ")) ||
            (is_in_graph && parse_node(line, &column, &count, &text) &&
             str_starts_with(text, "Thread_")))
            return MATCH_CERTAIN;
        is_in_graph |= str_is(line, "Call graph:");
    }
    return MATCH_NONE;
}

const struct format format_sample = {
    .name = "sample",
    .summary = "the report of macOS's sample",
    .sniff = sample_sniff,
    .read = sample_read,
    .if_empty =
        "the report has nothing under 'Call graph:'; check that the process was still running",
};
