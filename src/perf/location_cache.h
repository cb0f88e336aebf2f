// Turns the addresses in samples into a profile's locations.
//
// An address means something only in one process at one moment, since exec, dlclose and JIT
// compilers reuse addresses. A location, which is a module and an offset, stays valid. The file
// table gives each mapped file its module, and the location cache sits in front of it.
//
// The cache is consulted for every frame of every sample, so it is direct-mapped and its fast path
// is inline. Its key includes the version of the address space, so that a change of mappings needs
// no flush. It also remembers each location's unwind rule.
#pragma once

#include "base/hash.h"
#include "base/intern.h"
#include "perf/records.h"
#include "perf/tasks.h"
#include "symbols/mapped_inode.h"
#include "symbols/module_cache.h"

enum file_kind {
    FILE_BINARY,
    FILE_JIT,
    FILE_KERNEL,
    FILE_KERNEL_FUNCTION, // a BPF program or trampoline; its path is its name
};

struct mapped_file {
    enum file_kind kind;
    uint32_t path, build_id;   // in the table's `texts`
    uint32_t module;           // NO_ID until a sample falls in it
    bool is_runtime;           // see module_is_runtime
    struct mapped_inode inode; // as first mapped
};

struct file_table {
    struct module_cache *module_cache;
    bool is_live; // the processes are running on this machine
    struct intern_table texts, keys;
    VEC(struct mapped_file) list; // by key
    id_list build_ids;            // by path, from the recording's own table; 0 if none
};

// Borrows `module_cache`.
void files_init(struct file_table *files, struct module_cache *module_cache, bool is_live);

// These return the file's number. A live one is opened at once.
uint32_t files_add(struct file_table *files, const struct mmap_record *mmap);
uint32_t files_add_kernel(struct file_table *files, enum file_kind kind, struct str name);

// For mappings that don't carry their own. `build_id` is bytes.
void files_set_build_id(struct file_table *files, struct str path, struct str build_id);

void files_deinit(struct file_table *files);

enum { LOCATION_CACHE_BITS = 16 };

struct cached_location {
    uint64_t address;
    uint32_t version; // of the address space, doubled, and plus 1 for a return address
    uint32_t location_plus_one;
};

enum start_match { START_UNASKED, START_NO, START_PERHAPS, START_YES };

enum call_match { CALL_UNASKED, CALL_NO, CALL_PERHAPS };

struct location_info {
    const struct unwind_rule *rule;
    bool has_rule;      // it was looked for
    bool is_runtime;    // as for its file
    bool is_jit;        // so its name depends on the time
    bool is_trampoline; // of Python; known once `has_rule` is set
    bool has_code;      // its machine code can be read; likewise
    bool is_in_call;    // it stands for the return address one byte further on
    uint8_t call;       // enum call_match
    uint8_t start;      // enum start_match
};

struct location_cache {
    struct file_table *files;
    struct cached_location *cache;
    VEC(struct location_info) info; // by location
    struct arena inferred_rules;
};

// Borrows `files`.
void location_cache_init(struct location_cache *cache, struct file_table *files);
void location_cache_deinit(struct location_cache *cache);

uint32_t location_cache_add(struct location_cache *cache, const struct address_space *space,
                            uint64_t address, bool is_after_call, bool is_kernel);

// The location of `address`, or of the call just before it if it is a return address.
static inline uint32_t location_cache_find(struct location_cache *cache,
                                           const struct address_space *space, uint64_t address,
                                           bool is_after_call, bool is_kernel)
{
    uint32_t version = space->version * 2 + is_after_call;
    struct cached_location *slot =
        &cache->cache[hash_integer(address + ((uint64_t)version << 32)) >>
                      (64 - LOCATION_CACHE_BITS)];
    if (UNLIKELY(slot->address != address || slot->version != version || !slot->location_plus_one))
        *slot = (struct cached_location){
            address, version,
            location_cache_add(cache, space, address, is_after_call, is_kernel) + 1};
    return slot->location_plus_one - 1;
}

// This takes any of the profile's locations.
static inline bool location_cache_is_jit(const struct location_cache *cache, uint32_t location)
{
    return location < cache->info.len && cache->info.items[location].is_jit;
}

// What names a location of which that is true.
struct jit_process *location_cache_jit(struct location_cache *cache, uint32_t location);

const struct unwind_rule *location_cache_read_rule(struct location_cache *cache, uint32_t location);

// These take what location_cache_find returned. A rule is inferred where no table has one, and if
// that fails too it is NULL.
static inline const struct unwind_rule *location_cache_rule(struct location_cache *cache,
                                                            uint32_t location)
{
    const struct location_info *info = &cache->info.items[location];
    return LIKELY(info->has_rule) ? info->rule : location_cache_read_rule(cache, location);
}

// Whether a function could return to the location, which was found as a return address. That is
// assumed of mapped code that can't be read.
bool location_cache_may_be_caller(struct location_cache *cache, uint32_t location);

enum call_link {
    LINK_UNKNOWN,
    LINK_DIRECT,
    LINK_THROUGH_ONE, // the caller calls another function, which calls the callee
};

// The frames on either side of a place where some may be missing.
struct call_gap {
    uint32_t caller, callee;
    uint32_t inner; // the callee's own callee, or NO_ID
};

// What the machine code says of the way from the caller's call to the callee. With a function
// between them, `distance` leads from the caller's return address to one in that function. If it
// has several such calls, it leads to just inside its start.
enum call_link location_cache_link(struct location_cache *cache, struct call_gap gap,
                                   uint64_t *distance);

// Whether a thread's stack begins in this function. It perhaps does in a part of the C or C++
// runtime that has no name.
enum start_match location_cache_start_match(struct location_cache *cache, uint32_t location);

// Sets `addresses` to the return addresses of the callers that `location` must have, if it is in
// `main` or the C library's way there, and returns how many. They are innermost first.
size_t location_cache_startup_callers(struct location_cache *cache,
                                      const struct address_space *space, uint32_t location,
                                      uint64_t addresses[STARTUP_CALL_COUNT]);
