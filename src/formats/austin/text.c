// Reads Austin's text format, which is folded stacks with a header of "# key: value" lines. Each
// sample is one line:
//
//     P<pid>;T<interpreter>:<thread>;file:function:line;... <value>
//
// In Austin's full mode, the value is "<time>,<idle>,<memory>".

#include "base/number.h"
#include "formats/austin/samples.h"
#include "formats/common/lines.h"
#include "formats/format.h"
#include "text/scan.h"
#include "text/utf8.h"

struct text_reader {
    struct austin_reader austin;
    struct text_lines lines;
    struct buffer plain;
    bool has_mode;
    struct text_cache known_frames;
    piece_list pieces;
    id_list locations;
};

static void text_reader_deinit(struct text_reader *reader)
{
    austin_reader_deinit(&reader->austin);
    text_lines_deinit(&reader->lines);
    buffer_deinit(&reader->plain);
    text_cache_deinit(&reader->known_frames);
    VEC_FREE(&reader->pieces);
    VEC_FREE(&reader->locations);
}

struct sample_line {
    int64_t pid, interpreter;
    struct str thread, frames;
    int64_t values[3];
    size_t value_count;
};

static bool sample_line_parse(struct str text, struct sample_line *line)
{
    *line = (struct sample_line){0};
    struct str values = str_take_last_word(&text);
    while (values.len && line->value_count < COUNT_OF(line->values))
        if (!number_parse_int(str_take_until(&values, ','), &line->values[line->value_count++]))
            return false;
    text = str_trim_end(text);
    struct str process = str_take_until(&text, ';'), thread = str_take_until(&text, ';');
    if (values.len || line->value_count % 2 == 0 || !str_starts_with(process, "P") ||
        !str_starts_with(thread, "T") || !number_parse_int(str_skip(process, 1), &line->pid))
        return false;
    line->frames = text;
    line->thread = thread = str_skip(thread, 1);
    // The interpreter came with Austin 3.6.
    if (str_find_char(thread, ':') &&
        number_parse_int(str_take_until(&thread, ':'), &line->interpreter))
        line->thread = thread;
    return true;
}

// A path may hold a colon ("C:\"), and a native function's name pairs of them.
static const char *find_last_single_colon(struct str text)
{
    for (size_t i = text.len; i--;) {
        if (text.ptr[i] != ':')
            continue;
        if (!i || text.ptr[i - 1] != ':')
            return text.ptr + i;
        i--;
    }
    return NULL;
}

static uint32_t location_of(struct profile *profile, struct str text)
{
    if (str_is(text, ":GC:"))
        return austin_add_gc_frame(profile);
    if (str_is(text, ":INVALID:"))
        return austin_add_invalid_frame(profile);

    struct frame frame = {0};
    int64_t line;
    const char *colon = str_find_last_char(text, ':');
    if (colon && number_parse_int(str_between(colon + 1, str_end(text)), &line)) {
        frame.line = line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0;
        text = str_between(text.ptr, colon);
    }
    colon = find_last_single_colon(text);
    if (colon) {
        struct str file = str_between(text.ptr, colon);
        if (str_is(file, "kernel"))
            frame.flags = FRAME_KERNEL;
        else
            frame.file = profile_intern(profile, file);
        text = str_between(colon + 1, str_end(text));
    }
    frame.function = profile_intern(profile, text);
    return profile_add_frame_location(profile, frame);
}

// With --alt-format, older versions wrote the line as a frame of its own: "file:function;L12".
static bool add_line_to_last_frame(struct text_reader *reader, struct str text)
{
    int64_t line;
    if (!reader->locations.len || !str_starts_with(text, "L") ||
        !number_parse_int(str_skip(text, 1), &line) || line < 0 || line > UINT32_MAX)
        return false;
    struct profile *profile = reader->austin.profile;
    uint32_t *last = &VEC_LAST(&reader->locations);
    struct frame frame =
        profile_frames(profile, profile->code.locations.items[*last].frames).items[0];
    frame.line = (uint32_t)line;
    *last = profile_add_frame_location(profile, frame);
    return true;
}

static uint32_t stack_of(struct text_reader *reader, struct str frames)
{
    const struct scanner *scanner = scanner_fastest();
    struct profile *profile = reader->austin.profile;
    reader->pieces.len = reader->locations.len = 0;
    if (frames.len)
        scanner->split(frames, ';', &reader->known_frames, &reader->pieces);
    const char *start = frames.ptr;
    VEC_EACH (piece, &reader->pieces) {
        struct str text = {start, piece->len};
        start += piece->len + 1;
        if (UNLIKELY(piece->id == NO_ID)) {
            if (add_line_to_last_frame(reader, text))
                continue;
            piece->id = location_of(profile, text);
            text_cache_put(&reader->known_frames,
                           (struct text_cache_entry){scanner->hash(text), piece->id, 1});
        }
        VEC_PUSH(&reader->locations, piece->id);
    }
    return stacks_extend(&profile->stacks, EMPTY_STACK, reader->locations.items,
                         reader->locations.len);
}

