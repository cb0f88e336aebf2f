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

// A zeroed library is safe to close.
struct preload_library {
    int library_fd, channel_fd;
    struct preload_channel *channel;
    struct preload_settings settings;
};

// `features` are of enum preload_feature.
MUST_CHECK struct error *preload_library_open(struct preload_library *library, uint32_t features);
void preload_library_close(struct preload_library *library);
