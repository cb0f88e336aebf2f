// The HTML report, for every command that writes one.
#pragma once

#include "cli/command.h"
#include "cli/options/view.h"
#include "cli/paths.h"
#include "render/html/report.h"

// Fills a struct report_options.
extern const struct option_group report_option_group;

// Set the first two; the rest starts as zeros.
struct report_file {
    const struct report_options *options;
    const struct load_options *load;
    struct report_input sides[SIDE_COUNT];
    size_t side_count;
    struct conditions conditions;
};

// Makes each side ready to gather its list of inputs, which it borrows.
void report_file_start(struct report_file *report, const struct path_list *paths,
                       size_t side_count);
void report_file_deinit(struct report_file *report);

// Writes what was gathered to the invocation's output. `verdict` may be NULL.
MUST_CHECK struct error *report_file_write(struct report_file *report,
                                           const struct verdict *verdict,
                                           struct invocation *invocation);
