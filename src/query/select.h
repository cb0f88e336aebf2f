// Decides which samples a view keeps, and which of their frames.
//
// A *selector* first tests a sample's labels. It then builds the sample's *path*, the list of its
// named frames, and applies the view's patterns to that. Projection (project.h) and filtering
// (filter.h) both use it, so every command selects alike. Samples outside the view's time range
// never get here, because the profile drops them as it is read.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "query/frame_name.h"
#include "query/stack_dict.h"

// What follows from a label set.
struct label_match {
    struct frame_name_range roots;
    bool is_known, is_kept;
};

typedef VEC(struct name_matcher) matcher_list;

struct selector {
    struct frame_namer namer;
    VEC(struct label_match) by_label_set;
    matcher_list focus, ignore, show_from, hide;
    id_list locations;
    struct buffer text;
};

// Borrows all three. Names go into `dict`.
void selector_init(struct selector *selector, const struct profile *profile,
                   const struct view *view, struct stack_dict *dict);
void selector_deinit(struct selector *selector);

MUST_CHECK struct error *selector_labels(struct selector *selector, uint32_t set,
                                         const struct label_match **match);

// Sets `path` to what is left of the row's stack, as indexes into the namer's `frames`: root
// labels, then code, outermost first. It is left unreversed.
MUST_CHECK struct error *selector_path(struct selector *selector, size_t row, bool *is_kept,
                                       id_list *path);

// Whether the view can drop a sample for something other than its time.
bool view_drops_samples(const struct view *view);

// Whether every sample that passes the label filters keeps all its frames, in their order.
bool view_keeps_stacks_whole(const struct view *view);
