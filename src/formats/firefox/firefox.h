// The files of the Firefox Profiler, as src/types/profile.ts and gecko-profile.ts there have them.
#pragma once

#include "formats/format.h"

enum { NS_PER_MS = 1000000 };

// A category of frames, and the kind of frame that it stands for.
struct firefox_category {
    const char *name, *colour;
    uint32_t flags;
};

// The first is the default. Ends with zeros.
extern const struct firefox_category firefox_categories[];

MUST_CHECK struct error *firefox_read(struct input *input, const struct read_options *options,
                                      struct profile *profile, struct context *context);
MUST_CHECK struct error *firefox_write(const struct profile *profile,
                                       const struct write_options *options, struct output *output,
                                       struct context *context);
