// Reads folded stacks, the text that FlameGraph's stackcollapse scripts and many profilers write.
// Each line is a stack, from the root to the leaf, and its value:
//
//     main;parse;read 12
//
// difffolded.pl writes two values, before and after, and such a file is a differential profile. A
// name may contain spaces and end in a number, so a file has two values only if every line has.
// Nothing is escaped, and the suffixes _[k], _[j] and _[i] mark kernel, JIT and inlined frames.
//
// Threads split and hash the lines in parallel. The stacks are then added in the order of the file.

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "formats/common/lines.h"
#include "formats/format.h"
#include "text/scan.h"
#include "text/utf8.h"

struct count {
    union value value;
    bool is_float;
};

enum line_kind {
    LINE_STACK,
    LINE_IGNORED,
    LINE_WITHOUT_COUNT,
    LINE_WITH_CAPTION,
    LINE_WITH_HUGE_COUNT,
    LINE_WITH_SEPARATOR, // in its count
};

struct line {
    enum line_kind kind;
    struct str text; // of a stack, without its count; else the whole line
    struct count count;
    size_t name_count;
    // Sorted text repeats the start of the stack before. Those names aren't looked at again.
    size_t shared_names, shared_len;
};

struct worker {
    struct text_cache locations; // by name
    VEC(struct line) lines;
    piece_list names;    // of each stack, less the shared ones
    id_list name_ends;   // in the stack that was scanned last
    struct buffer plain; // the chunk, if it had colour codes
};

// A line that ends in two numbers. The first is a value if every line is like that, and otherwise
// the end of a name ("shard 7 300"), so it waits until that is known.
struct undecided_line {
    uint32_t callers; // a stack
    struct str leaf;  // with the first number
    struct count last;
};

struct reader {
    struct profile *profile;
    struct text_lines lines;
    uint64_t stack_lines, last_stack_line, negative_lines, first_negative_line;
    id_list locations; // of the latest stack

    // Lines are added several at a time, which overlaps their cache misses.
    struct stack_extension stacks[STACKS_IN_STEP]; // those before `extended` are finished
    struct {
        id_list locations;
        struct count count;
    } queue[STACKS_IN_STEP];
    size_t extended;
    uint32_t last_stack; // of the latest line that was extended
    size_t queued;

    uint64_t first_single_line; // with one value; 0 until there is one
    uint64_t double_lines;
    bool starts_with_double;
    VEC(struct undecided_line) undecided;
    struct arena undecided_text;
};

static void reader_deinit(struct reader *reader)
{
    text_lines_deinit(&reader->lines);
    VEC_FREE(&reader->locations);
    for (size_t i = 0; i < STACKS_IN_STEP; i++)
        VEC_FREE(&reader->queue[i].locations);
    VEC_FREE(&reader->undecided);
    arena_deinit(&reader->undecided_text);
}

static void worker_deinit(void *state)
{
    struct worker *worker = state;
    text_cache_deinit(&worker->locations);
    VEC_FREE(&worker->lines);
    VEC_FREE(&worker->names);
    VEC_FREE(&worker->name_ends);
    buffer_deinit(&worker->plain);
}

// No tool writes a count as "050", so that is the end of "12 050".
static bool is_group_of_digits(struct str before, struct str word)
{
    return word.len == 3 && word.ptr[0] == '0' && char_is_digit(word.ptr[1]) && before.len > 1 &&
           char_is_digit(before.ptr[before.len - 2]);
}

// Removes the number that ends `text`, and the padding before it.
static enum line_kind take_count(struct str *text, struct count *count)
{
    struct str rest = *text;
    struct str word = str_take_last_word(&rest);
    *count = (struct count){0};
    if (!rest.len)
        return LINE_WITHOUT_COUNT;
    if (UNLIKELY(is_group_of_digits(rest, word)))
        return LINE_WITH_SEPARATOR;
    if (!number_parse_int(word, &count->value.integer)) {
        double number;
        if (!number_parse_float(word, &number))
            return text_is_separated_number(word) ? LINE_WITH_SEPARATOR : LINE_WITHOUT_COUNT;
        if (fabs(number) >= 0x1p63)
            return LINE_WITH_HUGE_COUNT;
        count->is_float = number != floor(number);
        count->value = count->is_float ? (union value){.floating = number}
                                       : (union value){.integer = (int64_t)number};
    }
    *text = str_trim(rest);
    if (str_ends_with(*text, ";")) // then the last name is all spaces, and not padding
        *text = str_trim_start(str_drop_last(rest, 1));
    return LINE_STACK;
}

