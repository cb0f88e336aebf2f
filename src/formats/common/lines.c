#include "formats/common/lines.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/pipeline.h"
#include "base/setting.h"
#include "text/utf8.h"

enum {
    CHUNK_SIZE = 128 << 10, // small enough to stay in a core's own cache while it is scanned
    MAX_THREADS = 8,        // more would only wait for the stages that run in order
    RELEASE_STEP = 2 << 20,
};

struct text_job {
    struct str chunk; // in the mapped file, or else in `copy`
    struct buffer copy;
    void *worker;
    bool lacks_line_end;
};

struct text_reading {
    struct input *input;
    const struct text_parser *parser;
    struct text_lines *lines;
    struct text_job jobs[MAX_THREADS];
    struct str mapped;  // the whole text, if it needs no copying
    size_t released;    // of it
    struct buffer rest; // what followed the last chunk's final line feed
    uint64_t offset;
    bool ends_lines_with_cr;
};

static void chunk_begin(struct text_reading *reading, struct text_job *job)
{
    struct str rest = buffer_str(&reading->rest);
    reading->rest.len = job->copy.len = 0;
    if (reading->mapped.len) {
        job->chunk = (struct str){reading->mapped.ptr + reading->offset - rest.len, rest.len};
    } else {
        buffer_add(&job->copy, rest);
        job->chunk = buffer_str(&job->copy);
    }
}

// Returns through `got` how many bytes were added.
static struct error *chunk_extend(struct text_reading *reading, struct text_job *job, size_t *got)
{
    if (reading->mapped.len) {
        *got = MIN((size_t)CHUNK_SIZE, reading->mapped.len - reading->offset);
        job->chunk.len += *got;
        progress_add(reading->input->context->progress, *got);
    } else {
        struct buffer *copy = &job->copy;
        VEC_RESERVE(copy, CHUNK_SIZE);
        TRY(input_read(reading->input, copy->items + copy->len, CHUNK_SIZE, got));
        copy->len += *got;
        if (reading->ends_lines_with_cr)
            buffer_replace(copy, copy->len - *got, '\r', '\n');
        job->chunk = buffer_str(copy);
    }
    reading->offset += *got;
    return NULL;
}

// Only the first line of a chunk can be longer than what is read at once.
static struct error *check_first_line(const struct text_reading *reading, struct str chunk,
                                      struct str added)
{
    const struct limits *limits = reading->input->context->limits;
    const char *end = str_find_char(added, '\n') ?: str_end(added);
    if ((uint64_t)(end - chunk.ptr) <= limits->max[LIMIT_LINE])
        return NULL;
    return error_at_place("byte", reading->offset - chunk.len, limits_error(limits, LIMIT_LINE));
}

static struct error *text_take(void *arg, struct pipeline_job job, bool *taken)
{
    struct text_reading *reading = arg;
    struct text_job *own = &reading->jobs[job.worker];
    chunk_begin(reading, own);
    size_t got;
    do {
        TRY(chunk_extend(reading, own, &got));
        struct str added = str_skip(own->chunk, own->chunk.len - got);
        TRY(check_first_line(reading, own->chunk, added));
        const char *last_end = str_find_last_char(added, '\n');
        if (last_end) {
            buffer_add(&reading->rest, str_between(last_end + 1, str_end(added)));
            own->chunk.len -= reading->rest.len;
            *taken = true;
            return NULL;
        }
    } while (got);

    own->lacks_line_end = true;
    *taken = own->chunk.len && !input_is_cut_short(reading->input);
    if (reading->mapped.len)
        buffer_add(&own->copy, own->chunk);
    buffer_add_char(&own->copy, '\n');
    own->chunk = buffer_str(&own->copy);
    return NULL;
}

static struct error *text_work(void *arg, struct pipeline_job job)
{
    struct text_reading *reading = arg;
    struct text_job *own = &reading->jobs[job.worker];
    if (!own->worker) // with a margin, so that no two workers write to one cache line
        own->worker = memory_new(1, reading->parser->worker_size + CACHE_LINE);
    if (reading->parser->scan)
        reading->parser->scan(own->worker, own->chunk);
    return NULL;
}

static struct error *take_refusal(struct text_lines *lines)
{
    struct error *refusal = lines->refusal;
    lines->refusal = NULL;
    return refusal;
}

