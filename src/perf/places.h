// Turns addresses into the run's locations, and remembers what unwinding asks of each.
#pragma once

#include "base/hash.h"
#include "perf/files.h"
#include "perf/tasks.h"

enum { PLACE_CACHE_BITS = 16 };

struct cached_place {
    uint64_t address;
    uint32_t version; // of the address space, doubled, and plus 1 for a return address
    uint32_t location_plus_one;
};

enum start_verdict { START_UNASKED, START_NO, START_PERHAPS, START_YES };

struct place_facts {
    const struct unwind_rule *rule;
    bool has_rule;      // it was looked for
    bool is_runtime;    // as for its file
    bool is_trampoline; // of Python; known once `has_rule` is set
    uint8_t start;      // enum start_verdict
};

struct place_table {
    struct file_table *files;
    struct cached_place *cache;
    VEC(struct place_facts) facts; // by location
};

// Borrows `files`.
void places_init(struct place_table *places, struct file_table *files);
void places_deinit(struct place_table *places);

uint32_t places_add(struct place_table *places, const struct address_space *space, uint64_t address,
                    bool is_after_call, bool is_kernel);

// The location of `address`, or of the call just before it if it is a return address.
static inline uint32_t places_find(struct place_table *places, const struct address_space *space,
                                   uint64_t address, bool is_after_call, bool is_kernel)
{
    uint32_t version = space->version * 2 + is_after_call;
    struct cached_place *slot =
        &places
             ->cache[hash_integer(address + ((uint64_t)version << 32)) >> (64 - PLACE_CACHE_BITS)];
    if (UNLIKELY(slot->address != address || slot->version != version || !slot->location_plus_one))
        *slot = (struct cached_place){
            address, version, places_add(places, space, address, is_after_call, is_kernel) + 1};
    return slot->location_plus_one - 1;
}

const struct unwind_rule *places_read_rule(struct place_table *places, uint32_t location);

// These take what places_find returned. A location without a rule gives NULL.
static inline const struct unwind_rule *places_rule(struct place_table *places, uint32_t location)
{
    const struct place_facts *facts = &places->facts.items[location];
    return LIKELY(facts->has_rule) ? facts->rule : places_read_rule(places, location);
}

// Whether a thread's stack begins in this function. It perhaps does in a part of the C or C++
// runtime that has no name.
enum start_verdict places_start_verdict(struct place_table *places, uint32_t location);
