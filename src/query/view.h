// The user's choice of how to look at a profile.
//
// A profile holds far more than any one picture shows. A *view* narrows it down in four steps. It
// selects samples, by time, label or function. It reshapes their stacks, by adding root frames for
// labels, hiding frames or reversing them. It decides how frames are named, and so which of them
// merge. Last, it says how the result is ordered. The view is only data: select.h and frame_name.h
// apply it.
#pragma once

#include <stdbool.h>

#include "base/str.h"
#include "base/vec.h"
#include "profile/profile.h"
#include "text/pattern.h"

enum merge_by { BY_FUNCTION, BY_LINE, BY_FILE, BY_MODULE, BY_ADDRESS };
enum name_style { NAMES_SHORT, NAMES_FULL };
enum sort_order { SORT_NAME, SORT_VALUE, SORT_LINE, SORT_TIME };

// The words for these, by value, each list ending with NULL.
extern const char *const merge_by_words[];
extern const char *const name_style_words[];
extern const char *const sort_order_words[];

typedef VEC(struct pattern *) pattern_list;

struct label_filter {
    struct str key;
    struct pattern *pattern;
    bool is_number; // the pattern is just digits, which match that number and not all that hold it
    int64_t number;
};

// All zeros is the default view. It owns its patterns, and borrows its text.
struct view {
    // Which samples are kept. Patterns see a frame's name and its function, and root frames
    // too.
    struct time_range time;
    VEC(struct label_filter) labels; // each must match
    pattern_list focus;              // each must match a frame
    pattern_list ignore;             // none may

    // What becomes of a stack, in this order.
    const char *root;   // label keys joined by commas, or "none"; NULL for the input's default
    bool merge_threads; // numbers in thread names become "N"
    pattern_list show_from, hide;
    bool fold_recursion;
    bool shows_machinery; // see FRAME_MACHINERY
    bool reverse;         // leaves first

    // How a frame is named. Frames with the same name are the same frame.
    enum merge_by by;
    enum name_style names;
    unsigned noise;   // enum name_noise: what is taken out of names, so that two builds line up
    bool for_joining; // a ';' in a name becomes ':', and a line break a space

    // The options of stackcollapse-perf.pl.
    bool with_pid, with_tid; // on the thread's name
    bool mark_kernel, mark_jit;
    bool unknown_addresses;
    bool source_lines;
    bool source_base_names; // of those lines

    // How stacks are ordered.
    enum sort_order sort;
    bool is_chart; // in order of time, and only neighbours merge
};

void view_deinit(struct view *view);

typedef VEC(struct str) str_list;
void str_list_deinit(str_list *list);

// What a profile must keep for this view. The result borrows from `keys`, which it fills.
struct profile_needs view_needs(const struct view *view, str_list *keys);
