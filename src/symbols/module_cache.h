// Finds the file behind each of a profile's modules, and keeps it open. A module is a binary, the
// kernel or a process's JIT code.
//
// For a stored recording, a file is searched for when it is first needed. For a running process it
// is opened as soon as it is mapped, because it may be rebuilt or deleted before names are wanted;
// that part is in live.c. Either way, a file of another build would give wrong names, so the cache
// checks the build and remembers why a module has no file. Only one thread at a time may use it.
#pragma once

#include <pthread.h>

#include "base/context.h"
#include "profile/profile.h"
#include "symbols/binary_pool.h"
#include "symbols/jit/process.h"
#include "symbols/kernel.h"

#define MODULE_KERNEL "[kernel.kallsyms]"

// The period in which a file, which the kernel knows by its inode, surely held a module's build. A
// mapping of that inode from within the period is the same module.
struct validity {
    uint64_t device, inode;
    int64_t changed_ns;        // the file's ctime
    int64_t from_ns, until_ns; // by the same clock
};

struct module_cache_entry {
    struct binary *binary;
    struct jit_process *jit;
    char *live_path; // of a running process's file
    struct validity validity;
    struct file_stamp stamp; // of a running process's file
    char *missing_file;      // of split DWARF, as the binary told when it was closed; or NULL
    bool was_searched;
    bool is_replaced; // it has no build id, and the recording shows that its path has another file
    enum module_fault fault; // why there is no file
};

// A folder that is held open, to be reached after the process that it was found through has ended.
struct held_folder {
    int fd;
    uint64_t device, inode;
};

struct module_cache {
    struct profile *profile;
    const struct symbol_options *options;
    struct binary_pool *pool; // lends running processes' binaries, and gets them back; or NULL
    struct kernel_identity kernel_identity; // set it before the first kernel address is resolved
    VEC(struct module_cache_entry) entries; // by module
    // The profile wasn't just decoded from perf's records, so nothing says that this machine's
    // kernel, vDSO or JIT maps are the recorded ones.
    bool is_foreign;
    bool has_kernel, is_reading_kernel;
    pthread_t kernel_reader;
    struct kernel_symbols kernel;
    VEC(struct held_folder) folders;
    // Where processes with a /tmp of their own would write a JIT map: by id in `guests`, from 1.
    struct intern_table guests;
    VEC(char *) guest_jit_maps;
};

// Borrows both.
void module_cache_init(struct module_cache *module_cache, struct profile *profile,
                       const struct symbol_options *options);
void module_cache_deinit(struct module_cache *module_cache);

// Searches for the module's file on first use, and returns NULL if there is none.
struct binary *module_cache_binary(struct module_cache *module_cache, uint32_t module);

// Makes `module` that of a process's JIT code. Its path is where the perf map would be, and
// `dump_path` is where the process has mapped a jitdump, or is empty.
void module_cache_add_jit(struct module_cache *module_cache, uint32_t module, uint32_t pid,
                          struct str dump_path);

struct kernel_symbols *module_cache_kernel(struct module_cache *module_cache);

// Starts reading those on another thread. module_cache_kernel must follow, and waits for it.
void module_cache_start_kernel(struct module_cache *module_cache);

// Gives up a module's binary for good.
void module_cache_close(struct module_cache *module_cache, uint32_t module);

// Why the last search for a module's file found nothing.
enum module_fault module_cache_fault(struct module_cache *module_cache, uint32_t module);

// Tells of the binaries whose split DWARF was not found, and of JIT maps that were not used.
void module_cache_warn_of_missing_files(const struct module_cache *module_cache,
                                        struct warnings *warnings);

// The pointer lasts until a higher module is asked for.
struct module_cache_entry *module_cache_entry(struct module_cache *module_cache, uint32_t module);

struct str module_cache_module_path(const struct module_cache *module_cache, uint32_t module);

// Takes over `file` as the module's binary. `root` is as for binary_new.
void module_cache_adopt(struct module_cache *module_cache, uint32_t module, struct elf_file *file,
                        const char *root);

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
void module_cache_add_live_jit(struct module_cache *module_cache, uint32_t module, uint32_t pid,
                               struct str dump_path);

// Remembers where a process that has its own /tmp would write a JIT map. A busy recorder may come
// to the mapping of its code only when it has gone.
void module_cache_note_live_process(struct module_cache *module_cache, uint32_t pid);
