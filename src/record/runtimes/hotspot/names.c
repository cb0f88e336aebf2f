#include "record/runtimes/hotspot/names.h"

#include "formats/common/java.h"

#define MARK_PARKED "[frames in heap]"

// A class that is made at run time has its address in its name, and a lambda's also has a number.
static struct str steady_class_name(struct str class)
{
    const char *lambda = str_find(class, "$$Lambda"), *address = str_find(class, "+0x");
    if (lambda)
        return str_between(class.ptr, lambda + strlen("$$Lambda"));
    return address ? str_between(class.ptr, address) : class;
}

// Compilers number a class's lambdas, as in "lambda$main$3", so a new one would rename the rest.
static struct str steady_method_name(struct str name)
{
    struct str stem = name;
    while (stem.len && char_is_digit(str_end(stem)[-1]))
        stem.len--;
    bool is_lambda = str_find(name, "lambda$") || str_starts_with(name, "$anonfun$");
    return is_lambda && str_ends_with(stem, "$") ? str_drop_last(stem, 1) : name;
}

// Java's own stack traces leave out the glue of lambdas and method handles too.
static uint32_t flags_of_class(struct str class)
{
    static const char *const library[] = {"java/",    "javax/",  "jdk/",   "sun/",
                                          "com/sun/", "kotlin/", "scala/", NULL};
    bool is_glue = str_find(class, "$$Lambda") ||
                   (str_starts_with(class, "java/lang/invoke/") &&
                    (str_find(class, "+0x") || str_ends_with(class, "$Holder")));
    return (is_glue ? FRAME_MACHINERY : 0) |
           (str_starts_with_any(class, library) ? FRAME_LIBRARY : 0);
}

// As the reader of JFR names them: "java.util.HashMap.get(java.lang.Object)".
static void name_method(const struct java_namer *namer, struct java_method *method)
{
    struct profile *profile = namer->host->profile;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    java_add_class(&text, steady_class_name(method->class));
    buffer_add_char(&text, '.');
    buffer_add(&text, steady_method_name(method->name));
    java_add_arguments(&text, method->signature);
    method->function = profile_intern(profile, buffer_str(&text));
    method->flags = FRAME_SYMBOL | flags_of_class(method->class);
    if (!method->source.len)
        return;
    text.len = 0;
    buffer_add(&text, str_drop_last(method->class, str_base_name(method->class).len));
    buffer_add(&text, str_base_name(method->source));
    if (!(method->flags & FRAME_LIBRARY))
        source_roots_resolve(namer->sources, &text);
    method->file = profile_intern(profile, buffer_str(&text));
}

static uint32_t scope_location(const struct java_namer *namer, const struct scope *scope,
                               uint32_t flags)
{
    struct java_method *method = &namer->code->methods.list.items[scope->method];
    if (!method->function)
        name_method(namer, method);
    struct frame frame = {method->function, method->file, scope->line, method->flags | flags,
                          .language = LANGUAGE_JAVA};
    return runtime_frame(namer->host, frame).location;
}

static uint32_t other_location(const struct java_namer *namer, const struct java_frame *frame)
{
    if (frame->kind == JAVA_INTERPRETED)
        return scope_location(namer, &frame->scope, 0);
    if (frame->kind == JAVA_DOUBTFUL)
        return runtime_doubt(namer->host).location;
    bool is_stub = frame->kind == JAVA_STUB;
    struct str name = is_stub ? frame->site.stub_name : STR(MARK_PARKED);
    struct frame named = {profile_intern(namer->host->profile, name),
                          .flags = is_stub ? FRAME_MACHINERY : FRAME_LIBRARY};
    return runtime_frame(namer->host, named).location;
}

void names_add_frame(const struct java_namer *namer, const struct java_frame *frame,
                     struct unwound_stack *stack)
{
    if (frame->kind != JAVA_COMPILED) {
        VEC_PUSH(&stack->frames, {frame->pc, frame->sp, other_location(namer, frame)});
        return;
    }
    for (uint32_t i = 0; i < frame->site.scope_count; i++) {
        struct scope *scope = &namer->code->scopes.items[frame->site.first_scope + i];
        bool is_inlined = i + 1 < frame->site.scope_count;
        if (scope->location == NO_ID)
            scope->location =
                scope_location(namer, scope, FRAME_JIT | (is_inlined ? FRAME_INLINED : 0));
        VEC_PUSH(&stack->frames, {frame->pc, frame->sp, scope->location});
    }
}
