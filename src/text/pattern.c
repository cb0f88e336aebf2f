#include "text/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memory.h"

struct pattern {
    char *source;
    pcre2_code *code;
    pcre2_match_data *match;
};

struct description {
    PCRE2_UCHAR text[160];
};

static struct description describe(int code)
{
    struct description description;
    pcre2_get_error_message(code, description.text, sizeof description.text);
    return description;
}

static struct error *compile(struct str source, uint32_t flags, struct pattern **pattern)
{
    int status;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)source.ptr, source.len,
                      flags | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &status, &offset, NULL);
    if (!code)
        return error_new("bad pattern '%.*s' at offset %zu: %s", STR_ARGS(source), offset,
                         describe(status).text);
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); // where this fails, the interpreter matches
    pcre2_match_data *match = pcre2_match_data_create(2, NULL);
    if (!match)
        memory_exhausted();
    *pattern = NEW(struct pattern, 1);
    **pattern = (struct pattern){memory_printf("%.*s", STR_ARGS(source)), code, match};
    return NULL;
}

struct error *pattern_new(struct str source, struct pattern **pattern)
{
    return compile(source, 0, pattern);
}

struct error *pattern_new_for_lines(struct str source, struct pattern **pattern)
{
    return compile(source, PCRE2_MULTILINE, pattern);
}

static struct error *match_from(struct pattern *pattern, struct str text, size_t start,
                                bool *matches)
{
    PCRE2_SPTR subject = (PCRE2_SPTR)(text.ptr ? text.ptr : "");
    int status = pcre2_match(pattern->code, subject, text.len, start, 0, pattern->match, NULL);
    if (status == PCRE2_ERROR_JIT_STACKLIMIT)
        status = pcre2_match(pattern->code, subject, text.len, start, PCRE2_NO_JIT, pattern->match,
                             NULL);
    if (status < 0 && status != PCRE2_ERROR_NOMATCH)
        return error_new("pattern '%s' is too costly to match: %s", pattern->source,
                         describe(status).text);
    *matches = status >= 0;
    return NULL;
}

struct error *pattern_match(struct pattern *pattern, struct str text, bool *matches)
{
    return match_from(pattern, text, 0, matches);
}

bool pattern_has_group(const struct pattern *pattern)
{
    uint32_t count = 0;
    pcre2_pattern_info(pattern->code, PCRE2_INFO_CAPTURECOUNT, &count);
    return count > 0;
}

struct error *pattern_find_last_group(struct pattern *pattern, struct str text, struct str *group)
{
    *group = (struct str){0};
    for (size_t start = 0; start < text.len;) {
        bool matches;
        TRY(match_from(pattern, text, start, &matches));
        if (!matches)
            break;
        const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(pattern->match);
        if (bounds[2] != PCRE2_UNSET && bounds[2] < bounds[3])
            *group = str_between(text.ptr + bounds[2], text.ptr + bounds[3]);
        start = MAX(bounds[1], start + 1);
    }
    return NULL;
}

const char *pattern_source(const struct pattern *pattern)
{
    return pattern->source;
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    free(pattern->source);
    free(pattern);
}
