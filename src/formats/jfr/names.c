// Turns the constants of one JFR chunk into a profile's stacks and labels. Many events refer to the
// same constant, so each is converted once and the result is kept with it.

#include "formats/common/java.h"
#include "formats/jfr/jfr.h"

#define LABEL_CLASS "class"

// Beside a frame's flags: its method is C, C++ or the kernel's, and the class is a library.
enum { FRAME_IS_NOT_JAVA = 1 << 30 };

void jfr_names_deinit(struct jfr_names *names)
{
    VEC_FREE(&names->meanings);
    buffer_deinit(&names->text);
    buffer_deinit(&names->part);
    VEC_FREE(&names->locations);
}

typedef void meaning_maker(struct jfr_names *names, const struct jfr_record *record,
                           struct jfr_meaning *meaning);

// All zeros, but for `lacks_parts`, if the field refers to nothing.
static struct jfr_meaning meaning_of(struct jfr_names *names, const struct jfr_record *holder,
                                     enum jfr_role role, meaning_maker *make)
{
    struct jfr_chunk *chunk = names->chunk;
    uint64_t missing = chunk->missing;
    struct jfr_constant *constant = jfr_constant_of(chunk, holder, role);
    if (!constant)
        return (struct jfr_meaning){.lacks_parts = chunk->missing > missing};
    if (constant->meaning == NO_ID) {
        struct jfr_record record = jfr_constant_read(chunk, constant);
        struct jfr_meaning meaning = {role};
        make(names, &record, &meaning);
        constant->meaning = (uint32_t)names->meanings.len;
        VEC_PUSH(&names->meanings, meaning);
    }
    struct jfr_meaning meaning = names->meanings.items[constant->meaning];
    return meaning.role == role ? meaning : (struct jfr_meaning){.lacks_parts = true};
}

// Valid until the next call.
static struct str text_of(struct jfr_names *names, const struct jfr_record *record,
                          enum jfr_role role)
{
    names->part.len = 0;
    jfr_add_text(names->chunk, record, role, &names->part);
    return buffer_str(&names->part);
}

// A recording has lines but no files. Java requires a public class to be in a file of its name, so
// the file is derived from the class.
static uint32_t source_file_of(struct jfr_names *names, struct str class)
{
    struct str outer = str_take_until(&class, '$');
    if (!outer.len || str_ends_with(outer, "/") || str_find_char(outer, '.'))
        return 0;
    names->text.len = 0;
    buffer_printf(&names->text, "%.*s.java", STR_ARGS(outer));
    return profile_intern(names->profile, buffer_str(&names->text));
}

static uint32_t module_called(struct profile *profile, struct str name)
{
    return name.len ? profile_add_module(profile, (struct module){profile_intern(profile, name)})
                    : 0;
}

static void make_method(struct jfr_names *names, const struct jfr_record *method,
                        struct jfr_meaning *meaning)
{
    struct jfr_chunk *chunk = names->chunk;
    struct profile *profile = names->profile;
    uint64_t missing = chunk->missing;
    meaning->native_name = profile_intern(profile, text_of(names, method, JFR_NAME));
    struct str class = text_of(names, method, JFR_TYPE);
    meaning->lacks_parts = chunk->missing > missing;
    meaning->native_module = profile_intern(profile, class);
    meaning->file = source_file_of(names, class);

    struct buffer *text = &names->text;
    text->len = 0;
    java_add_class(text, class);
    buffer_add_text(text, class.len ? "." : "");
    buffer_add(text, profile_string(profile, meaning->native_name));
    if (class.len)
        java_add_arguments(text, text_of(names, method, JFR_DESCRIPTOR));
    meaning->id = profile_intern(profile, buffer_str(text));
    chunk->bytes_read += text->len; // a letter of the descriptor has become a word

    struct jfr_record owner = jfr_follow(chunk, method, JFR_TYPE);
    struct jfr_record package = jfr_follow(chunk, &owner, JFR_PACKAGE);
    meaning->module = module_called(profile, text_of(names, &package, JFR_MODULE));
}

static void make_frame_kind(struct jfr_names *names, const struct jfr_record *type,
                            struct jfr_meaning *meaning)
{
    struct str kind = text_of(names, type, JFR_NAME);
    if (str_ends_with(kind, " compiled"))
        meaning->id = FRAME_JIT;
    else if (str_is(kind, "Inlined"))
        meaning->id = FRAME_JIT | FRAME_INLINED;
    else if (str_is(kind, "Kernel"))
        meaning->id = FRAME_IS_NOT_JAVA | FRAME_KERNEL;
    // "Native" is a Java method with that modifier to the JDK, and C to async-profiler.
    else if (str_is(kind, "C++") || (str_is(kind, "Native") && names->is_of_async_profiler))
        meaning->id = FRAME_IS_NOT_JAVA;
}

