// Symbolizes a profile: it gives function names, files and lines to the locations that have only a
// module and an address.
//
// In a binary, that address is an offset in the file. In the kernel and in JIT code, it is the
// address in memory. A caller's address lies within its call instruction. Locations are resolved in
// batches, one module at a time and in order of address, so that each part of the debug information
// is read once.
#pragma once

#include "symbols/module_cache.h"

struct resolver {
    struct module_cache *module_cache;
    bool is_last_run; // so each binary is closed once it has been used, to save memory
    bool is_awaited;  // time matters more than memory, as while recording
    size_t next_location;
    int64_t built_ns; // of the binary in hand, if it is a running process's; else 0
    id_list waiting;  // in JIT code whose name may yet be written

    struct index string_index;
    VEC(struct cached_string) strings;
    code_frame_list found;
    VEC(struct frame) frames;
    struct buffer text;
};

// Borrows `module_cache`.
void resolver_init(struct resolver *resolver, struct module_cache *module_cache);

// Resolves the locations that were added since the last call, and notes in the profile why a
// module's have no names.
void resolver_run(struct resolver *resolver);

// The list of frames at `offset` in `binary`; 0 if nothing is known.
uint32_t resolver_frames_at(struct resolver *resolver, struct binary *binary, uint64_t offset);

void resolver_deinit(struct resolver *resolver);

// Resolves what it can of a profile that was stored without names, from binaries alone.
void resolve_stored_profile(struct profile *profile, const struct symbol_options *options);

// Adds inlined functions, files and lines to frames that `perf script` has already named.
//
// Its text gives an address and a symbol, but no build id. The binary on this machine is therefore
// used only where it has the same symbol at that address.
//
// An inliner must not move after inliner_init.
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
