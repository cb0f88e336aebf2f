// A dictionary of names, and of stacks of names.
//
// A profile's own stacks are made of locations, which belong to one build of one program. To add or
// compare profiles, their stacks are translated into names and interned here. A stack is then just
// an id, and equal ids mean equal stacks, whichever profile they came from. Names never depend on
// addresses unless the view asks for that, so two builds of a program match.
//
// The stacks form a prefix tree (profile/stacks.h), in which a stack is a name on top of its
// caller's stack.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/intern.h"
#include "base/vec.h"
#include "profile/stacks.h"
#include "text/pattern.h"

// What was known of the first frame that got a name.
struct name_origin {
    uint32_t function;   // a name too: this one without its file and line, or else itself
    uint32_t file;       // in the dictionary's `files`; 0 if unknown
    uint32_t line;       // the lowest seen under this name; 0 if unknown
    uint32_t flags;      // enum frame_flag
    uint32_t start_line; // of its function; 0 if unknown
    bool is_runtime;     // of the kernel or a standard library, and so not the program's own
    uint8_t language;    // enum frame_language
};

struct stack_dict {
    struct intern_table names;       // as they are shown
    VEC(struct name_origin) origins; // by name
    struct intern_table files;
    // Full names give a function's first line. Merging by function must not depend on that line,
    // so they are found by their text without it.
    struct intern_table lineless_names;
    id_list name_of_lineless;
    struct stack_table stacks; // of names
    bool has_estimated_stacks; // some run had only the costs of calls; see ESTIMATED_STACKS_NOTICE
};

// The same message as a warning and as a sentence.
#define ESTIMATED_STACKS_TEXT \
    " are an estimate from the costs of calls; only each function's own cost is exact"
#define ESTIMATED_STACKS_NOTE "stacks" ESTIMATED_STACKS_TEXT
#define ESTIMATED_STACKS_NOTICE "Stacks" ESTIMATED_STACKS_TEXT "."

void stack_dict_init(struct stack_dict *dict);
void stack_dict_deinit(struct stack_dict *dict);

// A name that is new gets itself as its function, and no file, line or flags.
uint32_t stack_dict_add_name(struct stack_dict *dict, struct str text);

// The text lives as long as the dictionary, and is followed by a NUL.
static inline struct str stack_dict_name(const struct stack_dict *dict, uint32_t name)
{
    return intern_get(&dict->names, name);
}

// One more than the highest name id.
static inline size_t stack_dict_name_count(const struct stack_dict *dict)
{
    return intern_count(&dict->names);
}

// Adds the stack's names, outermost first, joined by ';'.
void stack_dict_print_stack(const struct stack_dict *dict, uint32_t stack, struct buffer *buffer);

// The order of SORT_NAME: by function, so that its lines stay side by side, then by place.
int stack_dict_compare_names(const struct stack_dict *dict, uint32_t a, uint32_t b);

// The order of SORT_LINE: by file and line, with unknown places last, then by name.
int stack_dict_compare_places(const struct stack_dict *dict, uint32_t a, uint32_t b);

// The name of a stack that has no frames and no root, so that it is still seen and counted.
#define NAME_OF_EMPTY_STACK "[no frames]"

// Matches a pattern against the names of a dictionary, and remembers the answer for each name.
struct name_matcher {
    struct pattern *pattern;
    const struct stack_dict *dict;
    VEC(uint8_t) matches_by_name;
};

// Borrows both.
static inline struct name_matcher name_matcher_of(struct pattern *pattern,
                                                  const struct stack_dict *dict)
{
    return (struct name_matcher){.pattern = pattern, .dict = dict};
}

MUST_CHECK struct error *name_matcher_test(struct name_matcher *matcher, uint32_t name,
                                           bool *matches);

void name_matcher_deinit(struct name_matcher *matcher);