static uint32_t location_of(struct jfr_names *names, const struct jfr_record *record,
                            bool *lacks_parts)
{
    struct profile *profile = names->profile;
    struct jfr_meaning method = meaning_of(names, record, JFR_METHOD, make_method);
    uint32_t kind = meaning_of(names, record, JFR_TYPE, make_frame_kind).id;
    *lacks_parts |= method.lacks_parts;

    struct frame frame = {method.id, .flags = FRAME_SYMBOL | (kind & ~(uint32_t)FRAME_IS_NOT_JAVA)};
    int32_t line = (int32_t)record->values[JFR_LINE];
    if (kind & FRAME_IS_NOT_JAVA) {
        frame.function = method.native_name;
        method.module = method.native_module
                            ? profile_add_module(profile, (struct module){method.native_module})
                            : 0;
    } else if (line > 0) {
        frame.file = method.file;
        frame.line = (uint32_t)line;
    }
    return profile_add_location(
        profile,
        (struct location){method.module, profile_add_frames(profile, &frame, 1), NO_ADDRESS});
}

static void make_stack(struct jfr_names *names, const struct jfr_record *trace,
                       struct jfr_meaning *meaning)
{
    const struct jfr_field *frames = trace->type ? trace->type->by_role[JFR_FRAMES] : NULL;
    if (!frames || !frames->is_array || frames->is_constant) {
        meaning->lacks_parts = true;
        return;
    }
    struct profile *profile = names->profile;
    id_list *locations = &names->locations;
    locations->len = 0;
    struct cursor in = jfr_chunk_at(names->chunk, trace->values[JFR_FRAMES]);
    for (uint64_t left = jfr_count(&in); left && !in.failed; left--) {
        struct jfr_record frame;
        jfr_record_read(&names->chunk->metadata, frames->type, &in, &frame);
        VEC_PUSH(locations, location_of(names, &frame, &meaning->lacks_parts));
    }
    if (trace->values[JFR_TRUNCATED])
        VEC_PUSH(locations,
                 profile_add_frame_location(
                     profile, (struct frame){profile_intern(profile, STR(MARK_TRUNCATED))}));
    ids_reverse(locations->items, locations->len);
    meaning->id = stacks_extend(&profile->stacks, EMPTY_STACK, locations->items, locations->len);
}

uint32_t jfr_stack_of(struct jfr_names *names, const struct jfr_record *event)
{
    struct jfr_meaning stack = meaning_of(names, event, JFR_STACK_TRACE, make_stack);
    // JVMs lose a constant now and then, as when classes unload, so a whole chunk's stack is kept.
    return stack.lacks_parts && !names->chunk->header.is_whole ? NO_ID : stack.id;
}

static void make_thread(struct jfr_names *names, const struct jfr_record *thread,
                        struct jfr_meaning *meaning)
{
    struct str name = text_of(names, thread, JFR_NAME);
    meaning->id =
        profile_intern(names->profile, name.len ? name : text_of(names, thread, JFR_OS_NAME));
    meaning->tid = (int64_t)thread->values[JFR_ID];
}

static void make_state(struct jfr_names *names, const struct jfr_record *state,
                       struct jfr_meaning *meaning)
{
    struct str name = text_of(names, state, JFR_NAME);
    str_take_prefix(&name, "STATE_");
    meaning->id = profile_intern(names->profile, name);
}

static void make_class(struct jfr_names *names, const struct jfr_record *class,
                       struct jfr_meaning *meaning)
{
    struct str name = text_of(names, class, JFR_NAME);
    names->text.len = 0;
    if (str_starts_with(name, "["))
        java_add_type(&names->text, &name);
    else
        java_add_class(&names->text, name);
    meaning->id = profile_intern(names->profile, buffer_str(&names->text));
}

uint32_t jfr_labels_of(struct jfr_names *names, const struct jfr_record *event, int64_t pid)
{
    struct profile *profile = names->profile;
    struct jfr_meaning thread = meaning_of(names, event, JFR_THREAD, make_thread);
    uint32_t state = meaning_of(names, event, JFR_STATE, make_state).id;
    uint32_t class = meaning_of(names, event, JFR_CLASS, make_class).id;
    int64_t values[] = {thread.id, pid, thread.tid, state, class};
    if (!memcmp(values, names->last_label_values, sizeof values))
        return names->last_labels;
    memcpy(names->last_label_values, values, sizeof values);

    struct label labels[COUNT_OF(values)];
    size_t count = 0;
    if (thread.id)
        labels[count++] = label_of_text(profile_intern(profile, STR(LABEL_COMM)), thread.id);
    if (pid)
        labels[count++] = label_of_number(profile_intern(profile, STR(LABEL_PID)), pid);
    if (thread.tid > 0) // a virtual thread has none
        labels[count++] = label_of_number(profile_intern(profile, STR(LABEL_TID)), thread.tid);
    if (state)
        labels[count++] = label_of_text(profile_intern(profile, STR(LABEL_STATE)), state);
    if (class)
        labels[count++] = label_of_text(profile_intern(profile, STR(LABEL_CLASS)), class);
    return names->last_labels = profile_add_labels(profile, labels, count);
}
