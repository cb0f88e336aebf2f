#include "perf/frame_pointer.h"

#include "symbols/binary.h"

enum { WORD = sizeof(uint64_t) };

// Whether the call that returns to `address` names the function as its target.
static bool calls_function(const struct address_space *space, uint64_t address, uint64_t pc,
                           const struct machine_code *function)
{
    const struct mapping *own = address_space_find(space, pc);
    uint64_t callee;
    return own && address > own->start && address < own->end &&
           code_follows_call(function, address - own->start + own->offset, &callee) &&
           callee == function->function_start;
}

uint64_t frame_pointer_recover(struct location_cache *cache, const struct address_space *space,
                               uint32_t location, const struct unwinder *unwinder)
{
    struct module_cache *modules = cache->files->module_cache;
    struct location where = modules->profile->code.locations.items[location];
    struct binary *binary = module_cache_binary(modules, where.module);
    struct machine_code code;
    if (!binary || !binary_function_code(binary, where.address, &code))
        return 0;
    struct frame_depth depth = code_frame_depth(&code, where.address);
    uint64_t record = unwinder->registers[X86_STACK_POINTER] + depth.bytes, caller;
    if (depth.is_exact && unwind_peek(unwinder, record + WORD, &caller) &&
        location_cache_may_be_caller(cache, location_cache_find(cache, space, caller, true, false)))
        return record;
    // A frame of varying size is full of old return addresses, so only a call of this very function
    // will do.
    for (; unwind_peek(unwinder, record + WORD, &caller); record += WORD)
        if (calls_function(space, caller, unwinder->pc, &code))
            return record;
    return 0;
}