// Austin shares its output with the program, whose lines have no frames.
static void read_other_line(struct text_reader *reader, struct str text)
{
    struct str rest = text;
    bool starts_sample = text.len > 1 && text.ptr[0] == 'P' && char_is_digit(text.ptr[1]);
    bool has_frames = str_find(text, ";T") || str_find(text, ".py:");
    if (!starts_sample && !(has_frames && str_find_char(text, ';')))
        text_skip_line(&reader->lines, text, "not a sample of Austin's");
    else if (reader->austin.mode != AUSTIN_FULL &&
             text_is_separated_number(str_take_last_word(&rest)))
        text_refuse_line(&reader->lines, text, CAUSE_SEPARATOR);
    else
        text_refuse_unless_cut(&reader->lines, text,
                               "not a whole sample of Austin's" CAUSE_BROKEN_LINE);
}

static void read_sample(struct text_reader *reader, struct str text)
{
    struct austin_reader *austin = &reader->austin;
    struct sample_line line;
    bool is_sample = sample_line_parse(text, &line);
    if (is_sample && !reader->has_mode)
        austin->mode = line.value_count == 1 ? AUSTIN_WALL : AUSTIN_FULL;
    reader->has_mode |= is_sample;
    if (!is_sample || (line.value_count > 1) != (austin->mode == AUSTIN_FULL)) {
        read_other_line(reader, text);
        return;
    }
    bool is_memory = austin->mode == AUSTIN_MEMORY;
    struct austin_sample sample = {
        .thread = austin_add_thread(austin, line.pid, line.interpreter, line.thread, false),
        .stack = stack_of(reader, line.frames),
        .time_us = is_memory ? 0 : line.values[0],
        .memory_bytes = line.values[is_memory ? 0 : 2],
        .is_idle = line.values[1] != 0,
    };
    if (!austin_add_sample(austin, &sample))
        text_skip_line(&reader->lines, text, "a value is out of range");
}

static struct error *read_metadata(struct text_reader *reader, struct str text)
{
    if (!str_find_char(text, ':'))
        return NULL;
    struct str key = str_trim(str_take_until(&text, ':'));
    reader->has_mode |= str_is(key, "mode");
    return error_at_place("line", reader->lines.number,
                          austin_add_metadata(&reader->austin, key, str_trim(text)));
}

static struct error *parse_lines(void *arg, void *worker, struct str chunk)
{
    struct text_reader *reader = arg;
    chunk = text_plain(chunk, &reader->plain);
    while (chunk.len && !reader->lines.refusal) {
        struct str line = str_trim(utf8_without_mark(str_take_until(&chunk, '\n')));
        reader->lines.number++;
        if (str_starts_with(line, "#"))
            TRY(read_metadata(reader, str_skip(line, 1)));
        else if (line.len)
            read_sample(reader, line);
    }
    return NULL;
}

static struct error *austin_read(struct input *input, const struct read_options *options,
                                 struct profile *profile, struct context *context)
{
    CLEANUP(text_reader_deinit) struct text_reader reader = {0};
    austin_reader_init(&reader.austin, profile);
    struct text_parser parser = {.arg = &reader, .parse = parse_lines};
    TRY(text_parse(input, context->threads, &parser, &reader.lines));
    austin_finish(&reader.austin, &context->warnings);
    return text_lines_finish(&reader.lines, profile, reader.austin.sample_count,
                             &context->warnings);
}

// Without its header, a file with one value a line is folded text, of an unknown unit.
static enum match austin_sniff(struct str head)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    enum match match = MATCH_NONE;
    for (head = text_plain(head, &scratch); head.len;) {
        struct str text = str_trim_start(text_take_line(&head));
        struct sample_line line;
        if (str_starts_with(text, "# austin: "))
            return MATCH_CERTAIN;
        if (str_starts_with(text, "P") && sample_line_parse(text, &line) && line.value_count > 1)
            match = MATCH_PLAUSIBLE;
    }
    return match;
}

const struct format format_austin = {
    .name = "austin",
    .summary = "the text of Austin, the Python profiler",
    .sniff = austin_sniff,
    .read = austin_read,
    .lists_stacks = true,
    .if_empty = AUSTIN_IF_EMPTY,
};
