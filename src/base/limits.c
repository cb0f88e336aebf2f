#include "base/limits.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

// Profiles as text unpack to some 10 to 100 times their size.
enum { UNPACKED_PER_BYTE = 256, MIB = 1 << 20 };

static const struct {
    uint64_t by_default;
    const char *excess, *unit, *option;
} rows[LIMIT_COUNT] = {
    [LIMIT_LINE] = {(uint64_t)256 * MIB, "a line or string is longer than", "bytes", "line"},
    [LIMIT_DEPTH] = {1 << 20, "a stack is deeper than", "frames", "depth"},
    [LIMIT_NESTING] = {1 << 16, "values are nested deeper than", "levels", "nesting"},
    [LIMIT_UNPACKED] = {(uint64_t)256 * MIB, "the data unpacks to more than", "bytes", "unpacked"},
};

uint64_t limits_get(const struct limits *limits, enum limit limit)
{
    return limits->chosen[limit] ?: rows[limit].by_default;
}

struct error *limits_error(const struct limits *limits, enum limit limit)
{
    uint64_t most = limits_get(limits, limit);
    bool is_in_mib = !strcmp(rows[limit].unit, "bytes") && most % MIB == 0;
    return error_new(ERROR_BAD_INPUT, "%s the limit of %" PRIu64 " %s; --max-%s raises it",
                     rows[limit].excess, is_in_mib ? most / MIB : most,
                     is_in_mib ? "MiB" : rows[limit].unit, rows[limit].option);
}

struct error *limits_check_unpacked(const struct limits *limits, uint64_t packed, uint64_t unpacked)
{
    if (unpacked <= limits_get(limits, LIMIT_UNPACKED))
        return NULL;
    if (limits->chosen[LIMIT_UNPACKED])
        return limits_error(limits, LIMIT_UNPACKED);
    if (unpacked / UNPACKED_PER_BYTE <= packed)
        return NULL;
    return error_new(ERROR_BAD_INPUT,
                     "the data unpacks to more than the limit of %d times its size; "
                     "--max-unpacked SIZE raises it",
                     UNPACKED_PER_BYTE);
}
