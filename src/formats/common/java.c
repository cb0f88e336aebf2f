#include "formats/common/java.h"

#include "base/memory.h"

// The kinds of thread in which a stack or a location was seen.
enum { IN_JAVA = 1 << 0, IN_OTHER = 1 << 1 };

static bool is_java_thread(const struct profile *profile, uint32_t labels)
{
    const struct label *comm = profile_find_label(profile, labels, STR(LABEL_COMM));
    return comm && str_starts_with(profile_string(profile, comm->text), "java");
}

// Returns the list with its Java frames marked. One symbol may name inlined methods:
// "outer->inner".
static uint32_t mark_frames(struct profile *profile, uint32_t list)
{
    struct frame_list frames = profile_frames(profile, list);
    AUTO_FREE struct frame *marked = NEW(struct frame, frames.len);
    for (size_t i = 0; i < frames.len; i++) {
        marked[i] = frames.items[i];
        struct str name = profile_string(profile, marked[i].function);
        if ((marked[i].flags & FRAME_SYMBOL) && str_find_char(name, '/') &&
            (str_starts_with(name, "L") || str_find(name, "->L")))
            marked[i].language = LANGUAGE_JAVA;
    }
    return profile_add_frames(profile, marked, frames.len);
}

// Returns the location that Java's threads are to use. It is a copy if other threads use it too.
static uint32_t mark_location(struct profile *profile, uint32_t id, uint8_t seen)
{
    struct location marked = profile->code.locations.items[id];
    marked.frames = mark_frames(profile, marked.frames);
    if ((seen & IN_OTHER) && marked.frames != profile->code.locations.items[id].frames)
        return profile_add_location(profile, marked);
    profile->code.locations.items[id] = marked;
    return id;
}

void profile_mark_java_frames(struct profile *profile)
{
    AUTO_FREE uint8_t *by_labels = NEW(uint8_t, intern_count(&profile->labels.sets));
    uint8_t seen = 0;
    for (uint32_t set = 0; set < intern_count(&profile->labels.sets); set++)
        seen |= by_labels[set] = is_java_thread(profile, set) ? IN_JAVA : IN_OTHER;
    if (!(seen & IN_JAVA))
        return;

    struct sample_table *samples = &profile->samples;
    size_t stack_count = profile->stacks.nodes.len, location_count = profile->code.locations.len;
    AUTO_FREE uint8_t *by_stack = NEW(uint8_t, stack_count);
    AUTO_FREE uint8_t *by_location = NEW(uint8_t, location_count);
    for (size_t row = 0; row < samples->stacks.len; row++)
        by_stack[samples->stacks.items[row]] |= by_labels[samples->label_sets.items[row]];
    for (size_t stack = stack_count - 1; stack > EMPTY_STACK; stack--) {
        struct stack_node node = profile->stacks.nodes.items[stack];
        by_stack[node.parent] |= by_stack[stack];
        by_location[node.item] |= by_stack[stack];
    }

    AUTO_FREE uint32_t *new_locations = NEW(uint32_t, location_count);
    for (uint32_t id = 0; id < location_count; id++)
        if (by_location[id] & IN_JAVA)
            new_locations[id] = mark_location(profile, id, by_location[id]);
    AUTO_FREE uint32_t *new_stacks = NEW(uint32_t, stack_count);
    for (uint32_t stack = EMPTY_STACK + 1; stack < stack_count; stack++) {
        if (!(by_stack[stack] & IN_JAVA))
            continue;
        struct stack_node old = profile->stacks.nodes.items[stack];
        uint32_t parent = new_stacks[old.parent], location = new_locations[old.item];
        bool is_same = parent == old.parent && location == old.item;
        new_stacks[stack] = is_same ? stack : stacks_push(&profile->stacks, parent, location);
    }
    for (size_t row = 0; row < samples->stacks.len; row++)
        if (by_labels[samples->label_sets.items[row]] == IN_JAVA)
            samples->stacks.items[row] = new_stacks[samples->stacks.items[row]];
}

void java_add_class(struct buffer *text, struct str class)
{
    size_t start = text->len;
    buffer_add(text, class);
    buffer_replace(text, start, '/', '.');
}

void java_add_type(struct buffer *text, struct str *rest)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const primitives[] = {"byte", "char", "double", "float",
                                             "int",  "long", "short",  "boolean"};
    size_t dimensions = 0;
    while (dimensions + 1 < rest->len && rest->ptr[dimensions] == '[')
        dimensions++;
    const char *letter = str_find_char(str_of(letters), rest->ptr[dimensions]);
    *rest = str_skip(*rest, dimensions + 1);
    if (letter)
        buffer_add_text(text, primitives[letter - letters]);
    else
        java_add_class(text, str_take_until(rest, ';'));
    while (dimensions--)
        buffer_add_text(text, "[]");
}

void java_add_arguments(struct buffer *text, struct str descriptor)
{
    if (!str_starts_with(descriptor, "("))
        return;
    descriptor = str_skip(descriptor, 1);
    buffer_add_char(text, '(');
    for (struct str rest = str_take_until(&descriptor, ')'); rest.len;) {
        java_add_type(text, &rest);
        buffer_add_text(text, rest.len ? ", " : "");
    }
    buffer_add_char(text, ')');
}
