// Turns a profile into vectors, and a vector back into a profile.
//
// *Projection* applies a view to each sample, and gives it a stack of names in a dictionary. That
// is the costly step, and it does not depend on the metric. Any metric of the projected rows can
// then be summed into a vector:
//
//   profile --project_profile--> projection --projection_add_to--> vector
#pragma once

#include <stdint.h>

#include "base/context.h"
#include "base/error.h"
#include "profile/profile.h"
#include "query/stack_dict.h"
#include "query/vector.h"
#include "query/view.h"

struct projected_row {
    uint32_t row;   // of the profile's samples
    uint32_t stack; // in the dictionary
    uint32_t root_depth;
};

// The rows that the view keeps; in order of time if the profile keeps events. All zeros is empty.
struct projection {
    VEC(struct projected_row) rows;
};

// Fills an empty projection, and adds the names and stacks that it needs to `dict`.
MUST_CHECK struct error *project_profile(const struct profile *profile, const struct view *view,
                                         struct stack_dict *dict, struct warnings *warnings,
                                         struct projection *projection);

// The same for a caller that has no more use for the profile's stacks, its largest table. They are
// moved into `dict` where that is possible, and otherwise freed. The profile's other tables stay.
MUST_CHECK struct error *project_profile_taking_stacks(struct profile *profile,
                                                       const struct view *view,
                                                       struct stack_dict *dict,
                                                       struct warnings *warnings,
                                                       struct projection *projection);

void projection_deinit(struct projection *projection);

// Notes each key of the view's root that the profile has no label for. project_profile does this
// itself.
void note_missing_roots(const struct profile *profile, const struct view *view,
                        struct warnings *warnings);

// Chooses the metric called `name`, or for NULL the profile's default. If `like` already describes
// a metric, from an earlier profile, the choice must measure the same thing.
MUST_CHECK struct error *profile_choose_metric(const struct profile *profile, const char *name,
                                               const struct vector *like, uint32_t *metric);

// Adds a metric of the projected rows to `vector`, and describes that if it is new. Rows are left
// out where the metric is zero and so is `partner`, another metric or NO_ID; two metrics that are
// each other's partner thus give vectors with the same entries.
MUST_CHECK struct error *projection_add_to(const struct projection *projection,
                                           const struct profile *profile, uint32_t metric,
                                           uint32_t partner, struct vector *vector);

// Fills a new profile with one metric, and a sample for each stack whose value isn't zero. Each
// name becomes a function of just that name.
void profile_fill_from_vector(struct profile *profile, const struct stack_dict *dict,
                              const struct vector *vector);