// Such as "Total samples:", which a tool may print beside its stacks.
static bool is_caption(struct str text)
{
    enum { SHORTEST = 4 };
    if (!str_ends_with(text, ":") || text.len < SHORTEST)
        return false;
    for (size_t i = 0; i + 1 < text.len; i++)
        if (!char_is_word(text.ptr[i]) && text.ptr[i] != ' ')
            return false;
    return true;
}

static struct line line_parse(struct str text)
{
    struct line line = {.kind = LINE_IGNORED, .text = str_trim_end(utf8_without_mark(text))};
    struct str start = str_trim_start(line.text);
    if (!start.len || str_starts_with(start, "# ")) // Austin's "# duration: 3400" is no stack
        return line;
    line.kind = take_count(&line.text, &line.count);
    if (UNLIKELY(is_caption(line.text)) && line.kind == LINE_STACK)
        return (struct line){LINE_WITH_CAPTION, start};
    if (line.kind == LINE_WITHOUT_COUNT && start.ptr[0] == '#' && !str_find_char(start, ';'))
        line.kind = LINE_IGNORED;
    // A name may have no-break spaces inside it, but around a stack they were padding.
    if (UNLIKELY(str_starts_with(line.text, NO_BREAK_SPACE) ||
                 str_ends_with(line.text, NO_BREAK_SPACE)))
        line.kind = LINE_WITHOUT_COUNT;
    return line;
}

// Leaves the last name of each unshared, since that may hold a value. Returns whether all its names
// are known.
static bool scan_stack(struct worker *worker, struct str previous, struct line *line)
{
    id_list *ends = &worker->name_ends;
    size_t same = str_common_prefix(previous, line->text);
    while (ends->len && VEC_LAST(ends) >= same)
        ends->len--;
    line->shared_names = ends->len;
    line->shared_len = ends->len ? VEC_LAST(ends) + 1 : 0;

    size_t first = worker->names.len;
    scanner_fastest()->split(str_skip(line->text, line->shared_len), ';', &worker->locations,
                             &worker->names);
    line->name_count = worker->names.len - first;
    VEC_RESERVE(ends, line->name_count);
    uint32_t end = (uint32_t)line->shared_len - 1;
    const struct piece *names = worker->names.items + first;
    uint32_t highest_id = 0;
    for (size_t i = 0; i < line->name_count; i++) {
        ends->items[ends->len + i] = end += names[i].len + 1;
        highest_id = MAX(highest_id, names[i].id);
    }
    ends->len += line->name_count;
    return highest_id != NO_ID;
}

// Gives up at an escape character, unless the chunk `is_plain`. Known names have no colour codes.
static bool scan_lines(struct worker *worker, struct str chunk, bool is_plain)
{
    worker->lines.len = worker->names.len = 0;
    for (struct str previous = STR(""); chunk.len;) {
        struct str text = str_take_until(&chunk, '\n');
        for (size_t at = 0; at < text.len; at += CACHE_LINE)
            scan_prefetch(text.ptr + at);
        struct line line = line_parse(text);
        bool is_known = false;
        if (line.kind == LINE_STACK) {
            is_known = line.text.len && scan_stack(worker, previous, &line);
            previous = line.text;
        }
        if (!is_known && !is_plain && str_find_char(text, '\033'))
            return false;
        VEC_PUSH(&worker->lines, line);
    }
    return true;
}

static void folded_scan(void *state, struct str chunk)
{
    struct worker *worker = state;
    if (!scan_lines(worker, chunk, false))
        scan_lines(worker, text_without_colours(chunk, &worker->plain), true);
}

static uint32_t location_of(struct profile *profile, struct str name)
{
    struct frame frame = {.function = profile_intern(profile, name)};
    if (str_ends_with(name, "_[k]"))
        frame.flags = FRAME_KERNEL;
    else if (str_ends_with(name, "_[j]"))
        frame.flags = FRAME_JIT;
    else if (str_ends_with(name, "_[i]"))
        frame.flags = FRAME_INLINED;
    return profile_add_frame_location(profile, frame);
}

