// The options of the commands that compare runs: the statistical test, the gate, the form of the
// verdict and the HTML report.
#pragma once

#include "cli/options/load.h"
#include "cli/options/svg.h"
#include "compare/compare.h"
#include "compare/gate.h"
#include "render/html/report.h"

struct verdict_options {
    struct compare_options compare;
    bool wants_json, wants_markdown;
    bool has_gate;
    struct gate_limits limits;
};

extern const struct option_group test_option_group;    // fills a struct compare_options
extern const struct option_group alpha_option_group;   // only the alpha of one
extern const struct option_group verdict_option_group; // the rest of a struct verdict_options
extern const struct option_group report_option_group;  // fills a struct report_options

// All that a comparing command is told.
struct verdict_settings {
    struct verdict_options verdict;
    struct load_options load;
    struct svg_options svg;
    struct report_options report;
};

// The rows for those, given the offset of a struct verdict_settings.
#define VERDICT_OPTION_USES(offset)                                                      \
    {&test_option_group, (offset) + offsetof(struct verdict_settings, verdict.compare)}, \
        {&verdict_option_group, (offset) + offsetof(struct verdict_settings, verdict)},  \
        {&naming_option_group, (offset) + offsetof(struct verdict_settings, load)},      \
        {&report_option_group, (offset) + offsetof(struct verdict_settings, report)},    \
        LOAD_OPTION_USES((offset) + offsetof(struct verdict_settings, load)),            \
    {                                                                                    \
        &svg_option_group, (offset) + offsetof(struct verdict_settings, svg)             \
    }

// These find options that don't go together. Call them before any long work.
MUST_CHECK struct error *verdict_options_check(const struct verdict_options *options);
MUST_CHECK struct error *verdict_settings_check(const struct verdict_settings *settings);
