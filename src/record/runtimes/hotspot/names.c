#include "record/runtimes/hotspot/names.h"

#include "formats/common/java.h"

// A class that is made at run time has its address in its name, and a lambda's also has a number.
static struct str steady_class_name(struct str class)
{
    const char *lambda = str_find(class, "$$Lambda"), *address = str_find(class, "+0x");
    if (lambda)
        return str_between(class.ptr, lambda + strlen("$$Lambda"));
    return address ? str_between(class.ptr, address) : class;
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

// As the reader of JFR names them: "java.util.HashMap.get(java.lang.Object)". A class has only its
// file's base name, and the folders are taken to be its package's.
static void name_method(struct profile *profile, struct java_method *method)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    java_add_class(&text, steady_class_name(method->class));
    buffer_printf(&text, ".%.*s", STR_ARGS(method->name));
    java_add_arguments(&text, method->signature);
    method->function = profile_intern(profile, buffer_str(&text));
    method->flags = FRAME_SYMBOL | flags_of_class(method->class);
    if (!method->source.len)
        return;
    text.len = 0;
    buffer_add(&text, str_drop_last(method->class, str_base_name(method->class).len));
    buffer_add(&text, str_base_name(method->source));
    method->file = profile_intern(profile, buffer_str(&text));
}

static uint32_t scope_location(struct runtime_host *host, struct code_table *code,
                               const struct scope *scope, uint32_t flags)
{
    struct java_method *method = &code->methods.list.items[scope->method];
    if (!method->function)
        name_method(host->profile, method);
    struct frame frame = {method->function, method->file, scope->line, method->flags | flags,
                          .language = LANGUAGE_JAVA};
    return runtime_frame(host, frame).location;
}

static uint32_t other_location(struct runtime_host *host, struct code_table *code,
                               const struct java_frame *frame)
{
    if (frame->kind == JAVA_INTERPRETED)
        return scope_location(host, code, &frame->scope, 0);
    if (frame->kind == JAVA_DOUBTFUL)
        return runtime_doubt(host).location;
    bool is_stub = frame->kind == JAVA_STUB;
    struct str name = is_stub ? frame->site.stub_name : STR(MARK_TRUNCATED);
    struct frame named = {profile_intern(host->profile, name),
                          .flags = is_stub ? FRAME_MACHINERY : 0};
    return runtime_frame(host, named).location;
}

void names_add_frame(struct runtime_host *host, struct code_table *code,
                     const struct java_frame *frame, struct unwound_stack *stack)
{
    if (frame->kind != JAVA_COMPILED) {
        VEC_PUSH(&stack->frames, {frame->pc, frame->sp, other_location(host, code, frame)});
        return;
    }
    for (uint32_t i = 0; i < frame->site.scope_count; i++) {
        struct scope *scope = &code->scopes.items[frame->site.first_scope + i];
        bool is_inlined = i + 1 < frame->site.scope_count;
        if (scope->location == NO_ID)
            scope->location =
                scope_location(host, code, scope, FRAME_JIT | (is_inlined ? FRAME_INLINED : 0));
        VEC_PUSH(&stack->frames, {frame->pc, frame->sp, scope->location});
    }
}
