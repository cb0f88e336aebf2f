// The options that say how inputs are read and what is seen of them.
#pragma once

#include "cli/options/parser.h"
#include "formats/format.h"
#include "query/view.h"

struct load_options {
    const struct format *format; // NULL to find it from the content
    const char *metric;          // NULL for each input's default
    struct read_options read;
    struct view view;
    bool shows_health;            // the command does, so that no warning need
    bool accepts_wall_time_alone; // a run that states its wall time needs no samples
    bool accepts_system_alone;    // nor does one with system metrics
    bool lists_stacks;            // the command goes through each stack, and not just the tree
    bool has_sort;                // whether --sort was given
    // Lets a command add notes on the first run that load_aggregate reads. May be NULL.
    void (*inspect_first)(const struct profile *profile, const struct load_options *options,
                          uint32_t metric, struct warnings *warnings);
};

// Each fills a struct load_options. The first frees what any of them has stored.
extern const struct option_group select_option_group;   // which samples
extern const struct option_group frame_option_group;    // merging, spelling and order
extern const struct option_group shape_option_group;    // --reverse and --flamechart
extern const struct option_group collapse_option_group; // those of stackcollapse-perf.pl
extern const struct option_group symbol_option_group;   // where binaries and debug files are
extern const struct option_group reading_option_group;  // the format
extern const struct option_group limit_option_group;    // follows it, and fills the invocation

option_setter option_set_time_range; // struct time_range
option_setter option_add_debug_dir;  // struct symbol_options, whose list the group must free

// The rows for all of them, given the offset of a struct load_options; and for a command that
// shows no stacks, and so has no use for their shape or stackcollapse-perf.pl's spellings.
// clang-format off
#define STACKLESS_OPTION_USES(offset)                                  \
    {&select_option_group, offset}, {&frame_option_group, offset},     \
    {&symbol_option_group, offset}, {&reading_option_group, offset}, \
    {&limit_option_group}
#define LOAD_OPTION_USES(offset)                                       \
    {&select_option_group, offset}, {&frame_option_group, offset},     \
    {&shape_option_group, offset}, {&symbol_option_group, offset},     \
    {&collapse_option_group, offset}, {&reading_option_group, offset}, \
    {&limit_option_group}
// clang-format on
