// From two sides' files to a verdict, its output and the exit status, for every command that
// compares.
#pragma once

#include "cli/options/svg.h"
#include "cli/report_file.h"
#include "cli/sides.h"
#include "compare/compare.h"

struct verdict_options {
    struct compare_options compare;
    bool wants_json, wants_markdown;
    bool has_gate;
    double gate_percent;
};

extern const struct option_group test_option_group;    // fills a struct compare_options
extern const struct option_group verdict_option_group; // the rest of a struct verdict_options

// All that a comparing command is told.
struct verdict_settings {
    struct verdict_options verdict;
    struct naming_options naming;
    struct load_options load;
    struct svg_options svg;
    struct report_options report;
};

// The rows for those, given the offset of a struct verdict_settings.
#define VERDICT_OPTION_USES(offset)                                                      \
    {&test_option_group, (offset) + offsetof(struct verdict_settings, verdict.compare)}, \
        {&verdict_option_group, (offset) + offsetof(struct verdict_settings, verdict)},  \
        {&naming_option_group, (offset) + offsetof(struct verdict_settings, naming)},    \
        {&report_option_group, (offset) + offsetof(struct verdict_settings, report)},    \
        LOAD_OPTION_USES((offset) + offsetof(struct verdict_settings, load)),            \
    {                                                                                    \
        &svg_option_group, (offset) + offsetof(struct verdict_settings, svg)             \
    }

// Finds options that don't go together. Call it before any long work.
MUST_CHECK struct error *verdict_settings_check(const struct verdict_settings *settings,
                                                const struct invocation *invocation);

// Loads and compares the runs, writes the verdict, and sets the invocation's exit status.
MUST_CHECK struct error *verdict_deliver(const struct verdict_settings *settings,
                                         const struct sides *sides, struct invocation *invocation);
