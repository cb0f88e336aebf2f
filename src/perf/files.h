// The things that a recording maps, and the module of the profile that each becomes.
#pragma once

#include "base/intern.h"
#include "perf/records.h"
#include "symbols/module_cache.h"

enum file_kind {
    FILE_BINARY,
    FILE_JIT,
    FILE_KERNEL,
    FILE_KERNEL_FUNCTION, // a BPF program or trampoline; its path is its name
};

struct mapped_file {
    enum file_kind kind;
    uint32_t path, build_id; // in the table's `texts`
    uint32_t module;         // NO_ID until a sample falls in it
    bool is_runtime;         // see module_is_runtime
};

// Zero it and set the first two.
struct file_table {
    struct module_cache *module_cache;
    bool is_live; // the processes are running on this machine
    struct intern_table texts, keys;
    VEC(struct mapped_file) list; // by key
    id_list build_ids;            // by path, from the recording's own table; 0 if none
};

// These return the file's number. A live one is opened at once.
uint32_t files_add(struct file_table *files, const struct mmap_record *mmap);
uint32_t files_add_kernel(struct file_table *files, enum file_kind kind, struct str name);

// For mappings that don't carry their own. `build_id` is bytes.
void files_set_build_id(struct file_table *files, struct str path, struct str build_id);

uint32_t files_module(struct file_table *files, uint32_t number);

static inline struct str files_path(const struct file_table *files, uint32_t file)
{
    return intern_get(&files->texts, files->list.items[file].path);
}

void files_deinit(struct file_table *files);
