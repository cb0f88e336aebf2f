// A report's traces: each distinct pair of root frames and stack.
//
// They and the stacks are numbered depth first. The page can then sum its samples in a small table
// and walk its large trees in order of memory, and the stacks pack better.
#pragma once

#include "render/html/code.h"

struct report_traces {
    id_list roots, stacks; // by trace: the page's
    id_list of_row;        // by the profile's row
};

// Fills zeroed traces from the code's run, and adds their roots and stacks to the code.
void report_traces_make(struct report_traces *traces, struct report_code *code);
void report_traces_deinit(struct report_traces *traces);

// Puts "traces".
void report_traces_put(const struct report_traces *traces, struct report_data *data);
