#include "record/preload/lock_names.h"

#include <inttypes.h>

#include "base/memory.h"
#include "perf/walker.h"
#include "query/frame_name.h"
#include "symbols/binary.h"
#include "symbols/demangle.h"

void lock_namer_deinit(struct lock_namer *namer)
{
    intern_deinit(&namer->stacks);
    VEC_FREE(&namer->users);
}

// Only code is known to be mapped, but a binary's variables lie at fixed distances from its code.
static bool print_variable(struct stack_walker *walker, const struct mapping *mapping,
                           uint64_t address, struct buffer *name)
{
    struct file_table *files = walker->location_cache.files;
    uint32_t module = files->list.items[mapping->file].module;
    struct binary *binary =
        module == NO_ID ? NULL : module_cache_binary(files->module_cache, module);
    uint64_t inside;
    const char *symbol =
        binary && !elf_file_was_overwritten(binary_file(binary))
            ? binary_variable(binary, mapping->offset, address - mapping->start, &inside)
            : NULL;
    if (!symbol)
        return false;
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    struct str text = demangle(symbol, false, &scratch);
    buffer_add(name, str_take_until(&text, '@'));
    if (inside)
        buffer_printf(name, "+%#" PRIx64, inside);
    return true;
}

uint32_t lock_namer_lock(struct lock_namer *namer, uint32_t pid, uint64_t address)
{
    struct stack_walker *walker = decoder_walker(namer->decoder);
    const struct mapping_list *mappings = tasks_get(walker->tasks, pid)->space.current;
    const struct mapping *below = NULL;
    for (size_t i = 0; mappings && i < mappings->all.len; i++)
        if (mappings->all.items[i].start <= address)
            below = &mappings->all.items[i];
    CLEANUP(buffer_deinit) struct buffer name = {0};
    if (!below || !print_variable(walker, below, address, &name))
        buffer_printf(&name, "%#" PRIx64, address);
    return profile_intern(namer->profile, buffer_str(&name));
}

static bool is_locking_function(struct str name)
{
    static const char *const prefixes[] = {"std::",
                                           "<std::",
                                           "core::",
                                           "<core::",
                                           "__gthread_",
                                           "__glibcxx_",
                                           "boost::mutex",
                                           "boost::unique_lock",
                                           "boost::lock_guard",
                                           "boost::posix::",
                                           "uv_mutex_",
                                           "uv_rwlock_",
                                           "uv_cond_",
                                           NULL};
    return str_starts_with_any(name, prefixes);
}

static uint32_t name_of(struct profile *profile, struct location location, struct frame_list frames)
{
    if (frames.len && frames.items[frames.len - 1].function) {
        struct frame top = frames.items[frames.len - 1];
        struct str name = profile_string(profile, top.function);
        return top.flags & FRAME_SYMBOL ? profile_intern(profile, symbol_without_arguments(name))
                                        : top.function;
    }
    struct str module = str_base_name(profile_module_path(profile, location.module));
    AUTO_FREE char *name = memory_printf("[%.*s]", STR_ARGS(module.len ? module : STR("unknown")));
    return profile_intern(profile, str_of(name));
}

// A function that ends by jumping to a locking function is not on the stack, but the call that led
// to it still names it. Returns a location in the function that `caller` calls, or NO_ID if that
// is no such function.
static uint32_t find_jumper(struct lock_namer *namer, uint32_t caller)
{
    struct profile *profile = namer->profile;
    struct location call = profile->code.locations.items[caller];
    struct binary *binary = module_cache_binary(
        decoder_walker(namer->decoder)->location_cache.files->module_cache, call.module);
    struct machine_code code;
    uint64_t callee = 0;
    if (!binary || elf_file_was_overwritten(binary_file(binary)) ||
        !binary_code(binary, call.address, &code) ||
        !code_follows_call(&code, call.address + 1, &callee) || !callee ||
        !binary_function_code(binary, callee, &code) || code.function_start != callee ||
        !code_has_tail_call(&code))
        return NO_ID;
    uint32_t location = profile_add_address(profile, call.module, callee);
    struct frame_list frames =
        profile_frames(profile, decoder_frames_now(namer->decoder, location));
    struct str name = profile_string(profile, frames.len ? frames.items[0].function : 0);
    return name.len && !is_locking_function(name) && !str_starts_with(name, "syscall") ? location
                                                                                       : NO_ID;
}

static struct lock_user find_user(struct lock_namer *namer, uint32_t whole, bool is_wake)
{
    struct profile *profile = namer->profile;
    struct lock_user user = {whole, profile_intern(profile, STR("[unknown]"))};
    for (uint32_t stack = whole; stack != EMPTY_STACK;) {
        struct stack_node node = profile->stacks.nodes.items[stack];
        uint32_t jumper = is_wake ? find_jumper(namer, node.item) : NO_ID;
        if (jumper != NO_ID) {
            node = (struct stack_node){.parent = stack, .item = jumper};
            stack = stacks_push(&profile->stacks, stack, jumper);
        }
        struct frame_list frames =
            profile_frames(profile, decoder_frames_now(namer->decoder, node.item));
        size_t all = frames.len;
        for (; frames.len; frames.len--) {
            struct str name = profile_string(profile, frames.items[frames.len - 1].function);
            if (!is_locking_function(name))
                break;
            user.is_in_rust_lock |= str_find(name, "_contended") != NULL;
            if (str_find(name, "write_contended"))
                user.futex_offset = sizeof(uint32_t);
        }
        if (all && !frames.len) {
            stack = node.parent;
            continue;
        }
        struct location location = profile->code.locations.items[node.item];
        user.function = name_of(profile, location, frames);
        user.stack = stack;
        if (frames.len < all) {
            struct location cut = {
                location.module, profile_add_frames(profile, frames.items, frames.len), NO_ADDRESS};
            user.stack =
                stacks_push(&profile->stacks, node.parent, profile_add_location(profile, cut));
        }
        break;
    }
    return user;
}

struct lock_user lock_namer_user(struct lock_namer *namer, uint32_t stack, bool is_wake)
{
    uint32_t key[] = {stack, is_wake};
    uint32_t id = intern_add_array(&namer->stacks, key, COUNT_OF(key), sizeof *key) - 1;
    if (id == namer->users.len)
        VEC_PUSH(&namer->users, find_user(namer, stack, is_wake));
    return namer->users.items[id];
}

uint32_t lock_namer_add_taker(struct lock_namer *namer, uint32_t pid, uint32_t stack,
                              uint64_t taker)
{
    struct stack_walker *walker = decoder_walker(namer->decoder);
    if (!taker)
        return stack;
    struct location_cache *cache = &walker->location_cache;
    uint32_t location =
        location_cache_find(cache, &tasks_get(walker->tasks, pid)->space, taker, true, false);
    struct location where = namer->profile->code.locations.items[location];
    struct binary *binary = module_cache_binary(cache->files->module_cache, where.module);
    struct machine_code code;
    if (!binary || elf_file_was_overwritten(binary_file(binary)) ||
        !binary_function_code(binary, where.address, &code) || !code_has_tail_call(&code))
        return stack;
    return stacks_push(&namer->profile->stacks, stack, location);
}
