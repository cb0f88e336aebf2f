// What the commands that compare two sides share: diff, compare, ab, report and history. These
// functions call load/ and compare/, and send the result to the invocation's output.
#pragma once

#include "cli/options/verdict.h"
#include "render/form.h"
#include "render/svg/graph.h"

// Calls load_runs, and warns if the machine differed between the sides.
MUST_CHECK struct error *comparison_load(const struct source_list sides[SIDE_COUNT],
                                         const struct load_options *options,
                                         struct loaded_runs *runs, struct report_inputs *report,
                                         struct invocation *invocation);

// Each side's mean. A zeroed struct is safe to deinit.
struct means {
    struct vector before, after;
};

MUST_CHECK struct error *means_init(struct means *means, const struct run_set *set);
// The same for a verdict's runs. If it compared shares, the sides are scaled to the same total.
MUST_CHECK struct error *means_of_verdict(struct means *means, const struct verdict *verdict);
void means_deinit(struct means *means);

// Completes `graph` from the means and the options, and writes it to the invocation's output.
MUST_CHECK struct error *diff_picture_draw(struct diff_graph graph, const struct means *means,
                                           const struct svg_options *svg,
                                           struct invocation *invocation);

// Writes the HTML report. `verdict` may be NULL.
MUST_CHECK struct error *report_deliver(struct report_inputs *inputs, const struct verdict *verdict,
                                        const struct report_options *options,
                                        const struct load_options *load,
                                        struct invocation *invocation);

// Sets the exit status from a gate's result, and says why where that is not a pass.
MUST_CHECK struct error *gate_deliver(enum gate_result result, const char *reasons,
                                      const struct verdict_options *options,
                                      struct invocation *invocation);

// Does invocation_check_output for each file that a variant's comparison will be written to.
MUST_CHECK struct error *verdicts_check_output(const struct invocation *invocation, size_t variant,
                                               char *const *words);

// Compares the runs of each variant with those of the first, writes the verdict or else a ranking,
// and sets the exit status from the gate. `texts` are the commands that made the runs, or NULL
// if they aren't known. Variants beyond those of the first one's experiment are left out, with a
// note.
MUST_CHECK struct error *verdicts_deliver(const struct verdict_settings *settings,
                                          const struct source_list *variants,
                                          const char *const *texts, size_t count,
                                          struct invocation *invocation);

// As the options or the output's extension say.
enum form form_choose(const struct verdict_options *options, const struct invocation *invocation);

// What surrounds the verdicts on git revisions, or on a sweep.
struct verdict_frame {
    const char *const *revisions; // by variant; they are shown after the commands
    // Writes the words for a single verdict, in place of the usual ones. May be NULL.
    void (*write)(const void *arg, const struct verdict *verdict, enum form form,
                  struct output *output);
    const void *arg;
    const struct sweep_points *sweep; // for a report's curves; may be NULL
};

MUST_CHECK struct error *verdicts_deliver_framed(const struct verdict_settings *settings,
                                                 const struct source_list *variants,
                                                 const char *const *texts, size_t count,
                                                 struct verdict_frame frame,
                                                 struct invocation *invocation);
