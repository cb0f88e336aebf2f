// Gives each frame of a profile the name that a view asks for.
//
// A frame has a function, a file, a line, a module and an address. The view says which of them go
// into its name, and the name is then the frame's identity: frames with the same name merge. Naming
// by function thus merges all the lines of a function, and naming by module all the functions of a
// library.
//
// A *frame namer* does this for one profile and one view. It names each location once, when it is
// first needed. A location can have several frames because of inlining, so the result is a range.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/str.h"
#include "profile/profile.h"
#include "query/stack_dict.h"
#include "query/view.h"

// One frame of one location, or one root label.
struct frame_name {
    uint32_t name;     // in the dictionary; NO_ID for a frame that this view doesn't show
    uint32_t function; // in the dictionary too: its short name, whatever the view merges by
    uint32_t location; // NO_ID for a label
    uint32_t depth;    // among the location's frames
};

// Neighbours in the namer's `frames`, outermost first.
struct frame_name_range {
    uint32_t first;      // NO_ID until it has been named
    uint32_t count;      // 0 for machinery that is folded away
    uint32_t first_name; // of a location; a copy, since most have no other frame to look at
};

struct frame_namer {
    const struct profile *profile;
    const struct view *view;
    struct stack_dict *dict;

    VEC(struct frame_name) frames;
    VEC(struct frame_name_range) by_location;
    bool found_detail; // whether any frame had what the view merges by
    struct buffer text;
};

// Borrows all three.
void frame_namer_init(struct frame_namer *namer, const struct profile *profile,
                      const struct view *view, struct stack_dict *dict);
void frame_namer_deinit(struct frame_namer *namer);

struct frame_name_range frame_namer_name_location(struct frame_namer *namer, uint32_t location);

// Names a location once, and afterwards remembers it.
static inline struct frame_name_range frame_namer_location(struct frame_namer *namer,
                                                           uint32_t location)
{
    struct frame_name_range range = namer->by_location.items[location];
    return LIKELY(range.first != NO_ID) ? range : frame_namer_name_location(namer, location);
}

// The root frames of the samples with this label set.
struct frame_name_range frame_namer_roots(struct frame_namer *namer, uint32_t labels);

// Whether a frame's file is a source file, and not a profiler's word for having none.
bool source_is_known(struct str file, uint32_t line, struct str module);

// Cuts off the function's own argument list and what follows it. Other parentheses stay: those of
// template arguments, lambdas and their enclosing functions, operator(), "(anonymous namespace)"
// and Go's receivers.
struct str symbol_without_arguments(struct str symbol);

// Java's perf maps write b inlined into a as "a->b". Removes and returns the outermost function.
struct str symbol_take_outermost(struct str *rest);
