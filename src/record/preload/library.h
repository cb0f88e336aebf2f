// The preloaded library (src/preload/) and its channel, as files that a command can reach.
//
// Both are files in memory, which the command opens through scorch's descriptors in /proc. So they
// need no folder that allows programs, take none of the command's descriptors, and are gone when
// scorch is, however it ends.
#pragma once

#include "base/error.h"
#include "preload/program.h"

// The name of its module in a profile.
#define PRELOAD_MODULE "/memfd:scorch-preload"

// What the library is to record, as flags.
enum preload_feature { PRELOAD_ALLOCATIONS = 1 << 0, PRELOAD_LOCKS = 1 << 1 };

// A zeroed library is safe to close.
struct preload_library {
    int library_fd, channel_fd;
    struct preload_channel *channel;
    struct preload_settings settings;
};

// `features` are one or more of enum preload_feature.
MUST_CHECK struct error *preload_library_open(struct preload_library *library, uint32_t features,
                                              bool reads_python);
void preload_library_close(struct preload_library *library);
