// Turns the stacks and frames of a profile into a profile's, each when a sample first needs it.
#pragma once

#include "formats/firefox/libs.h"

enum frame_role { AS_LEAF, AS_CALLER, ROLE_COUNT };

// What one of a file's strings is in the profile. Many frames may share a long one, so it is read
// only when it is first used. Starts as zeros.
struct string_meaning {
    uint32_t whole;
    bool is_parsed; // as a Gecko location, into the rest
    uint32_t function, file, module, line;
};

// Set the first seven; the rest starts as zeros.
struct code_reader {
    struct lib_finder *finder;
    struct string_meaning *meanings; // by the file's strings
    const struct firefox_meta *meta;
    const struct data_table *tables; // by enum code_table
    const id_list *strings;
    const lib_list *libs;
    const struct data_table *sources; // which were shared before the other tables

    id_list stacks[ROLE_COUNT], locations[ROLE_COUNT]; // of the profile; NO_ID until first used
    id_list chain;
};

void code_reader_deinit(struct code_reader *reader);

// `place` is in the table of stacks, or NO_ID.
MUST_CHECK struct error *code_reader_stack(struct code_reader *reader, uint32_t place,
                                           uint32_t *stack);
