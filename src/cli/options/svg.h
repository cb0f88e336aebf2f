// The options that style a flame graph, for every command that draws one. They have the names and
// meanings of flamegraph.pl's, so that scripts written for it keep working.
#pragma once

#include "base/context.h"
#include "cli/options/parser.h"
#include "render/svg/palette.h"
#include "render/svg/style.h"

struct svg_options {
    struct svg_style style; // with --nameattr's file already read
    struct palette palette;
    double total;    // the value of the whole width; 0 for the profile's own
    bool is_negated; // changes are shown with the opposite sign and colour
};

// Fills a struct svg_options.
extern const struct option_group svg_option_group;

// What takes the whole width, for a graph whose boxes add up to `sum`.
double svg_options_full_value(const struct svg_options *options, double sum,
                              struct warnings *warnings);

// Call these before and after drawing with the palette. With --cp they read and write palette.map.
MUST_CHECK struct error *svg_options_load_palette(struct svg_options *options);
MUST_CHECK struct error *svg_options_save_palette(const struct svg_options *options);