static struct error *text_commit(void *arg, struct pipeline_job job)
{
    struct text_reading *reading = arg;
    struct text_job *own = &reading->jobs[job.worker];
    reading->lines->ends_mid_line = own->lacks_line_end;
    TRY(reading->parser->parse(reading->parser->arg, own->worker, own->chunk));
    TRY(take_refusal(reading->lines));
    size_t done = own->copy.len ? 0 : (size_t)(str_end(own->chunk) - reading->mapped.ptr);
    done -= done % RELEASE_STEP;
    if (done > reading->released) {
        input_release(reading->input,
                      str_skip(str_first(reading->mapped, done), reading->released));
        reading->released = done;
    }
    return NULL;
}

struct error *text_parse(struct input *input, unsigned threads, const struct text_parser *parser,
                         struct text_lines *lines)
{
    struct text_reading reading = {.input = input, .parser = parser, .lines = lines};
    struct str start;
    TRY(stream_peek(input->stream, CHUNK_SIZE, &start));
    start.len = MIN(start.len, (size_t)CHUNK_SIZE);
    reading.ends_lines_with_cr = !str_find_char(start, '\n') && str_find_char(start, '\r');
    if (!reading.ends_lines_with_cr)
        input_map(input, &reading.mapped);
    struct pipeline pipeline = {
        .arg = &reading, .take = text_take, .work = text_work, .commit = text_commit};
    struct error *err = pipeline_run(&pipeline, MIN(threads, (unsigned)MAX_THREADS));

    for (struct text_job *job = reading.jobs; job < reading.jobs + MAX_THREADS; job++) {
        if (job->worker && parser->worker_deinit)
            parser->worker_deinit(job->worker);
        free(job->worker);
        buffer_deinit(&job->copy);
    }
    buffer_deinit(&reading.rest);
    return err;
}

// Of the sequence at the start of `text`, or 0. With each colour grep also erases the rest of the
// line ("K"), and a shell switches modes around a command ("h" and "l").
static size_t terminal_code_length(struct str text)
{
    if (!str_starts_with(text, "\033["))
        return 0;
    size_t end = 2;
    while (end < text.len && text.ptr[end] >= '0' && text.ptr[end] <= '?')
        end++;
    return end < text.len && str_find_char(STR("mKhl"), text.ptr[end]) ? end + 1 : 0;
}

static struct str copy_plain(struct str text, bool changes_spaces, struct buffer *scratch)
{
    scratch->len = 0;
    while (text.len) {
        size_t taken = terminal_code_length(text);
        if (!taken) {
            bool is_space = changes_spaces && str_starts_with(text, NO_BREAK_SPACE);
            buffer_add(scratch, is_space ? STR(" ") : str_first(text, 1));
            taken = is_space ? strlen(NO_BREAK_SPACE) : 1;
        }
        text = str_skip(text, taken);
    }
    return (struct str){buffer_c_str(scratch), scratch->len};
}

struct str text_plain(struct str text, struct buffer *scratch)
{
    bool may_change = str_find_char(text, '\033') || str_find_char(text, NO_BREAK_SPACE[0]);
    return may_change ? copy_plain(text, true, scratch) : text;
}

struct str text_without_colours(struct str text, struct buffer *scratch)
{
    return str_find_char(text, '\033') ? copy_plain(text, false, scratch) : text;
}

bool text_is_separated_number(struct str word)
{
    enum { NO_BREAK = 0xa0, THIN_SPACE = 0x2009, APOSTROPHE = 0x2019, NARROW_NO_BREAK = 0x202f };
    word = str_skip(word, str_starts_with(word, "-"));
    if (!word.len || !char_is_digit(word.ptr[0]) || !char_is_digit(word.ptr[word.len - 1]))
        return false;
    bool has_separator = false;
    while (word.len) {
        uint32_t c = utf8_take(&word);
        if (c == ',' || c == '.' || c == '\'' || c == '_' || c == NO_BREAK || c == THIN_SPACE ||
            c == APOSTROPHE || c == NARROW_NO_BREAK)
            has_separator = true;
        else if (c < '0' || c > '9')
            return false;
    }
    return has_separator;
}

enum { EXCERPT_LENGTH = 60 };

char *text_excerpt(struct str line)
{
    line = str_trim(line);
    struct str start = utf8_first(line, EXCERPT_LENGTH);
    CLEANUP(buffer_deinit) struct buffer shown = {0};
    utf8_add_printable(&shown, start);
    return memory_printf("\"%s%s\"", buffer_c_str(&shown), start.len < line.len ? "..." : "");
}

static char *describe_line(const struct text_lines *lines, struct str line, const char *cause)
{
    AUTO_FREE char *excerpt = text_excerpt(line);
    return memory_printf("line %" PRIu64 ": %s: %s", lines->number, cause, excerpt);
}

