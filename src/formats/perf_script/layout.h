// Which fields a `perf script` text has, judged from its first samples.
#pragma once

#include <stdbool.h>

#include "base/str.h"
#include "formats/format.h"

struct layout {
    enum match match; // MATCH_NONE if the text holds no sample, and then the rest is a guess
    unsigned fields;  // enum header_field
    bool has_call_graphs;
    bool frames_have_tabs, frames_have_modules;
};

struct layout layout_detect(struct str text);
