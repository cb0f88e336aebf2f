#include "symbols/jit/names.h"

#include "text/url.h"

static const char *const javascript_tags[] = {
    "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:", NULL};

bool jit_name_is_javascript(struct str name)
{
    return str_starts_with_any(name, javascript_tags);
}

bool jit_name_is_pythons(struct str name)
{
    return str_starts_with(name, "py::");
}

// Removes `separator` and a number from the end.
static bool take_last_number(struct str *text, char separator, uint32_t *number)
{
    const char *at = str_find_last_char(*text, separator);
    int64_t value;
    if (!at || !number_parse_int(str_between(at + 1, str_end(*text)), &value) || value < 0 ||
        value > UINT32_MAX)
        return false;
    *number = (uint32_t)value;
    *text = str_between(text->ptr, at);
    return true;
}

// "~" is the interpreter, and "^", "+" and "*" are ever better compilers. An "o" before it is for
// code that was entered in the middle of a loop, and a quote after it for that of one closure.
static struct str without_tier(struct str name)
{
    static const char *const tiers[] = {"~", "^", "+", "*", "o+", "o*"};
    for (size_t i = 0; i < COUNT_OF(tiers); i++) {
        if (str_take_prefix(&name, tiers[i])) {
            str_take_prefix(&name, "'");
            break;
        }
    }
    return name;
}

// WebAssembly's names end in the function's index and its compiler.
static struct str without_wasm_tier(struct str name)
{
    uint32_t index;
    if (str_ends_with(name, "-liftoff") || str_ends_with(name, "-turbofan")) {
        name = str_between(name.ptr, str_find_last_char(name, '-'));
        take_last_number(&name, '-', &index);
    }
    return name;
}

// Both a function, such as "get size", and a path may have spaces.
static const char *space_before_file(struct str text)
{
    static const char *const starts[] = {" /", " file:", " node:", NULL};
    for (struct str rest = text; rest.len; rest = str_skip(rest, 1))
        if (rest.ptr[0] == ' ' && str_starts_with_any(rest, starts))
            return rest.ptr;
    return str_find_last_char(text, ' ');
}

static struct frame javascript_frame(struct profile *profile, struct str name)
{
    struct frame frame = {.flags = FRAME_JIT, .language = LANGUAGE_JAVASCRIPT};
    str_take_until(&name, ':');
    name = without_tier(name);
    struct str text = name;
    // Old versions give no column.
    bool has_line = take_last_number(&text, ':', &frame.line);
    take_last_number(&text, ':', &frame.line);
    const char *space = has_line ? space_before_file(text) : NULL;
    if (space) {
        CLEANUP(buffer_deinit) struct buffer path = {0};
        struct str file = str_between(space + 1, str_end(text));
        name = str_between(text.ptr, space);
        frame.file = profile_intern(profile, url_as_path(file, &path));
        if (str_starts_with(file, "node:") || str_starts_with(file, "internal/"))
            frame.flags |= FRAME_LIBRARY;
    } else {
        name = without_wasm_tier(name);
    }
    frame.start_line = frame.line = frame.file ? frame.line : 0;
    frame.function = profile_intern(profile, name.len ? name : STR("(anonymous)"));
    return frame;
}

static struct frame python_frame(struct profile *profile, struct str name)
{
    name = str_skip(name, strlen("py::"));
    struct frame frame = {.flags = FRAME_JIT, .language = LANGUAGE_PYTHON};
    frame.function = profile_intern(profile, str_take_until(&name, ':'));
    frame.file = profile_intern(profile, name);
    if (str_starts_with(name, "<frozen "))
        frame.flags |= FRAME_LIBRARY;
    return frame;
}

// The assembly stands in brackets between the result's type and the method.
static bool read_dotnet_method(struct str *name, struct frame *frame)
{
    static const char *const libraries[] = {"System.", "Microsoft.", NULL};
    const char *start = str_find(*name, " [");
    struct str assembly = start ? str_between(start + 2, str_end(*name)) : STR("");
    const char *end = str_find(assembly, "] ");
    if (!end || !str_ends_with(*name, "]") || !str_find(assembly, "::"))
        return false;
    struct str method = str_between(end + 2, str_end(*name));
    const char *tier = str_find_last_char(method, '[');
    if (!tier)
        return false;
    // A type from another assembly has that one's name before it, with no space after.
    for (const char *inner; (inner = str_find(str_between(assembly.ptr, end), " ["));)
        assembly = str_between(inner + 2, end);
    *name = str_between(method.ptr, tier);
    frame->language = LANGUAGE_DOTNET;
    frame->flags |= str_starts_with_any(assembly, libraries) ? FRAME_LIBRARY : 0;
    return true;
}

static bool read_dotnet_stub(struct str *name, struct frame *frame)
{
    if (!str_starts_with(*name, "stub<") && !str_starts_with(*name, "stub "))
        return false;
    str_take_word(name); // perhaps with a number, which differs from run to run
    *name = str_trim(*name);
    frame->language = LANGUAGE_DOTNET;
    frame->flags |= FRAME_MACHINERY;
    return true;
}

static bool read_java_method(struct str *name, struct frame *frame)
{
    static const char *const libraries[] = {"java.", "javax.", "jdk.", "sun.", NULL};
    struct str method = *name;
    struct str result = str_take_until(&method, ' '), arguments = method;
    struct str path = str_take_until(&arguments, '(');
    if (!str_ends_with(arguments, ")") || !str_find_char(path, '.') || str_find_char(path, ' ') ||
        str_find_char(path, ':') || str_find_char(result, '(') || str_find_char(result, ':'))
        return false;
    *name = method;
    frame->language = LANGUAGE_JAVA;
    frame->flags |= str_starts_with_any(method, libraries) ? FRAME_LIBRARY : 0;
    return true;
}

struct frame jit_name_frame(struct profile *profile, struct str name)
{
    static const char *const of_v8[] = {"Builtin:", "BytecodeHandler:", "Stub:", NULL};
    if (jit_name_is_javascript(name))
        return javascript_frame(profile, name);
    if (jit_name_is_pythons(name))
        return python_frame(profile, name);
    struct frame frame = {.flags = FRAME_JIT | FRAME_SYMBOL};
    if (str_starts_with(name, "RegExp:") || str_starts_with(name, "RegExp."))
        frame.flags = FRAME_JIT | FRAME_LIBRARY; // its brackets hold no arguments
    else if (str_starts_with_any(name, of_v8))
        frame.flags |= FRAME_LIBRARY;
    else if (!read_dotnet_stub(&name, &frame) && !read_dotnet_method(&name, &frame))
        read_java_method(&name, &frame);
    frame.function = profile_intern(profile, name);
    return frame;
}
