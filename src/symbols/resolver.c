#include "symbols/resolver.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/vec.h"
#include "symbols/demangle.h"
#include "symbols/source/file.h"

// Caches the profile's string for a name or path in a binary. The key is the address of the raw
// text.
struct cached_string {
    const char *raw;
    uint32_t string;
};

struct request {
    uint64_t key;
    uint32_t location;
};

typedef VEC(struct request) request_list;

void resolver_init(struct resolver *resolver, struct module_cache *module_cache)
{
    *resolver = (struct resolver){.module_cache = module_cache};
}

void resolver_deinit(struct resolver *resolver)
{
    VEC_FREE(&resolver->waiting);
    index_deinit(&resolver->string_index);
    VEC_FREE(&resolver->strings);
    VEC_FREE(&resolver->found);
    VEC_FREE(&resolver->frames);
    buffer_deinit(&resolver->text);
}

// Returns where the string's id is kept, which holds NO_ID if `raw` is new.
static uint32_t *cached_string_of(struct resolver *resolver, const char *raw)
{
    struct index_probe probe = index_probe(&resolver->string_index, hash_integer((uintptr_t)raw));
    for (uint32_t id; index_next(&resolver->string_index, &probe, &id);)
        if (resolver->strings.items[id].raw == raw)
            return &resolver->strings.items[id].string;
    index_insert(&resolver->string_index, &probe, resolver->strings.len);
    VEC_PUSH(&resolver->strings, {raw, NO_ID});
    return &VEC_LAST(&resolver->strings).string;
}

static uint32_t function_string(struct resolver *resolver, const struct code_frame *frame)
{
    struct profile *profile = resolver->module_cache->profile;
    if (frame->is_plt_entry) {
        struct str target = demangle(frame->function, false, &resolver->text);
        target = str_take_until(&target, '@'); // without its version
        AUTO_FREE char *name = memory_printf("%.*s@plt", STR_ARGS(target));
        return profile_intern(profile, str_of(name));
    }
    uint32_t *string = cached_string_of(resolver, frame->function);
    if (*string == NO_ID)
        *string = profile_intern(profile, demangle(frame->function, true, &resolver->text));
    return *string;
}

// Adds a path without its "." parts, so that one file has one name.
static void path_add(struct buffer *path, struct str parts)
{
    bool is_absolute = str_starts_with(parts, "/");
    while (parts.len) {
        struct str part = str_take_until(&parts, '/');
        if (!part.len || str_is(part, "."))
            continue;
        if (path->len || is_absolute)
            buffer_add_char(path, '/');
        buffer_add(path, part);
    }
}

// GCC gives no digests. Then, while recording, a source that was written after its binary gets one
// that no text has: nothing can show which of its lines were compiled. This is how the old side of
// a comparison is often built.
static void note_source(struct resolver *resolver, struct str path, struct str digest)
{
    static const char of_no_text[DIGEST_SIZE];
    struct stat status;
    if (!digest.len && resolver->built_ns && !path_is_of_system(path) && !stat(path.ptr, &status) &&
        file_time_ns(status.st_mtim) > resolver->built_ns)
        digest = (struct str){of_no_text, sizeof of_no_text};
    excerpts_add(&resolver->module_cache->profile->excerpts,
                 (struct excerpt){path, digest, .is_from_binary = true});
}

static uint32_t file_string(struct resolver *resolver, struct binary *binary, uint64_t offset,
                            const struct code_frame *frame)
{
    if (!frame->file)
        return 0;
    uint32_t *string = cached_string_of(resolver, frame->file);
    if (*string == NO_ID) {
        resolver->text.len = 0;
        path_add(&resolver->text, str_of(frame->folder ? frame->folder : ""));
        path_add(&resolver->text, str_of(frame->file));
        *string = profile_intern(resolver->module_cache->profile, buffer_str(&resolver->text));
        note_source(resolver, profile_string(resolver->module_cache->profile, *string),
                    binary_source_digest(binary, offset, frame->file));
    }
    return *string;
}

uint32_t resolver_frames_at(struct resolver *resolver, struct binary *binary, uint64_t offset)
{
    binary_frames(binary, offset, &resolver->found);
    resolver->frames.len = 0;
    VEC_EACH (found, &resolver->found) {
        struct frame frame = {.function = function_string(resolver, found), .line = found->line};
        frame.start_line = found->start_line;
        frame.file = file_string(resolver, binary, offset, found);
        frame.flags = FRAME_SYMBOL | (resolver->frames.len ? FRAME_INLINED : 0);
        VEC_PUSH(&resolver->frames, frame);
    }
    return profile_add_frames(resolver->module_cache->profile, resolver->frames.items,
                              resolver->frames.len);
}

