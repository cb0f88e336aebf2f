// The lines of the text that `perf script` prints. A sample is a header and then its stack,
// innermost frame first, up to a blank line.
//
// perf prints the header's fields in one order (perf_sample__fprintf_start in builtin-script.c),
// but the user chooses which of them appear:
//
//     comm pid/tid [cpu] misc date time-of-day time: period event: payload ip symbol (module)
//
// A thread's name may hold anything, so a header is parsed outwards from its time or event. Where a
// number could be either of two fields, the width that perf pads it to tells which.
//
// A frame takes one or two lines (sample__fprintf_callchain in evsel_fprintf.c):
//
//     <tab> address symbol+0xoffset (module)
//       file:line
//
// All but the address is optional. "(inlined)" stands in the module's place, or after the line.
// Android's simpleperf has printed the tab after the address instead.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/str.h"
#include "formats/format.h"

struct frame_line {
    uint64_t address;
    struct str symbol, module; // empty where unknown
    uint64_t symbol_offset;    // UINT64_MAX if there is none
    bool has_module_field;     // known or not, or "(inlined)"
    bool is_inlined;
};

// Takes a line without trailing white space. Fails unless it starts with an address.
bool frame_line_parse(struct str line, struct frame_line *frame);

// Whether it is a frame, with its tab and its padded address, after some other text.
bool frame_line_has_prefix(struct str line);

// Whether it ends as a frame with a module does.
bool frame_line_ends_in_module(struct str line);

// Drops the registers, instruction bytes and so on that follow a frame on a sample's one line.
struct str frame_line_without_details(struct str text);

struct source_line {
    struct str file; // where perf knows no source, "??" or the module's name
    uint32_t line;
    bool is_inlined;
};

bool source_line_parse(struct str line, struct source_line *source);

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

// The text does not say which fields it has, so its layout is judged from its first samples.

struct layout {
    enum match match; // MATCH_NONE if the text holds no sample, and then the rest is a guess
    unsigned fields;  // enum header_field
    bool has_call_graphs;
    bool frames_have_tabs, frames_have_modules;
};

struct layout layout_detect(struct str text);
