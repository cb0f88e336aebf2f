// Prints annotated functions one after another, each as a listing of its source code with the cost
// of every line. Where the profiled text can't be had, the costs stand beside line numbers alone.
#pragma once

#include "load/vectors.h"
#include "render/source/diff.h"
#include "render/text/listing.h"

// It borrows all that it points to.
struct annotated_code {
    const struct aggregate *aggregate;
    const struct annotation *annotation;
    size_t count; // of the annotation's functions that are shown
    struct source_shelf *shelf;
};

// Reads the source files of the functions that are shown, and says why any has no text. Output that
// shows a private one is to be private too.
void annotated_code_read_files(const struct annotated_code *code, struct context *context);

// Sorts the first `count` functions, which start out heaviest first.
void annotation_sort(struct annotation *annotation, size_t count, const struct stack_dict *dict,
                     enum sort_order order);

void annotated_code_write_text(const struct annotated_code *code, bool has_colour,
                               struct output *output);
void annotated_code_write_json(const struct annotated_code *code, struct output *output);

// The same for the two sides of a comparison. A zeroed struct is safe to deinit.
struct compared_code {
    const struct function_pairs *pairs;
    VEC(struct source_diff) diffs;
};

// Makes the diffs of the first `count` pairs, and treats their files as annotated_code_read_files
// does. Borrows the pairs.
void compared_code_init(struct compared_code *code, const struct function_pairs *pairs,
                        size_t count, struct context *context);
void compared_code_deinit(struct compared_code *code);

void compared_code_write_text(const struct compared_code *code, bool has_colour,
                              struct output *output);
void compared_code_write_json(const struct compared_code *code, struct output *output);
