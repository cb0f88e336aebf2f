// Builds frames and samples for the readers of printed stacks.

#include "formats/stack_text/reader.h"
#include "base/number.h"
#include "symbols/demangle.h"

void stack_reader_deinit(struct stack_reader *reader)
{
    text_lines_deinit(&reader->lines);
    VEC_FREE(&reader->locations);
    buffer_deinit(&reader->name);
    buffer_deinit(&reader->demangled);
}

static struct str readable_name(struct stack_reader *reader, struct str symbol)
{
    // Tidying would remove this as an argument list, but would leave the space before it.
    const char *clone = str_find(symbol, " (.llvm.");
    if (clone)
        symbol = str_between(symbol.ptr, clone);
    if (!str_starts_with(symbol, "_Z") && !str_starts_with(symbol, "_R"))
        return symbol;
    reader->name.len = 0;
    buffer_add(&reader->name, symbol);
    return demangle(buffer_c_str(&reader->name), true, &reader->demangled);
}

static uint32_t intern_known(struct profile *profile, struct str text)
{
    return text.len ? profile_intern(profile, text) : 0;
}

uint32_t stack_reader_location(struct stack_reader *reader, const struct text_frame *text)
{
    struct profile *profile = reader->profile;
    bool is_symbol = text->function.len && (text->flags & FRAME_SYMBOL);
    struct frame frame = {
        .function = intern_known(profile, is_symbol ? readable_name(reader, text->function)
                                                    : text->function),
        .file = intern_known(profile, text->file),
        .line = text->line,
        .flags = text->flags,
    };
    struct location location = {
        .frames = profile_add_frames(profile, &frame, 1),
        .address = text->address && (profile->needs.addresses || !frame.function) ? text->address
                                                                                  : NO_ADDRESS,
    };
    if (text->module.len)
        location.module =
            profile_add_module(profile, (struct module){profile_intern(profile, text->module)});
    return profile_add_location(profile, location);
}

void stack_reader_move_inwards(struct stack_reader *reader, size_t count)
{
    id_list *locations = &reader->locations;
    if (!count || count >= locations->len)
        return;
    ids_reverse(locations->items, count);
    ids_reverse(locations->items + count, locations->len - count);
    ids_reverse(locations->items, locations->len);
}

uint32_t stack_reader_labels(struct stack_reader *reader, const struct text_thread *thread)
{
    struct profile *profile = reader->profile;
    struct label labels[4];
    size_t count = 0;
    if (thread->name.len)
        labels[count++] = label_of_text(profile_intern(profile, STR(LABEL_COMM)),
                                        profile_intern(profile, thread->name));
    if (thread->pid)
        labels[count++] = label_of_number(profile_intern(profile, STR(LABEL_PID)), thread->pid);
    if (thread->tid)
        labels[count++] = label_of_number(profile_intern(profile, STR(LABEL_TID)), thread->tid);
    if (thread->state.len)
        labels[count++] = label_of_text(profile_intern(profile, STR(LABEL_STATE)),
                                        profile_intern(profile, thread->state));
    return profile_add_labels(profile, labels, count);
}

void stack_reader_add_sample(struct stack_reader *reader, uint32_t labels, int64_t time_ns,
                             uint32_t metric, int64_t value)
{
    struct profile *profile = reader->profile;
    id_list *locations = &reader->locations;
    ids_reverse(locations->items, locations->len);
    uint32_t stack = stacks_extend(&profile->stacks, EMPTY_STACK, locations->items, locations->len);
    profile_add_integer(profile, profile_add_sample(profile, stack, labels, time_ns), metric,
                        value);
    locations->len = 0;
    reader->stack_count++;
}

struct error *stack_reader_finish(struct stack_reader *reader, const struct input *input,
                                  bool in_a_stack, struct warnings *warnings)
{
    reader->lines.is_cut |= in_a_stack && !input_is_cut_short(input);
    return text_lines_finish(&reader->lines, reader->profile, reader->stack_count > 0, warnings);
}

void frame_set_symbol(struct text_frame *frame, struct str text)
{
    frame->flags |= FRAME_SYMBOL;
    if (text_parse_address(text, &frame->address))
        return;
    const char *plus = str_find_last_char(text, '+');
    struct str offset = plus ? str_between(plus + 1, str_end(text)) : STR("");
    uint64_t hex;
    int64_t decimal;
    bool has_offset = text_parse_address(offset, &hex) || number_parse_count(offset, &decimal);
    frame->function = has_offset ? str_between(text.ptr, plus) : text;
}

bool frame_set_source(struct text_frame *frame, struct str text)
{
    const char *colon = str_find_last_char(text, ':');
    int64_t line;
    if (!colon || !number_parse_count(str_between(colon + 1, str_end(text)), &line) ||
        line > UINT32_MAX)
        return false;
    frame->file = str_between(text.ptr, colon);
    frame->line = (uint32_t)line;
    return true;
}

bool find_after(struct str text, const char *marker, struct str *after)
{
    const char *at = str_find(text, marker);
    if (at)
        *after = str_between(at + strlen(marker), str_end(text));
    return at != NULL;
}
