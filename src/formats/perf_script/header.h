// The line that starts a sample in `perf script` text.
//
// perf prints the chosen fields in one order (perf_sample__fprintf_start in builtin-script.c):
//
//     comm pid/tid [cpu] misc date time-of-day time: period event: payload ip symbol (module)
//
// A thread's name may hold anything, so a line is parsed outwards from its time or event. Where a
// number could be either of two fields, the width that perf pads it to tells which.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/str.h"

enum header_field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2, // a lone number counts as this, which it is by default
    FIELD_CPU = 1 << 3,
    FIELD_TIME = 1 << 4,
    FIELD_PERIOD = 1 << 5,
    FIELD_EVENT = 1 << 6,
    ALL_FIELDS = (1 << 7) - 1,
};

enum { LONGEST_COMM = 15 }; // the kernel's limit

struct header {
    unsigned fields;
    struct str comm, event;
    int64_t pid, tid, cpu, time_ns, period;
    struct str rest; // with the spaces before it
};

// Any line parses, at worst as just a thread's name. `expected` are the fields that the file is
// thought to have, which settles what is ambiguous.
struct header header_parse(struct str line, unsigned expected);

// The same in two steps, for a line that has a time. `thread` is all that comes before it.
bool header_parse_from_time(struct str line, struct header *header, struct str *thread);
void header_parse_thread(struct str thread, unsigned expected, struct header *header);

// Whether it has fields that no other kind of line would have by chance.
bool header_is_unmistakable(const struct header *header);

// The part of `rest` from the sampled address on, as printed without call graphs; empty if none.
struct str header_find_frame(const struct header *header);