// Makes the reader's locations those of the shared names and of the first `count` others.
static void reader_locate(struct reader *reader, struct worker *worker, const struct line *line,
                          const struct piece *names, size_t count)
{
    reader->locations.len = line->shared_names;
    VEC_RESERVE(&reader->locations, count);
    reader->locations.len += count;
    uint32_t *locations = reader->locations.items + line->shared_names;
    const char *text = line->text.ptr + line->shared_len;
    for (size_t i = 0; i < count; text += names[i++].len + 1) {
        locations[i] = names[i].id;
        if (UNLIKELY(locations[i] == NO_ID)) {
            struct str name = {text, names[i].len};
            locations[i] = location_of(reader->profile, name);
            text_cache_put(&worker->locations, (struct text_cache_entry){
                                                   scanner_fastest()->hash(name), locations[i], 1});
        }
    }
}

static void add_count(struct profile *profile, uint32_t row, uint32_t metric, struct count count)
{
    if (count.is_float)
        profile_add_float(profile, row, metric, count.value.floating);
    else
        profile_add_integer(profile, row, metric, count.value.integer);
}

static void reader_extend_queue(struct reader *reader)
{
    if (reader->extended == reader->queued)
        return;
    stacks_extend_in_step(&reader->profile->stacks, reader->stacks + reader->extended,
                          reader->queued - reader->extended);
    reader->extended = reader->queued;
    reader->last_stack = reader->stacks[reader->queued - 1].stack;
}

static void reader_flush(struct reader *reader)
{
    struct profile *profile = reader->profile;
    reader_extend_queue(reader);
    for (size_t i = 0; i < reader->queued; i++)
        profile_expect_sample(profile, reader->stacks[i].stack, NO_LABELS);
    for (size_t i = 0; i < reader->queued; i++)
        add_count(profile, profile_add_sample(profile, reader->stacks[i].stack, NO_LABELS, NO_TIME),
                  profile->samples.default_metric, reader->queue[i].count);
    reader->queued = reader->extended = 0;
}

// Queues the reader's locations. The stack before had `last_depth` of them.
static void reader_enqueue(struct reader *reader, const struct line *line, size_t last_depth)
{
    enum { WORTH_SHARING = 8 };
    struct stack_table *stacks = &reader->profile->stacks;
    const id_list *locations = &reader->locations;
    struct stack_extension *extension = &reader->stacks[reader->queued];
    if (line->shared_names >= WORTH_SHARING && reader->last_stack != EMPTY_STACK) {
        // The stack before is in the processor's cache, so it is the shorter way.
        reader_extend_queue(reader);
        uint32_t shared = reader->last_stack;
        for (; last_depth > line->shared_names; last_depth--)
            shared = stacks->nodes.items[shared].parent;
        extension->stack = reader->last_stack =
            stacks_extend(stacks, shared, locations->items + line->shared_names, line->name_count);
        reader->extended++;
    } else {
        id_list *copy = &reader->queue[reader->queued].locations;
        VEC_RESERVE(copy, locations->len);
        memcpy(copy->items, locations->items, locations->len * sizeof *copy->items);
        *extension = (struct stack_extension){EMPTY_STACK, copy->items, locations->len};
    }
    reader->queue[reader->queued++].count = line->count;
    if (reader->queued == STACKS_IN_STEP)
        reader_flush(reader);
}

// Settles the number of values a line, and adds the lines that waited for that.
static void reader_decide(struct reader *reader, bool has_two_values)
{
    struct profile *profile = reader->profile;
    if (has_two_values)
        profile_make_differential(profile);
    else
        profile_add_metric(profile, STR(METRIC_SAMPLES), STR(UNIT_COUNT));

    VEC_EACH (line, &reader->undecided) {
        struct count first = {0};
        if (has_two_values)
            take_count(&line->leaf, &first);
        uint32_t stack =
            stacks_push(&profile->stacks, line->callers, location_of(profile, line->leaf));
        uint32_t row = profile_add_sample(profile, stack, NO_LABELS, NO_TIME);
        if (has_two_values)
            add_count(profile, row, profile->samples.before_metric, first);
        add_count(profile, row, profile->samples.default_metric, line->last);
    }
    VEC_FREE(&reader->undecided);
    arena_deinit(&reader->undecided_text);
}

