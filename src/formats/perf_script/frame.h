// The lines of a stack in `perf script` text (sample__fprintf_callchain in evsel_fprintf.c):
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

struct frame_line {
    uint64_t address;
    struct str symbol, module; // empty where unknown
    uint64_t symbol_offset;    // UINT64_MAX if there is none
    bool has_module_field;     // known or not, or "(inlined)"
    bool is_inlined;
};

// Takes a line without trailing white space. Fails unless it starts with an address.
bool frame_line_parse(struct str line, struct frame_line *frame);

// Drops the registers, instruction bytes and so on that follow a frame on a sample's one line.
struct str frame_line_without_details(struct str text);

struct source_line {
    struct str file; // where perf knows no source, "??" or the module's name
    uint32_t line;
    bool is_inlined;
};

bool source_line_parse(struct str line, struct source_line *source);
