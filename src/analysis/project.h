// Turns a run's samples into stacks of names, as a view sees them, and a metric into a vector.
#pragma once

#include <stdint.h>

#include "analysis/space.h"
#include "analysis/vector.h"
#include "analysis/view.h"
#include "base/error.h"
#include "base/warnings.h"
#include "model/run.h"

struct projected_row {
    uint32_t row;   // of the run's samples
    uint32_t stack; // in the space
    uint32_t root_depth;
};

// The rows that the view keeps; in order of time if the run keeps events. All zeros is empty.
struct projection {
    VEC(struct projected_row) rows;
};

// Uses up the run's stacks, its largest table. The others stay.
MUST_CHECK struct error *project_run(struct run *run, const struct view *view, struct space *space,
                                     struct warnings *warnings, struct projection *projection);

void projection_deinit(struct projection *projection);

// Notes each key of the view's root that the run has no label for. project_run does this itself.
void note_missing_roots(const struct run *run, const struct view *view, struct warnings *warnings);

// Chooses the metric called `name`, or for NULL the run's default. If `like` already describes a
// metric, from an earlier run, the choice must measure the same thing.
MUST_CHECK struct error *run_choose_metric(const struct run *run, const char *name,
                                           const struct vector *like, uint32_t *metric);

// Adds a metric of the projected rows to `vector`, and describes that if it is new. Rows are left
// out where the metric is zero and so is `partner`, another metric or NO_ID; two metrics that are
// each other's partner thus give vectors with the same entries.
MUST_CHECK struct error *projection_add_to(const struct projection *projection,
                                           const struct run *run, uint32_t metric, uint32_t partner,
                                           struct vector *vector);
