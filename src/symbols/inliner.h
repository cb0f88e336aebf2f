// Adds inlined functions, files and lines to frames that `perf script` has already named.
//
// Its text gives an address and a symbol, but no build id. The binary on this machine is therefore
// used only where it has the same symbol at that address.
#pragma once

#include "symbols/resolver.h"

// Zero it, and call inliner_init. It must not move afterwards.
struct inliner {
    struct module_cache module_cache;
    struct resolver resolver;
    struct intern_table expanded; // addresses whose inlined frames the text itself gives
};

// A frame as perf printed it.
struct printed_frame {
    uint32_t module;
    uint64_t address;
    struct str symbol;      // empty if unknown
    uint64_t symbol_offset; // NO_ADDRESS if it wasn't printed
    bool is_inlined;
};

void inliner_init(struct inliner *inliner, struct profile *profile,
                  const struct symbol_options *options);
void inliner_deinit(struct inliner *inliner);

// Returns a list of frames, or 0 if the binary is missing or has another function there.
uint32_t inliner_expand(struct inliner *inliner, const struct printed_frame *frame);
