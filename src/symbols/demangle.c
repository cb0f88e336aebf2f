#include "symbols/demangle.h"

#include <setjmp.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

// Back references let a short symbol stand for a name of exponential length.
enum { MAX_NAME_LENGTH = 64 << 10 };

struct sink {
    struct buffer *name;
    jmp_buf too_long;
};

static void sink_add(const char *text, size_t size, void *arg)
{
    struct sink *sink = arg;
    if (sink->name->len + size > MAX_NAME_LENGTH)
        longjmp(sink->too_long, 1);
    buffer_add_bytes(sink->name, text, size);
}

static bool demangle_into(const char *symbol, int options, struct buffer *name)
{
    struct sink sink = {.name = name};
    if (setjmp(sink.too_long))
        return false;
    // Rust's older symbols are also valid C++ ones, so Rust goes first.
    name->len = 0;
    if (rust_demangle_callback(symbol, 0, sink_add, &sink))
        return true;
    name->len = 0;
    return cplus_demangle_v3_callback(symbol, options, sink_add, &sink);
}

struct str demangle(const char *symbol, bool with_arguments, struct buffer *scratch)
{
    struct str plain = str_of(symbol);
    if (!str_starts_with(plain, "_Z") && !str_starts_with(plain, "_R"))
        return plain;
    // Some symbols can be read only as far as their arguments.
    if ((with_arguments && demangle_into(symbol, DMGL_PARAMS | DMGL_RET_DROP, scratch)) ||
        demangle_into(symbol, 0, scratch))
        return buffer_str(scratch);
    return plain;
}
