// Divides the stacks of a comparison among source lines.
//
// Runs are compared by function, since an edit moves every line below it. To show where in a
// function the cost is, each side also keeps the sum of its runs by line, and which of the compared
// stacks each part belongs to. The verdict's mean for a stack is then shared out in those
// proportions. So lines add up to the verdict's figures, whatever it did about outliers, speeds and
// amounts of work.
#pragma once

#include "query/project.h"
#include "symbols/source/shelf.h"
#include "views/top.h"

// Of one side. A zeroed struct is safe to deinit.
struct line_split {
    struct stack_dict dict;    // by line
    struct intern_table parts; // each a compared stack, and a stack of `dict`
    VEC(double) sums;          // by part
    struct source_shelf shelf;

    // Aliases make the two sides' paths alike, but the shelf needs them as they were.
    id_list recorded_frames; // by location of the profile at hand
    struct intern_table aliased_paths;
    id_list recorded_paths; // by aliased path: in the shelf's `paths`
};

// Borrows the options.
void line_split_init(struct line_split *split, const struct symbol_options *symbols,
                     enum source_audience audience);
void line_split_deinit(struct line_split *split);

// A run is added in three steps. This one comes before profile_apply_aliases.
void line_split_note_sources(struct line_split *split, const struct profile *profile);

// Fills an empty projection, which stays so if the profile has no lines. `view` is the
// comparison's.
MUST_CHECK struct error *line_split_project(struct line_split *split, const struct profile *profile,
                                            const struct view *view, struct projection *by_line);

// `compared` is the projection that the run's vector is made from.
void line_split_add(struct line_split *split, const struct profile *profile, uint32_t metric,
                    const struct projection *by_line, const struct projection *compared);

// Annotates every function with floats. `means` is by column, and `column_of_stack` the run set's.
MUST_CHECK struct error *line_split_annotate(const struct line_split *split,
                                             const id_list *column_of_stack, const double *means,
                                             struct annotation *annotation);

// The path of one of the dictionary's files, as the shelf knows it.
struct str line_split_path(const struct line_split *split, uint32_t file);
