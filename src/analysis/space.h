// The names and stacks that vectors are made of. Vectors from different runs share one space,
// keyed by name and never by address, so that two builds of a program line up.
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/intern.h"
#include "base/vec.h"
#include "model/stacks.h"

// What was known of the first frame that got a name.
struct name_origin {
    uint32_t function;   // a name too: this one without its file and line, or else itself
    uint32_t file;       // in the space's `files`; 0 if unknown
    uint32_t line;       // the lowest seen under this name; 0 if unknown
    uint32_t flags;      // enum frame_flag
    uint32_t start_line; // of its function; 0 if unknown
    bool is_runtime;     // of the kernel or a standard library, and so not the program's own
};

struct space {
    struct intern_table names;       // as they are shown
    VEC(struct name_origin) origins; // by name
    struct intern_table files;
    // Full names give a function's first line. Merging by function must not depend on that line,
    // so they are found by their spelling without it.
    struct intern_table lineless_spellings;
    id_list name_of_lineless_spelling;
    struct stack_table stacks; // of names
    bool has_estimated_stacks; // some run had only the costs of calls; see SPACE_ESTIMATE_NOTICE
};

// As a warning is worded, and as a sentence.
#define SPACE_ESTIMATE_TEXT \
    " are an estimate from the costs of calls; only each function's own cost is exact"
#define SPACE_ESTIMATE_NOTE "stacks" SPACE_ESTIMATE_TEXT
#define SPACE_ESTIMATE_NOTICE "Stacks" SPACE_ESTIMATE_TEXT "."

void space_init(struct space *space);
void space_deinit(struct space *space);

// A name that is new gets itself as its function, and no file, line or flags.
uint32_t space_add_name(struct space *space, struct str text);

// The text lives as long as the space, and is followed by a NUL.
static inline struct str space_name(const struct space *space, uint32_t name)
{
    return intern_get(&space->names, name);
}

// One more than the highest name id.
static inline size_t space_name_count(const struct space *space)
{
    return intern_count(&space->names);
}

// Adds the stack's names, outermost first, joined by ';'.
void space_print_stack(const struct space *space, uint32_t stack, struct buffer *buffer);

// The order of --sort name: by function, so that its lines stay side by side, then by place.
int space_compare_names(const struct space *space, uint32_t a, uint32_t b);

// The order of --sort line: by file and line, with unknown places last, then by name.
int space_compare_places(const struct space *space, uint32_t a, uint32_t b);

// The name of a stack that has no frames and no root, so that it is still seen and counted.
#define NAME_OF_EMPTY_STACK "[no frames]"
