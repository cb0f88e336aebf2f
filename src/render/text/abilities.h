// Prints what a user can record on this machine, and what would allow the rest.
#pragma once

#include "base/vec.h"
#include "io/output.h"

struct ability {
    const char *key, *what; // for JSON, and for people
    char *remedy;           // NULL if it is allowed
};

struct abilities {
    VEC(struct ability) list;
    bool has_paranoia, sudo_helps;
    int64_t paranoia; // kernel.perf_event_paranoid
};

void abilities_write_text(const struct abilities *abilities, bool has_colour,
                          struct output *output);
void abilities_write_json(const struct abilities *abilities, struct output *output);

void abilities_deinit(struct abilities *abilities);