void text_skip_line(struct text_lines *lines, struct str line, const char *cause)
{
    if (!lines->skipped++)
        lines->first_skipped = describe_line(lines, line, cause);
}

void text_refuse_line(struct text_lines *lines, struct str line, const char *cause)
{
    if (lines->refusal)
        return;
    AUTO_FREE char *description = describe_line(lines, line, cause);
    lines->refusal = error_new("%s", description);
}

void text_refuse_unless_cut(struct text_lines *lines, struct str line, const char *cause)
{
    if (lines->ends_mid_line)
        lines->is_cut = true;
    else
        text_refuse_line(lines, line, cause);
}

struct error *text_lines_finish(struct text_lines *lines, struct profile *profile,
                                bool read_any_sample, struct warnings *warnings)
{
    TRY(take_refusal(lines));
    if (lines->skipped && !read_any_sample)
        return error_new("%s, and no other line holds a sample; check that it is a profile, "
                         "or name its format with %s",
                         lines->first_skipped, setting_name(SETTING_FORMAT));
    if (lines->is_cut && !read_any_sample)
        return error_new("line %" PRIu64 ": the text is cut short before its first whole sample",
                         lines->number);
    if (lines->skipped)
        warnings_add(warnings, WARNING_LOSS, "skipped %" PRIu64 " line%s%s %s", lines->skipped,
                     number_plural(lines->skipped), lines->skipped > 1 ? ", first at" : ", at",
                     lines->first_skipped);
    if (lines->is_cut) {
        profile->is_complete = false;
        warnings_add(warnings, WARNING_LOSS,
                     "line %" PRIu64 ": the text is cut short; only the samples before the cut "
                     "were read",
                     lines->number);
    }
    return NULL;
}

void text_lines_deinit(struct text_lines *lines)
{
    free(lines->first_skipped);
    error_free(lines->refusal);
    *lines = (struct text_lines){0};
}

struct line_walk {
    struct text_lines *lines;
    line_parser *parse;
    void *arg;
    struct buffer plain;
};

static struct error *walk_lines(void *arg, void *worker, struct str chunk)
{
    struct line_walk *walk = arg;
    chunk = text_plain(chunk, &walk->plain);
    while (chunk.len && !walk->lines->refusal) {
        struct str line = utf8_without_mark(str_trim_end(str_take_until(&chunk, '\n')));
        walk->lines->number++;
        struct error *err = walk->parse(walk->arg, line);
        if (err)
            return error_at_place("line", walk->lines->number, err);
    }
    return NULL;
}

struct error *text_parse_lines(struct input *input, struct text_lines *lines, line_parser *parse,
                               void *arg)
{
    struct line_walk walk = {lines, parse, arg};
    struct text_parser parser = {.arg = &walk, .parse = walk_lines};
    struct error *err = text_parse(input, 1, &parser, lines);
    buffer_deinit(&walk.plain);
    return err;
}

struct str text_take_line(struct str *head)
{
    size_t len = 0;
    while (len < head->len && head->ptr[len] != '\n' && head->ptr[len] != '\r')
        len++;
    struct str line = str_first(*head, len);
    *head = str_skip(*head, len);
    *head = str_skip(*head, str_starts_with(*head, "\r\n") ? 2 : head->len > 0);
    return utf8_without_mark(str_trim_end(line));
}

uint32_t text_find_metric(const struct profile *profile, struct str name)
{
    for (uint32_t id = 0; id < profile->samples.metrics.len; id++)
        if (str_equal(profile_string(profile, profile->samples.metrics.items[id].name), name))
            return id;
    return NO_ID;
}

struct error *text_add_metric(struct profile *profile, struct str name, uint32_t *metric)
{
    *metric = text_find_metric(profile, name);
    if (*metric != NO_ID)
        return NULL;
    if (profile->samples.metrics.len == TEXT_MAX_METRICS)
        return error_new("there are more than %d metrics", TEXT_MAX_METRICS);
    *metric = profile_add_metric(profile, name, STR(UNIT_COUNT));
    return NULL;
}

bool text_parse_address(struct str text, uint64_t *address)
{
    return str_starts_with(text, "0x") && number_parse_hex(str_skip(text, 2), address);
}

const char *text_find_last(struct str text, const char *wanted)
{
    for (size_t at = text.len; at--;)
        if (text.ptr[at] == wanted[0] && str_starts_with(str_skip(text, at), wanted))
            return text.ptr + at;
    return NULL;
}
