#include "formats/common/lines.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "formats/common/chunks.h"
#include "text/utf8.h"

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
                         "or name its format with --format",
                         skipped->first);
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
