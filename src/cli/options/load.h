// The options that say which inputs are read, how, and what is seen of them. They fill the struct
// load_options of load/loader.h.
#pragma once

#include "cli/commands/command.h"
#include "load/vectors.h"

// Each fills a struct load_options. The first frees what any of them has stored.
extern const struct option_group select_option_group;   // which samples
extern const struct option_group frame_option_group;    // merging, naming and order
extern const struct option_group shape_option_group;    // --reverse and --flamechart
extern const struct option_group collapse_option_group; // those of stackcollapse-perf.pl
extern const struct option_group symbol_option_group;   // where binaries and debug files are
extern const struct option_group naming_option_group;   // how two sides' names are made to match
extern const struct option_group reading_option_group;  // the format
extern const struct option_group limit_option_group;    // follows it, and fills the invocation
extern const struct option_group store_option_group;    // fills the invocation too

option_setter option_set_time_range; // struct time_range
option_setter option_use_debuginfod; // struct symbol_options
option_setter option_add_debug_dir;  // struct symbol_options, whose list the group must free

// The rows for all of them, given the offset of a struct load_options; and for a command that
// shows no stacks, and so has no use for their shape or stackcollapse-perf.pl's names.
// clang-format off
#define STACKLESS_OPTION_USES(offset)                                  \
    {&select_option_group, offset}, {&frame_option_group, offset},     \
    {&symbol_option_group, offset}, {&reading_option_group, offset}, \
    {&store_option_group}, {&limit_option_group}
#define LOAD_OPTION_USES(offset)                                       \
    {&select_option_group, offset}, {&frame_option_group, offset},     \
    {&shape_option_group, offset}, {&symbol_option_group, offset},     \
    {&collapse_option_group, offset}, {&reading_option_group, offset}, \
    {&store_option_group}, {&limit_option_group}
// clang-format on

// Calls source_list_find, and sees to it that no source is the invocation's output.
MUST_CHECK struct error *find_named_sources(struct invocation *invocation, const char *const *names,
                                            size_t count, const struct format *format,
                                            struct source_list *sources);

// Fills an empty list from the invocation's inputs.
MUST_CHECK struct error *find_sources(struct invocation *invocation,
                                      const struct load_options *options,
                                      struct source_list *sources);

// The two sides of a comparison. A zeroed struct is empty.
struct sides {
    struct source_list sources[SIDE_COUNT];
};

// Finds the inputs of "BASE... --vs NEW..." or of "BASE NEW".
MUST_CHECK struct error *find_sides(struct invocation *invocation,
                                    const struct load_options *options, struct sides *sides);
void sides_deinit(struct sides *sides);
