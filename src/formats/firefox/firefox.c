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
    .json_paths =
        (const char *const[]){"meta.preprocessedProfileVersion", "meta.stackwalk",
                              "libs[].breakpadId", "shared.stringArray", "threads[].stackTable",
                              "threads[].frameTable", "profile.meta.stackwalk",
                              "profile.libs[].breakpadId", "profile.threads[].stackTable", NULL},
    .read = firefox_read,
    .if_empty = "record for longer, or more often (samply record --rate)",
    .write = firefox_write,
    .names_frames = true,
    .extensions = ".firefox.json",
};