static uint32_t frames_of_symbol(struct profile *profile, const char *name, uint32_t flags)
{
    if (!name)
        return 0;
    struct frame frame = {.function = profile_intern(profile, str_of(name)),
                          .flags = FRAME_SYMBOL | flags};
    return profile_add_frames(profile, &frame, 1);
}

// One module's locations, in the order of their addresses.
struct batch {
    uint32_t module;
    const struct request *requests;
    size_t count;
};

static struct location *batch_location(struct profile *profile, struct batch batch, size_t i)
{
    return &profile->code.locations.items[batch.requests[i].location];
}

static enum module_fault resolve_binary(struct resolver *resolver, struct batch batch)
{
    struct binary *binary = module_cache_binary(resolver->module_cache, batch.module);
    if (!binary)
        return module_cache_fault(resolver->module_cache, batch.module);
    if (elf_file_was_overwritten(binary_file(binary)))
        return MODULE_REBUILT;
    resolver->built_ns =
        module_cache_entry(resolver->module_cache, batch.module)->validity.changed_ns;
    for (size_t i = 0; i < batch.count; i++) {
        struct location *location = batch_location(resolver->module_cache->profile, batch, i);
        location->frames = resolver_frames_at(resolver, binary, location->address);
    }
    if (resolver->is_last_run) {
        module_cache_close(resolver->module_cache, batch.module);
        index_deinit(&resolver->string_index);
        resolver->strings.len = 0;
    }
    return MODULE_LACKS_NAMES;
}

static enum module_fault resolve_kernel(struct resolver *resolver, struct batch batch, bool is_core)
{
    struct profile *profile = resolver->module_cache->profile;
    struct kernel_symbols *kernel = module_cache_kernel(resolver->module_cache);
    for (size_t i = 0; i < batch.count; i++) {
        struct location *location = batch_location(profile, batch, i);
        const char *name = kernel_symbols_find(kernel, location->address, is_core);
        location->frames = frames_of_symbol(profile, name, FRAME_KERNEL);
    }
    if (kernel->text.packed.len || kernel->table.symbols.len)
        return MODULE_LACKS_NAMES;
    return kernel->saw_other_build ? MODULE_REBUILT : MODULE_MISSING;
}

// Most JIT code was named with its sample. This is the rest.
static enum module_fault resolve_jit(struct resolver *resolver, struct batch batch)
{
    struct jit_process *jit = module_cache_entry(resolver->module_cache, batch.module)->jit;
    bool has_files = jit && jit_process_read(jit);
    for (size_t i = 0; i < batch.count; i++)
        if (!has_files ||
            !jit_process_settle(jit, batch.requests[i].location, resolver->is_last_run))
            VEC_PUSH(&resolver->waiting, batch.requests[i].location);
    return has_files ? MODULE_LACKS_NAMES : MODULE_MISSING;
}

static void resolve_batch(struct resolver *resolver, struct batch batch)
{
    struct profile *profile = resolver->module_cache->profile;
    struct str path = profile_module_path(profile, batch.module);
    uint32_t flags = module_path_flags(path);
    if (flags && resolver->module_cache->is_foreign)
        return;
    if (resolver->is_last_run && !resolver->is_awaited && !(flags & FRAME_KERNEL))
        kernel_symbols_deinit(&resolver->module_cache->kernel);
    enum module_fault fault;
    if (flags & FRAME_KERNEL)
        fault = resolve_kernel(resolver, batch, str_is(path, MODULE_KERNEL));
    else
        fault = flags & FRAME_JIT ? resolve_jit(resolver, batch) : resolve_binary(resolver, batch);
    for (size_t i = 0; i < batch.count; i++)
        if (!batch_location(profile, batch, i)->frames)
            profile_set_module_fault(profile, batch.module, fault);
}

static bool is_in_kernel(const struct profile *profile, uint32_t module)
{
    return module_path_flags(profile_module_path(profile, module)) & FRAME_KERNEL;
}

// The kernel's modules share one symbol table, so they are resolved together. They come first when
// memory matters, so that the table is freed early. They come last when time matters, so that
// another thread can read the table meanwhile.
static uint64_t module_order(const struct resolver *resolver, uint32_t module)
{
    bool is_late = is_in_kernel(resolver->module_cache->profile, module) == resolver->is_awaited;
    return (uint64_t)is_late << 32 | module;
}

// Takes the locations that are due, by module and then by address.
static request_list take_requests(struct resolver *resolver)
{
    const __auto_type locations = &resolver->module_cache->profile->code.locations;
    for (; resolver->next_location < locations->len; resolver->next_location++)
        VEC_PUSH(&resolver->waiting, (uint32_t)resolver->next_location);
    request_list requests = {0};
    VEC_EACH (id, &resolver->waiting) {
        const struct location *location = &locations->items[*id];
        if (location->module && !location->frames && location->address != NO_ADDRESS)
            VEC_PUSH(&requests, {location->address, *id});
    }
    resolver->waiting.len = 0;
    VEC_SORT_BY_KEY(&requests);
    const struct profile *profile = resolver->module_cache->profile;
    AUTO_FREE uint64_t *orders = NEW(uint64_t, profile->code.modules.len);
    VEC_EACH (request, &requests) {
        uint32_t module = locations->items[request->location].module;
        if (!orders[module])
            orders[module] = module_order(resolver, module);
        request->key = orders[module];
    }
    VEC_SORT_BY_KEY(&requests);
    return requests;
}

