#include "base/error.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct error *(error_new)(const char *format, ...)
{
    struct error *err = NEW(struct error, 1);
    va_list arguments;
    va_start(arguments, format);
    err->message = memory_vprintf(format, arguments);
    va_end(arguments);
    return err;
}

struct error *(error_from_errno)(const char *format, ...)
{
    int code = errno;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *action = memory_vprintf(format, arguments);
    va_end(arguments);

    const char *cause = strerror(code);
    struct error *err = error_new("%s: %c%s", action, tolower(cause[0]), cause + 1);
    err->code = code;
    return err;
}

struct error *error_at(const char *where, struct error *err)
{
    if (err) {
        AUTO_FREE char *cause = err->message;
        err->message = memory_printf("%s: %s", where, cause);
    }
    return err;
}

struct error *error_at_place(const char *unit, uint64_t number, struct error *err)
{
    if (!err)
        return NULL;
    AUTO_FREE char *place = memory_printf("%s %ju", unit, (uintmax_t)number);
    return error_at(place, err);
}

void error_free(struct error *err)
{
    if (err)
        free(err->message);
    free(err);
}
