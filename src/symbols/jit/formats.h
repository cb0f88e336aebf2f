// Reads the two kinds of file in which a JIT compiler lists its code. perf's jit-interface.txt and
// jitdump-specification.txt describe them.
//
// A *perf map*, /tmp/perf-PID.map, has lines of "START SIZE NAME". A *jitdump*, jit-PID.dump, has
// binary records with times and source lines. Its writer maps it as if it were code, so that a
// recording says where it is.
//
// Both grow while the program runs. Each reader therefore takes what is whole, and returns how many
// bytes that was; the rest is to be given again, with more.
#pragma once

#include "symbols/jit/code.h"

// `written` is when these lines may have come. Lines of any other form are passed over.
size_t perf_map_read(struct jit_code *code, struct str text, struct period written);

// All zeros is the start of a file.
struct jitdump_reader {
    bool has_header;
    bool is_damaged;             // so nothing more is read
    bool ignores_times;          // since they are not on the samples' clock
    uint64_t latest_ns;          // of the records so far
    uint64_t lines_start;        // the code that the last record of lines was for
    uint32_t unused_lines;       // how many of the last `lines` are still waiting for that code
    struct intern_table indexes; // the numbers that the JIT gave its pieces of code
    id_list symbols;             // by id in `indexes`
};

size_t jitdump_read(struct jitdump_reader *reader, struct jit_code *code, struct str bytes);
void jitdump_reader_deinit(struct jitdump_reader *reader);

bool path_is_jitdump(struct str path);
