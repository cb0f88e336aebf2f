// Prints annotated functions one after another, each as a listing of its source code with the cost
// of every line. The source files are read from disk, so they may have changed since the recording.
#pragma once

#include "load/vectors.h"
#include "render/text/listing.h"

// A zeroed struct is safe to deinit.
struct annotated_code {
    const struct aggregate *aggregate;
    const struct annotation *annotation;
    size_t count;                  // of the annotation's functions that are shown
    VEC(struct source_file) files; // by their id in the dictionary
};

// Reads the source files of the first `count` functions, and warns of those that are missing or
// can't be what `profiles` were recorded from. It borrows the aggregate and the annotation.
void annotated_code_init(struct annotated_code *code, const struct aggregate *aggregate,
                         const struct annotation *annotation, size_t count,
                         const struct source_list *profiles, const struct symbol_options *options,
                         struct warnings *warnings);
void annotated_code_deinit(struct annotated_code *code);

// Sorts the first `count` functions, which start out heaviest first.
void annotation_sort(struct annotation *annotation, size_t count, const struct stack_dict *dict,
                     enum sort_order order);

void annotated_code_write_text(const struct annotated_code *code, bool has_colour,
                               struct output *output);
void annotated_code_write_json(const struct annotated_code *code, struct output *output);
