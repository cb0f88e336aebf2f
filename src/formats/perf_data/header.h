// Reads what perf.data says besides the kernel's records: its events and its features.
#pragma once

#include "perf/decoder.h"

enum { PERF_PIPE_HEADER_SIZE = 16 };

struct perf_header {
    struct profile *profile;
    struct decoder *decoder;
    bool has_architecture;
    bool is_folder;     // `perf record --threads` puts the records in more files beside this one
    bool is_unfinished; // perf never came back to fill in the header
    bool is_cut_short;
    struct str data; // the records, in the file form
};

// Reads the file form's header, events and features.
MUST_CHECK struct error *perf_header_read(struct perf_header *header, struct str file);

// Reads one of perf's own records, in which the pipe form gives the same things.
MUST_CHECK struct error *perf_header_read_record(struct perf_header *header, struct record record);
