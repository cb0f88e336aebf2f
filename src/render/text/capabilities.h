// Prints what a user can record on this machine, and what would allow the rest.
#pragma once

#include "base/vec.h"
#include "io/output.h"

struct capability_row {
    const char *key, *what; // for JSON, and for people
    char *remedy;           // NULL if it is allowed
};

struct capability_report {
    VEC(struct capability_row) rows;
    bool has_paranoia, sudo_helps;
    int64_t paranoia; // kernel.perf_event_paranoid
};

void capability_report_write_text(const struct capability_report *report, bool has_colour,
                                  struct output *output);
void capability_report_write_json(const struct capability_report *report, struct output *output);

void capability_report_deinit(struct capability_report *report);
