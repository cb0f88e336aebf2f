// Adds the files of running processes to a catalog, and makes sure that each is the one mapped.
#pragma once

#include "symbols/module_cache.h"

// A file that a running process has mapped.
struct live_file {
    uint32_t pid;
    struct str path;        // as the process sees it
    struct str build_id;    // if the kernel gave one
    uint64_t device, inode; // otherwise, as in its record, or 0
    int64_t mapped_ns;      // by CLOCK_MONOTONIC; 0 if it is mapped now
    uint64_t start, end;
};

// These open a file now, through the process's own root, since by the time that names are wanted
// the process may be gone and the file rebuilt. The first returns the file's module.
uint32_t module_cache_add_live_file(struct module_cache *module_cache,
                                    const struct live_file *wanted);
void module_cache_add_live_jit_map(struct module_cache *module_cache, uint32_t module,
                                   uint32_t pid);

// Remembers where a process that has its own /tmp would write a JIT map. A busy recorder may come
// to the mapping of its code only when it has gone.
void module_cache_note_live_process(struct module_cache *module_cache, uint32_t pid);
