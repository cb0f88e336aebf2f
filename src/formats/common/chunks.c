#include "formats/common/chunks.h"

#include "base/memory.h"
#include "base/pipeline.h"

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
