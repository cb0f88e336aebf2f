#include "formats/firefox/firefox.h"

// The names are Firefox's and samply's, where they have one.
const struct firefox_category firefox_categories[] = {
    {"Other", "grey"},
    {"Waiting", "lightblue", FRAME_WAIT},
    {"Kernel", "orange", FRAME_KERNEL},
    {"GC / CC", "brown", FRAME_GC},
    {"Dispatch", "red", FRAME_DISPATCH},
    {"JIT", "green", FRAME_JIT},
    {"User", "yellow"},
    {0},
};

const struct format format_firefox = {
    .name = "firefox",
    .summary = "the Firefox Profiler's JSON, as from Firefox and samply",
    .write = firefox_write,
    .spells_frames = true,
    .endings = ".firefox.json",
};
