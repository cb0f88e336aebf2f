#include "json/window.h"

#include <inttypes.h>

#include "base/memory.h"

enum {
    WINDOW_SIZE = 64 << 10,
    PADDING = 8, // for the NUL, and for reading a word at a time
};

static void reader_init(struct json_reader *json, size_t window_size, const struct limits *limits)
{
    char *window = NEW(char, window_size + PADDING);
    *json = (struct json_reader){
        .at = window,
        .end = window,
        .awaits_value = true,
        .window = window,
        .line = 1,
        .max_open = limits->max[LIMIT_NESTING],
        .limits = limits,
    };
}

void json_reader_init_text(struct json_reader *json, struct str text)
{
    // A file may hold very many short texts.
    reader_init(json, MIN(text.len, (size_t)WINDOW_SIZE), &default_limits);
    json->text = text;
}

void json_reader_init(struct json_reader *json, struct input *input)
{
    reader_init(json, WINDOW_SIZE, input->context->limits);
    json->input = input;
}

void json_reader_deinit(struct json_reader *json)
{
    buffer_deinit(&json->closers);
    buffer_deinit(&json->scratch);
    free(json->window);
    error_free(json->error);
    *json = (struct json_reader){0};
}

// From here on the reader sees an input that has ended, so that no fast path need test `failed`.
static void json_stop(struct json_reader *json, struct error *err)
{
    json->error = err;
    json->failed = json->has_ended = true;
    json->at = json->end;
}

bool json_refill(struct json_reader *json, size_t size)
{
    if (json->has_ended)
        return (size_t)(json->end - json->at) >= size;
    size_t kept = (size_t)(json->end - json->at);
    json->window_offset += (uint64_t)(json->at - json->window);
    memmove(json->window, json->at, kept);

    size_t room = WINDOW_SIZE - kept;
    size_t got = 0;
    struct error *err = NULL;
    if (json->input) {
        err = input_read(json->input, json->window + kept, room, &got);
    } else {
        got = MIN(room, json->text.len);
        memcpy(json->window + kept, json->text.ptr, got);
        json->text = str_skip(json->text, got);
    }
    json->has_ended = got < room;
    json->window[kept + got] = '\0';
    json->at = json->window;
    json->end = json->window + kept + got;
    if (err)
        json_stop(json, err);
    return (size_t)(json->end - json->at) >= size;
}

char json_skip_space(struct json_reader *json)
{
    do {
        const char *at = json->at;
        for (; *at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'; at++)
            json->line += *at == '\n';
        json->at = at;
    } while (json->at == json->end && json_refill(json, 1));
    return *json->at;
}

bool json_seek(struct json_reader *json, const char *marker)
{
    size_t size = strlen(marker);
    for (; json_need(json, size); json->at++) {
        if (*json->at == *marker && !memcmp(json->at, marker, size)) {
            json->at += size;
            return json->awaits_value = true;
        }
        json->line += *json->at == '\n';
    }
    json->at = json->end;
    return false;
}

void json_fail(struct json_reader *json, const char *format, ...)
{
    if (json->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *cause = memory_vprintf(format, arguments);
    va_end(arguments);

    uint64_t offset = json->window_offset + (uint64_t)(json->at - json->window);
    if (json->line == 1)
        json_stop(json, error_new("byte %" PRIu64 ": %s", offset, cause));
    else
        json_stop(json,
                  error_new("line %" PRIu64 ", byte %" PRIu64 ": %s", json->line, offset, cause));
}

void json_fail_expecting(struct json_reader *json, const char *expected)
{
    if (json->failed)
        return;
    uint8_t found = (uint8_t)*json->at;
    json->is_cut = json->at == json->end;
    if (json->is_cut)
        json_fail(json, "the JSON is cut short");
    else if (found > ' ' && found < 0x7f)
        json_fail(json, "expected %s, but found '%c'", expected, found);
    else
        json_fail(json, "expected %s, but found the byte 0x%02x", expected, found);
}

void json_fail_at_limit(struct json_reader *json, enum limit limit)
{
    struct error *excess = limits_error(json->limits, limit);
    json_fail(json, "%s", excess->message);
    error_free(excess);
}

struct error *json_check(const struct json_reader *json)
{
    if (!json->error)
        return NULL;
    struct error *copy = error_as(json->error->kind, error_new("%s", json->error->message));
    copy->code = json->error->code;
    return copy;
}

struct error *json_finish(struct json_reader *json)
{
    json_next_char(json);
    if (json->at < json->end)
        json_fail_expecting(json, "nothing after the JSON");
    return json_check(json);
}
