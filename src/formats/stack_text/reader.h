// What the readers of stacks that were printed for people share. bpftrace, DTrace, gdb, jstack and
// macOS's sample all print a frame on each line, among lines of other kinds.
//
// None of these texts has a specification, and users often paste them from a terminal or a web
// page. The reader collects frames, innermost first, until its format ends the stack, and then adds
// a sample.
#pragma once

#include "formats/common/lines.h"
#include "formats/format.h"

struct stack_reader {
    struct profile *profile;
    struct text_lines lines;
    id_list locations; // of the stack at hand, innermost first
    uint64_t stack_count;
    struct buffer name, demangled;
};

// Texts are empty, and the line is 0, where they aren't known.
struct text_frame {
    struct str function, module, file;
    uint32_t line, flags;
    uint64_t address; // 0 if unknown
};

// Texts are empty, and ids 0, where they aren't known.
struct text_thread {
    struct str name, state;
    int64_t pid, tid;
};

void stack_reader_deinit(struct stack_reader *reader);

// Demangles the function if its flags say that it is a symbol.
uint32_t stack_reader_location(struct stack_reader *reader, const struct text_frame *text);

static inline void stack_reader_add_frame(struct stack_reader *reader,
                                          const struct text_frame *frame)
{
    VEC_PUSH(&reader->locations, stack_reader_location(reader, frame));
}

// Makes the frames from `count` on the inner ones: they were printed after their callers.
void stack_reader_move_inwards(struct stack_reader *reader, size_t count);

uint32_t stack_reader_labels(struct stack_reader *reader, const struct text_thread *thread);

// Adds the stack at hand as a sample, and starts anew.
void stack_reader_add_sample(struct stack_reader *reader, uint32_t labels, int64_t time_ns,
                             uint32_t metric, int64_t value);

// Reports skipped lines, and that the text is cut short if it ends `in_a_stack`.
MUST_CHECK struct error *stack_reader_finish(struct stack_reader *reader, const struct input *input,
                                             bool in_a_stack, struct warnings *warnings);

// Pasted text may keep Markdown's fences.
static inline bool is_fence(struct str text)
{
    return str_starts_with(text, "```");
}

// Takes "function+12", "function+0x1c" or a bare address.
void frame_set_symbol(struct text_frame *frame, struct str text);

// Takes "file:line". False, and nothing is set, if there is no line.
bool frame_set_source(struct text_frame *frame, struct str text);

// If `text` has `marker`, sets `after` to what follows the first.
bool find_after(struct str text, const char *marker, struct str *after);
