// Lines up a function's source on the two sides of a comparison, with the cost of each line.
//
// Each side's text comes from its own shelf, so the two may have had the same path. A recording
// keeps only the sampled parts of a file, so some lines are unknown. A line is marked as changed
// only where the other side is known not to have it. Lines that differ only in their indentation
// stay side by side, and are marked.
#pragma once

#include "render/source/pairs.h"

// One side of a row.
struct diff_line {
    bool is_there, has_text;
    uint32_t number; // 0 for the cost that has no line
    double self, total;
    struct str text;
};

struct diff_row {
    struct diff_line sides[SIDE_COUNT];
    bool is_changed;
    bool follows_gap; // lines without a cost were left out above it
};

struct diff_side {
    bool is_there; // it has samples, or else its text was found by the other side's
    struct str name, path;
    double self, total;
    enum source_state state;
    bool has_text;
};

enum text_change { TEXT_UNKNOWN, TEXT_SAME, TEXT_CHANGED };

// Its texts last as long as the run set's lines. A zeroed struct is safe to deinit.
struct source_diff {
    struct diff_side sides[SIDE_COUNT];
    enum text_change text;
    VEC(struct diff_row) rows;
};

// Fills a zeroed struct. It reads the source files, unless it `omits_text`.
void source_diff_make(struct source_diff *diff, const struct function_pairs *pairs,
                      struct function_pair pair, bool omits_text);
void source_diff_deinit(struct source_diff *diff);
