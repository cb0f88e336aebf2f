// From the libraries of a profile, and addresses that count from their base, to modules and
// offsets in their files.
#pragma once

#include "formats/firefox/file.h"
#include "symbols/module_cache.h"

// Initialise `module_cache` and set `file`; the rest starts as zeros.
struct lib_finder {
    const struct firefox_file *file;
    struct module_cache module_cache;
    struct buffer text;
    id_list modules, flags; // by library and by module; NO_ID until first used
};

void lib_finder_deinit(struct lib_finder *finder);

uint32_t lib_finder_module(struct lib_finder *finder, const struct firefox_lib *lib);

// As module_path_flags, without reading the path each time.
uint32_t lib_finder_flags(struct lib_finder *finder, uint32_t module);

// A location that is yet to be named. Only its binary tells where in the file the address lies, so
// without that it stays unnamed for good, with `flags`.
uint32_t lib_finder_location(struct lib_finder *finder, const struct firefox_lib *lib,
                             uint64_t address, uint32_t flags);

// The one of `libs`, which are sorted, whose mapping holds `address`; or NULL.
const struct firefox_lib *libs_find_mapped(const lib_list *libs, uint64_t address);
