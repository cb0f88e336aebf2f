#include "base/context.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/setting.h"

// Real profiles, as text, decompress to between 10 and 100 times their size.
enum { MAX_EXPANSION_RATIO = 256, MIB = 1 << 20 };

const struct limits default_limits = {
    .max = {[LIMIT_LINE] = (uint64_t)256 * MIB,
            [LIMIT_DEPTH] = 1 << 20,
            [LIMIT_NESTING] = 1 << 16,
            [LIMIT_UNPACKED] = (uint64_t)256 * MIB},
    .scales_with_input = true,
};

const struct context default_context = {.limits = &default_limits, .threads = 1};

static const struct {
    const char *excess, *unit;
    enum setting setting;
} wordings[LIMIT_COUNT] = {
    [LIMIT_LINE] = {"a line or string is longer than", "bytes", SETTING_MAX_LINE},
    [LIMIT_DEPTH] = {"a stack is deeper than", "frames", SETTING_MAX_DEPTH},
    [LIMIT_NESTING] = {"values are nested deeper than", "levels", SETTING_MAX_NESTING},
    [LIMIT_UNPACKED] = {"the data unpacks to more than", "bytes", SETTING_MAX_UNPACKED},
};

struct error *limits_error(const struct limits *limits, enum limit limit)
{
    uint64_t max = limits->max[limit];
    bool is_in_mib = !strcmp(wordings[limit].unit, "bytes") && max % MIB == 0;
    return error_as(ERROR_LIMIT, error_new("%s the limit of %" PRIu64 " %s; %s raises it",
                                           wordings[limit].excess, is_in_mib ? max / MIB : max,
                                           is_in_mib ? "MiB" : wordings[limit].unit,
                                           setting_name(wordings[limit].setting)));
}

struct error *limits_check_unpacked(const struct limits *limits, uint64_t source_size,
                                    uint64_t expanded_size)
{
    if (expanded_size <= limits->max[LIMIT_UNPACKED])
        return NULL;
    if (!limits->scales_with_input)
        return limits_error(limits, LIMIT_UNPACKED);
    if (expanded_size / MAX_EXPANSION_RATIO <= source_size)
        return NULL;
    return error_as(ERROR_LIMIT,
                    error_new("the data unpacks to more than the limit of %d times its size; "
                              "%s SIZE raises it",
                              MAX_EXPANSION_RATIO, setting_name(SETTING_MAX_UNPACKED)));
}

void warnings_add(struct warnings *warnings, enum warning_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VEC_PUSH(&warnings->list, {kind, memory_vprintf(format, arguments)});
    va_end(arguments);
}

void warnings_move(struct warnings *warnings, const char *where, struct warnings *from)
{
    VEC_EACH (warning, &from->list)
        warnings_add(warnings, warning->kind, "%s%s%s", where ? where : "", where ? ": " : "",
                     warning->message);
    warnings_deinit(from);
}

// A warning may start with a share, which differs a little from one time to the next.
static const char *after_share(const char *message)
{
    const char *rest = message + strspn(message, "0123456789.");
    return *rest == '%' ? rest : message;
}

void warnings_drop_repeats(struct warnings *warnings, struct warnings *said)
{
    size_t known = said->list.len, kept = 0;
    VEC_EACH (warning, &warnings->list) {
        bool is_repeat = false;
        for (size_t i = 0; i < known; i++)
            is_repeat |=
                !strcmp(after_share(said->list.items[i].message), after_share(warning->message));
        if (is_repeat) {
            free(warning->message);
        } else {
            warnings_add(said, warning->kind, "%s", warning->message);
            warnings->list.items[kept++] = *warning;
        }
    }
    warnings->list.len = kept;
}

void warnings_deinit(struct warnings *warnings)
{
    VEC_EACH (warning, &warnings->list)
        free(warning->message);
    VEC_FREE(&warnings->list);
}