static uint64_t highest_kernel_address(const struct resolver *resolver,
                                       const request_list *requests)
{
    const struct profile *profile = resolver->module_cache->profile;
    uint64_t highest = 0;
    VEC_EACH (request, requests)
        if ((request->key > UINT32_MAX) == resolver->is_awaited) // see module_order
            highest = MAX(highest, profile->code.locations.items[request->location].address);
    return highest;
}

void resolver_run(struct resolver *resolver)
{
    request_list requests = take_requests(resolver);
    uint64_t highest = highest_kernel_address(resolver, &requests);
    resolver->module_cache->kernel.highest = highest;
    if (resolver->is_awaited && highest)
        module_cache_start_kernel(resolver->module_cache);
    for (size_t first = 0, end = 0; first < requests.len; first = end) {
        uint64_t module = requests.items[first].key;
        while (end < requests.len && requests.items[end].key == module)
            end++;
        resolve_batch(resolver,
                      (struct batch){(uint32_t)module, requests.items + first, end - first});
    }
    VEC_FREE(&requests);
}

void resolve_stored_profile(struct profile *profile, const struct symbol_options *options)
{
    CLEANUP(module_cache_deinit) struct module_cache module_cache = {0};
    module_cache_init(&module_cache, profile, options);
    module_cache.is_foreign = true;
    CLEANUP(resolver_deinit) struct resolver resolver = {0};
    resolver_init(&resolver, &module_cache);
    resolver.is_last_run = true;
    resolver_run(&resolver);
}

void inliner_init(struct inliner *inliner, struct profile *profile,
                  const struct symbol_options *options)
{
    module_cache_init(&inliner->module_cache, profile, options);
    inliner->module_cache.is_foreign = true;
    resolver_init(&inliner->resolver, &inliner->module_cache);
}

void inliner_deinit(struct inliner *inliner)
{
    intern_deinit(&inliner->expanded);
    resolver_deinit(&inliner->resolver);
    module_cache_deinit(&inliner->module_cache);
}

static bool has_symbol_at(struct inliner *inliner, struct binary *binary, uint64_t offset,
                          struct str name)
{
    const char *symbol = binary_symbol(binary, offset);
    struct buffer *scratch = &inliner->resolver.text;
    return symbol && (str_is(name, symbol) || str_equal(demangle(symbol, false, scratch), name));
}

// The text has no build ids, so a matching symbol is the only evidence that the binary is the right
// one. Depending on perf's version and options, the address is an offset in the file, the linker's
// address or the one in memory.
static bool find_offset(struct inliner *inliner, struct binary *binary,
                        const struct printed_frame *frame, uint64_t *offset)
{
    if (!frame->symbol.len || frame->symbol_offset == NO_ADDRESS) {
        *offset = frame->address;
        if (!frame->symbol.len || has_symbol_at(inliner, binary, *offset, frame->symbol))
            return true;
        return binary_offset_of(binary, frame->address, offset) &&
               has_symbol_at(inliner, binary, *offset, frame->symbol);
    }
    uint64_t printed_start = frame->address - frame->symbol_offset, start = printed_start;
    bool is_found = has_symbol_at(inliner, binary, start, frame->symbol) &&
                    !has_symbol_at(inliner, binary, start - 1, frame->symbol);
    for (size_t at = 0; !is_found && binary_next_like(binary, printed_start, &at, &start);)
        is_found = has_symbol_at(inliner, binary, start, frame->symbol);
    *offset = start + frame->symbol_offset;
    return is_found;
}

uint32_t inliner_expand(struct inliner *inliner, const struct printed_frame *frame)
{
    struct str address = {(const char *)&frame->address, sizeof frame->address};
    if (frame->is_inlined)
        intern_add(&inliner->expanded, address);
    struct binary *binary = module_cache_binary(&inliner->module_cache, frame->module);
    uint64_t offset;
    if (frame->is_inlined || !binary || !find_offset(inliner, binary, frame, &offset))
        return 0;
    struct profile *profile = inliner->module_cache.profile;
    uint32_t frames = resolver_frames_at(&inliner->resolver, binary, offset);
    if (frames && intern_find(&inliner->expanded, address) != NO_ID)
        return profile_add_frames(profile, profile_frames(profile, frames).items, 1);
    return frames;
}