static void reader_add_stack(struct reader *reader, struct worker *worker, const struct line *line,
                             const struct piece *names)
{
    reader->stack_lines++;
    reader->last_stack_line = reader->lines.number;
    if (value_as_float(line->count.value, line->count.is_float) < 0 && !reader->negative_lines++)
        reader->first_negative_line = reader->lines.number;

    size_t count = line->name_count;
    struct str leaf = str_skip(line->text, line->text.len - (count ? names[count - 1].len : 0));
    struct str shortened = leaf;
    struct count first;
    bool ends_in_digit = leaf.len && char_is_digit(leaf.ptr[leaf.len - 1]);
    enum line_kind inner = ends_in_digit ? take_count(&shortened, &first) : LINE_WITHOUT_COUNT;
    bool ends_in_two = inner == LINE_STACK;
    reader->double_lines += ends_in_two;
    if (!reader->first_single_line) {
        if (ends_in_two) {
            reader->starts_with_double = true;
            reader_locate(reader, worker, line, names, count - 1);
            uint32_t callers = stacks_extend(&reader->profile->stacks, EMPTY_STACK,
                                             reader->locations.items, reader->locations.len);
            VEC_PUSH(&reader->undecided,
                     {callers, arena_copy(&reader->undecided_text, leaf), line->count});
            return;
        }
        if (reader->starts_with_double && inner == LINE_WITH_SEPARATOR)
            text_refuse_line(&reader->lines, line->text, CAUSE_SEPARATOR);
        reader->first_single_line = reader->lines.number;
        reader_decide(reader, false);
    }
    size_t last_depth = reader->locations.len;
    reader_locate(reader, worker, line, names, count);
    reader_enqueue(reader, line, last_depth);
}

// Only what reads as a sentence is passed over. Anything else may be a stack, or a piece of one.
static void reader_add_other_line(struct reader *reader, struct str text)
{
    struct str rest = text;
    struct str last_word = str_take_last_word(&rest);
    bool is_one_word = !str_trim(rest).len;
    if (str_find(text, NO_BREAK_SPACE))
        text_refuse_line(&reader->lines, text,
                         "it has no-break spaces, as from a web page; make them plain ones");
    else if (str_find_char(text, ';') || (is_one_word && char_is_word(last_word.ptr[0])))
        text_refuse_unless_cut(&reader->lines, text,
                               "no count at the end of the line" CAUSE_BROKEN_LINE);
    else
        text_skip_line(&reader->lines, text, "no count at the end of the line");
}

static struct error *folded_parse(void *arg, void *state, struct str chunk)
{
    struct reader *reader = arg;
    struct worker *worker = state;
    VEC_RESERVE(&worker->names, 0);
    const struct piece *names = worker->names.items;
    VEC_EACH (line, &worker->lines) {
        reader->lines.number++;
        if (line->kind == LINE_STACK)
            reader_add_stack(reader, worker, line, names);
        else if (line->kind == LINE_WITHOUT_COUNT)
            reader_add_other_line(reader, line->text);
        else if (line->kind == LINE_WITH_CAPTION)
            text_skip_line(&reader->lines, line->text, "a caption and a number, and not a stack");
        else if (line->kind == LINE_WITH_SEPARATOR)
            text_refuse_line(&reader->lines, line->text, CAUSE_SEPARATOR);
        else if (line->kind == LINE_WITH_HUGE_COUNT)
            return error_new("line %" PRIu64 ": the count doesn't fit in 64 bits",
                             reader->lines.number);
        names += line->name_count;
    }
    return NULL;
}

// One damaged line would turn every earlier value of a differential profile into part of a name.
static struct error *reader_check_values(const struct reader *reader)
{
    enum { DOUBLES_FOR_EACH_SINGLE = 8 }; // names seldom end in a number as often as this
    if (!reader->first_single_line || !reader->starts_with_double)
        return NULL;
    bool may_be_cut =
        reader->lines.ends_mid_line && reader->first_single_line == reader->lines.number;
    uint64_t single_lines = reader->stack_lines - reader->double_lines;
    if (!may_be_cut && reader->double_lines < single_lines * DOUBLES_FOR_EACH_SINGLE)
        return NULL;
    return error_new("line %" PRIu64 ": it has one value, but the lines before it have two; remove "
                     "it if it was cut, or move it to the top if their names end in numbers",
                     reader->first_single_line);
}

