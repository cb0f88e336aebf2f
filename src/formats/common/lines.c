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
};

struct text_reading {
    struct input *input;
    const struct text_parser *parser;
    struct text_job jobs[MAX_THREADS];
    struct str mapped;  // the whole text, if it needs no copying
    size_t released;    // of it
    struct buffer rest; // what followed the last chunk's final line feed
    uint64_t offset;
    bool ends_lines_with_cr, ends_mid_line;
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

    reading->ends_mid_line |= own->chunk.len > 0;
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

static struct error *text_commit(void *arg, struct pipeline_job job)
{
    struct text_reading *reading = arg;
    struct text_job *own = &reading->jobs[job.worker];
    TRY(reading->parser->parse(reading->parser->arg, own->worker, own->chunk));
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
                         bool *ends_mid_line)
{
    struct text_reading reading = {.input = input, .parser = parser};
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
    if (ends_mid_line)
        *ends_mid_line = reading.ends_mid_line;
    return err;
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

void skipped_lines_add(struct skipped_lines *skipped, uint64_t line_number, struct str line,
                       const char *cause)
{
    if (skipped->count++)
        return;
    AUTO_FREE char *excerpt = text_excerpt(line);
    skipped->first = memory_printf("line %" PRIu64 ": %s: %s", line_number, cause, excerpt);
}

struct error *skipped_lines_report(const struct skipped_lines *skipped, bool read_any_sample,
                                   struct warnings *warnings)
{
    if (!skipped->count)
        return NULL;
    if (!read_any_sample)
        return error_new("%s, and no other line holds a sample; check that it is a profile, "
                         "or name its format with %s",
                         skipped->first, setting_name(SETTING_FORMAT));
    warnings_add(warnings, WARNING_LOSS, "skipped %" PRIu64 " line%s%s %s", skipped->count,
                 number_plural(skipped->count), skipped->count > 1 ? ", first at" : ", at",
                 skipped->first);
    return NULL;
}

void skipped_lines_deinit(struct skipped_lines *skipped)
{
    free(skipped->first);
    *skipped = (struct skipped_lines){0};
}

struct line_walk {
    struct text_lines *lines;
    line_parser *parse;
    void *arg;
};

static struct error *walk_lines(void *arg, void *worker, struct str chunk)
{
    struct line_walk *walk = arg;
    while (chunk.len) {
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
    return text_parse(input, 1, &parser, &lines->ends_mid_line);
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
