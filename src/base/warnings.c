#include "base/warnings.h"

#include "base/memory.h"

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

void warnings_deinit(struct warnings *warnings)
{
    VEC_EACH (warning, &warnings->list)
        free(warning->message);
    VEC_FREE(&warnings->list);
}