static void reader_note_oddities(const struct reader *reader, struct warnings *warnings)
{
    // Nothing tells "12" from what a cut left of "1200". Typed text often ends so, but is short.
    enum { MAX_TYPED_LINES = 20 };
    if (reader->lines.ends_mid_line && reader->last_stack_line == reader->lines.number &&
        reader->stack_lines > MAX_TYPED_LINES)
        warnings_add(warnings, WARNING_NOTE,
                     "line %" PRIu64 ": the text ends without a line feed; if it was cut there, "
                     "the last count may have lost digits",
                     reader->lines.number);
    if (reader->negative_lines)
        warnings_add(warnings, WARNING_NOTE,
                     "%" PRIu64 " negative count%s, first at line %" PRIu64
                     ", taken off the totals",
                     reader->negative_lines, number_plural(reader->negative_lines),
                     reader->first_negative_line);
    if (reader->first_single_line && reader->double_lines * 4 > reader->stack_lines * 3)
        warnings_add(warnings, WARNING_NOTE,
                     "most lines end in two numbers, but line %" PRIu64
                     " has one, so the first number was read as part of a name",
                     reader->first_single_line);
}

static struct error *folded_read(struct input *input, const struct read_options *options,
                                 struct profile *profile, struct context *context)
{
    CLEANUP(reader_deinit) struct reader reader = {.profile = profile};
    struct text_parser parser = {&reader, sizeof(struct worker), folded_scan, folded_parse,
                                 worker_deinit};
    TRY(text_parse(input, context->threads, &parser, &reader.lines));
    TRY(reader_check_values(&reader));
    reader_flush(&reader);
    if (!reader.first_single_line)
        reader_decide(&reader, reader.stack_lines > 0);
    reader_note_oddities(&reader, &context->warnings);
    return text_lines_finish(&reader.lines, profile, reader.stack_lines > 0, &context->warnings);
}

// Prose has semicolons too, but with a space after each, and with several words between them.
static bool has_joined_frames(struct str text)
{
    bool has_joint = false, has_phrase = false;
    while (text.len) {
        has_phrase |= str_find_char(str_trim(str_take_until(&text, ';')), ' ') != NULL;
        if (text.len && text.ptr[0] != ' ')
            return true;
        has_joint |= text.len > 0;
    }
    return has_joint && !has_phrase;
}

// Such as "main", "shard 7" or "work (shop.py:3)", and unlike "pid:" or "the request took".
static bool reads_as_function(struct str name)
{
    struct count first;
    if (take_count(&name, &first) == LINE_WITH_SEPARATOR)
        str_take_last_word(&name);
    if (!name.len || str_ends_with(name, ")") || str_ends_with(name, "]") ||
        str_find_char(name, '<') || str_find(name, "::"))
        return true;
    struct str word = str_take_word(&name);
    double number;
    return !str_trim(name).len && !str_ends_with(word, ":") && !number_parse_float(word, &number);
}

// Prose, logs and tables have lines that end in a number too. So there must be stacks, or else
// little but functions and their counts.
static enum match folded_sniff(struct str head)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    bool is_cut = head.len >= INPUT_HEAD_SIZE;
    head = text_without_colours(head, &scratch);
    char line_end = str_find_char(head, '\n') ? '\n' : '\r';
    size_t lines = 0, counted = 0, joined = 0, uncounted_stacks = 0, functions = 0;
    while (head.len) {
        struct line line = line_parse(str_take_until(&head, line_end));
        bool is_text = !str_find_char(line.text, '\0');
        bool has_frames = is_text && has_joined_frames(line.text);
        // The count of a very deep stack lies beyond the head.
        bool goes_on = is_cut && !head.len;
        if (line.kind == LINE_IGNORED || (goes_on && !has_frames))
            continue;
        bool has_count = is_text && (line.kind != LINE_WITHOUT_COUNT || goes_on);
        lines++;
        counted += has_count;
        joined += has_count && has_frames;
        uncounted_stacks += !has_count && has_frames;
        functions += has_count && !has_frames && line.kind != LINE_WITH_CAPTION &&
                     reads_as_function(line.text);
    }
    bool is_wrapped = counted && (joined + uncounted_stacks) * 2 >= lines; // for the reader to say
    bool has_stacks = joined && (counted * 2 >= lines || joined * 8 >= lines);
    bool is_flat =
        functions && (counted == lines ? functions * 4 >= lines : functions * 3 >= lines * 2);
    return has_stacks || is_flat || is_wrapped ? MATCH_PLAUSIBLE : MATCH_NONE;
}

const struct format format_folded = {
    .name = "folded",
    .summary = "folded stacks, with one or two values a line",
    .sniff = folded_sniff,
    .read = folded_read,
    .lists_stacks = true,
    .extensions = ".folded",
    .if_empty = "folded text needs lines such as 'main;work 12'",
};
