// Draws the two sides of a run set, for `diff` and for a verdict.
#pragma once

#include "cli/command.h"
#include "cli/options/svg.h"
#include "render/svg/graph.h"

// Each side's mean. All zeros is safe to deinit.
struct means {
    struct vector before, after;
};

MUST_CHECK struct error *means_init(struct means *means, const struct run_set *set);
void means_deinit(struct means *means);

// Completes `graph` from the means and the options, and writes it to the invocation's output.
MUST_CHECK struct error *diff_picture_draw(struct diff_graph graph, const struct means *means,
                                           const struct svg_options *svg,
                                           struct invocation *invocation);
