#include "perf/location_cache.h"

#include <inttypes.h>

#include "base/memory.h"
#include "symbols/jit/formats.h"

struct file_key {
    uint32_t path, build_id;
    uint64_t kind, device, inode, generation;
    uint64_t build; // one more than its module, where builds without an id share an inode
};

static bool is_anonymous(struct str path)
{
    static const char *const names[] = {
        "//anon", "/dev/zero", "/anon_hugepage",      "[anon", "[heap]",
        "[stack", "/SYSV",     "/memfd:doublemapper", NULL};
    return !path.len || str_starts_with_any(path, names);
}

static uint32_t intern_build_id(struct file_table *files, struct str bytes)
{
    CLEANUP(buffer_deinit) struct buffer hex = {0};
    buffer_add_hex(&hex, bytes);
    return intern_add(&files->texts, buffer_str(&hex));
}

static uint32_t files_intern(struct file_table *files, struct file_key key)
{
    uint32_t file = intern_add_array(&files->keys, &key, 1, sizeof key) - 1;
    if (file == files->list.len)
        VEC_PUSH(&files->list, {(enum file_kind)key.kind, key.path, key.build_id, NO_ID,
                                module_is_runtime(intern_get(&files->texts, key.path))});
    return file;
}

uint32_t files_add_kernel(struct file_table *files, enum file_kind kind, struct str name)
{
    return files_intern(files, (struct file_key){intern_add(&files->texts, name), .kind = kind});
}

// perf maps the kernel as "[kernel.kallsyms]_text", and a module by its path or as "[name]".
static uint32_t files_add_kernel_mapping(struct file_table *files, const struct mmap_record *mmap)
{
    struct str name = str_base_name(mmap->path);
    const char *suffix = str_find(name, ".ko");
    if (suffix) {
        CLEANUP(buffer_deinit) struct buffer module = {0};
        buffer_printf(&module, "[%.*s]", STR_ARGS(str_between(name.ptr, suffix)));
        buffer_replace(&module, 0, '-', '_');
        return files_add_kernel(files, FILE_KERNEL, buffer_str(&module));
    }
    if (str_starts_with(name, MODULE_KERNEL)) {
        struct kernel_identity *kernel = &files->module_cache->kernel_identity;
        struct str anchor = str_skip(name, strlen(MODULE_KERNEL));
        kernel->anchor = intern_get(&files->texts, intern_add(&files->texts, anchor));
        kernel->anchor_address = mmap->offset;
        if (mmap->build_id.len)
            files_set_build_id(files, STR(MODULE_KERNEL), mmap->build_id);
    } else if (module_path_flags(name) & FRAME_KERNEL) {
        return files_add_kernel(files, FILE_KERNEL, name);
    }
    return files_add_kernel(files, FILE_KERNEL, STR(MODULE_KERNEL));
}

static struct str files_path(const struct file_table *files, uint32_t file)
{
    return intern_get(&files->texts, files->list.items[file].path);
}

static uint32_t files_module(struct file_table *files, uint32_t number)
{
    struct mapped_file *file = &files->list.items[number];
    if (file->module != NO_ID)
        return file->module;
    if (!file->build_id && file->path < files->build_ids.len)
        file->build_id = files->build_ids.items[file->path];
    struct profile *profile = files->module_cache->profile;
    struct module module = {.path = profile_intern(profile, files_path(files, number))};
    module.build_id = profile_intern(profile, intern_get(&files->texts, file->build_id));
    file->module = profile_add_module(profile, module);
    if (!file->build_id && mapped_inode_was_replaced(&file->inode, files_path(files, number).ptr))
        module_cache_entry(files->module_cache, file->module)->is_replaced = true;
    return file->module;
}

static uint32_t files_add_jit(struct file_table *files, uint32_t pid, struct str dump_path)
{
    AUTO_FREE char *path = memory_printf("/tmp/perf-%" PRIu32 ".map", pid);
    uint32_t file = files_intern(
        files, (struct file_key){intern_add(&files->texts, str_of(path)), .kind = FILE_JIT});
    (files->is_live ? module_cache_add_live_jit : module_cache_add_jit)(
        files->module_cache, files_module(files, file), pid, dump_path);
    return file;
}

uint32_t files_add(struct file_table *files, const struct mmap_record *mmap)
{
    if (mmap->is_kernel)
        return files_add_kernel_mapping(files, mmap);
    if (is_anonymous(mmap->path))
        return files_add_jit(files, mmap->pid, STR(""));
    if (path_is_jitdump(mmap->path))
        return files_add_jit(files, mmap->pid, mmap->path);
    struct file_key key = {.path = intern_add(&files->texts, mmap->path),
                           .kind = FILE_BINARY,
                           .device = mmap->device,
                           .inode = mmap->inode,
                           .generation = mmap->generation};
    key.build_id = intern_build_id(files, mmap->build_id);
    uint32_t number = files_intern(files, key);
    if (!files->list.items[number].inode.inode)
        files->list.items[number].inode =
            (struct mapped_inode){mmap->device, mmap->inode, mmap->generation, mmap->time_ns};
    if (!files->is_live || !str_starts_with(mmap->path, "/"))
        return number;
    if (!module_is_runtime(mmap->path))
        module_cache_note_live_process(files->module_cache, mmap->pid);
    uint32_t module = files->list.items[number].module;
    if (module != NO_ID && module_cache_entry(files->module_cache, module)->binary)
        return number;
    struct live_file live = {.pid = mmap->pid,
                             .path = mmap->path,
                             .build_id = intern_get(&files->texts, key.build_id),
                             .device = mmap->device,
                             .inode = mmap->inode,
                             .mapped_ns = (int64_t)mmap->time_ns,
                             .start = mmap->start,
                             .end = mmap->start + mmap->size};
    module = module_cache_add_live_file(files->module_cache, &live);
    if (!live.build_id.len) {
        key.build = (uint64_t)module + 1;
        number = files_intern(files, key);
    }
    files->list.items[number].module = module;
    return number;
}

void files_set_build_id(struct file_table *files, struct str path, struct str build_id)
{
    uint32_t id = intern_add(&files->texts, path);
    if (id >= files->build_ids.len)
        VEC_RESIZE(&files->build_ids, (size_t)id + 1, 0);
    files->build_ids.items[id] = intern_build_id(files, build_id);
    if (str_is(path, MODULE_KERNEL))
        files->module_cache->kernel_identity.build_id =
            intern_get(&files->texts, files->build_ids.items[id]);
}

void files_init(struct file_table *files, struct module_cache *module_cache, bool is_live)
{
    *files = (struct file_table){.module_cache = module_cache, .is_live = is_live};
}

void files_deinit(struct file_table *files)
{
    intern_deinit(&files->texts);
    intern_deinit(&files->keys);
    VEC_FREE(&files->list);
    VEC_FREE(&files->build_ids);
}

void location_cache_init(struct location_cache *cache, struct file_table *files)
{
    *cache = (struct location_cache){files, NEW(struct cached_location, 1 << LOCATION_CACHE_BITS)};
}

void location_cache_deinit(struct location_cache *cache)
{
    free(cache->cache);
    VEC_FREE(&cache->info);
    arena_deinit(&cache->inferred_rules);
}

static uint32_t add_kernel_function(struct file_table *files, uint32_t file, uint64_t address)
{
    struct profile *profile = files->module_cache->profile;
    struct frame frame = {.function = profile_intern(profile, files_path(files, file)),
                          .flags = FRAME_SYMBOL | FRAME_KERNEL};
    uint32_t module = files_module(files, files_add_kernel(files, FILE_KERNEL, STR(MODULE_KERNEL)));
    return profile_add_location(
        profile, (struct location){module, profile_add_frames(profile, &frame, 1), address});
}

// A signal handler "returns" to the very start of a function, and a chain through code without
// frame pointers picks up pointers to functions. No call comes before either.
static bool follows_call(struct file_table *files, uint32_t file, uint64_t offset)
{
    struct binary *binary = module_cache_binary(files->module_cache, files_module(files, file));
    if (!binary)
        return offset > 0;
    const struct unwind_rule *rule =
        files->list.items[file].is_runtime ? binary_unwind_rule(binary, offset - 1) : NULL;
    return offset && !(rule && rule->is_signal_frame) &&
           !binary_is_only_function_start(binary, offset);
}

// Clears `is_after_call` unless the location is moved back into the call.
static uint32_t add_mapped(struct file_table *files, const struct mapping *mapping,
                           uint64_t address, bool *is_after_call)
{
    enum file_kind kind = files->list.items[mapping->file].kind;
    if (kind == FILE_KERNEL_FUNCTION)
        return add_kernel_function(files, mapping->file, address);
    if (kind == FILE_BINARY) {
        address += mapping->offset - mapping->start;
        // What follows a call may belong to another line, inlined call or function.
        *is_after_call = *is_after_call && follows_call(files, mapping->file, address);
        address -= *is_after_call;
    }
    return profile_add_address(files->module_cache->profile, files_module(files, mapping->file),
                               address);
}

uint32_t location_cache_add(struct location_cache *cache, const struct address_space *space,
                            uint64_t address, bool is_after_call, bool is_kernel)
{
    struct file_table *files = cache->files;
    const struct mapping *mapping = address_space_find(space, address);
    // A recorder need not say where the kernel is.
    struct mapping kernel = {0};
    if (!mapping && is_kernel) {
        kernel.file = files_add_kernel(files, FILE_KERNEL, STR(MODULE_KERNEL));
        mapping = &kernel;
    }
    struct profile *profile = files->module_cache->profile;
    uint32_t location =
        mapping ? add_mapped(files, mapping, address, &is_after_call)
                : profile_add_address(profile, 0, profile->needs.addresses ? address : NO_ADDRESS);
    if (location >= cache->info.len)
        VEC_RESIZE(&cache->info, (size_t)location + 1, 0);
    cache->info.items[location].is_runtime = mapping && files->list.items[mapping->file].is_runtime;
    cache->info.items[location].is_jit =
        mapping && files->list.items[mapping->file].kind == FILE_JIT;
    cache->info.items[location].is_in_call |= is_after_call;
    return location;
}

static struct binary *binary_at(struct location_cache *cache, uint32_t location, uint64_t *offset)
{
    struct module_cache *module_cache = cache->files->module_cache;
    const struct location *found = &module_cache->profile->code.locations.items[location];
    *offset = found->address;
    return module_cache_binary(module_cache, found->module);
}

struct jit_process *location_cache_jit(struct location_cache *cache, uint32_t location)
{
    struct module_cache *module_cache = cache->files->module_cache;
    uint32_t module = module_cache->profile->code.locations.items[location].module;
    return module_cache_entry(module_cache, module)->jit;
}

const struct unwind_rule *location_cache_read_rule(struct location_cache *cache, uint32_t location)
{
    uint64_t offset;
    struct binary *binary = binary_at(cache, location, &offset);
    struct location_info *info = &cache->info.items[location];
    info->has_rule = true;
    info->is_trampoline =
        info->is_jit && jit_process_is_python(location_cache_jit(cache, location));
    info->rule = binary ? binary_unwind_rule(binary, offset) : NULL;
    struct machine_code code;
    if (info->rule || !binary || !binary_code(binary, offset, &code))
        return info->rule;
    info->has_code = true;
    uint64_t callee;
    bool is_in_call = info->is_in_call && code_follows_call(&code, offset + 1, &callee);
    return info->rule =
               code_infer_rule(&code, offset + is_in_call, is_in_call, &cache->inferred_rules);
}

static bool judge_caller(struct location_cache *cache, uint32_t location)
{
    uint64_t offset, callee;
    struct binary *binary = binary_at(cache, location, &offset);
    struct machine_code code;
    if (!binary || !binary_code(binary, offset, &code))
        return cache->files->module_cache->profile->code.locations.items[location].module != 0;
    if (cache->info.items[location].is_in_call && code_follows_call(&code, offset + 1, &callee))
        return true;
    // Signal handlers, goroutines and makecontext's functions return to code that never called.
    const struct unwind_rule *rule = location_cache_rule(cache, location);
    return (rule && (rule->is_signal_frame || rule->is_outermost)) ||
           (!cache->info.items[location].is_in_call && cache->info.items[location].is_runtime &&
            location_cache_start_match(cache, location) == START_YES);
}

bool location_cache_may_be_caller(struct location_cache *cache, uint32_t location)
{
    if (cache->info.items[location].call == CALL_UNASKED)
        cache->info.items[location].call = judge_caller(cache, location) ? CALL_PERHAPS : CALL_NO;
    return cache->info.items[location].call == CALL_PERHAPS;
}

// Before Go 1.21, runtime.systemstack has no frame record, which hides its caller. But it runs a
// closure of that caller, which is called CALLER.funcN and lies soon after it. Returns 0 or the
// caller's start.
static uint64_t find_closure_owner(struct location_cache *cache, struct binary *binary,
                                   struct call_gap gap)
{
    enum { MAX_CLOSURES = 8 };
    const struct unwind_rule *rule = location_cache_rule(cache, gap.callee);
    uint64_t offset;
    if (!rule || !rule->switches_stack || gap.inner == NO_ID ||
        binary_at(cache, gap.inner, &offset) != binary)
        return 0;
    struct str closure = str_of(binary_symbol(binary, offset) ?: "");
    const char *suffix = str_find(closure, ".func");
    struct machine_code code;
    for (int i = 0; suffix && i <= MAX_CLOSURES && binary_code(binary, offset, &code); i++) {
        if (str_is(str_between(closure.ptr, suffix), binary_symbol(binary, offset) ?: ""))
            return code.function_start;
        offset = code.function_start - 1;
    }
    return 0;
}

enum call_link location_cache_link(struct location_cache *cache, struct call_gap gap,
                                   uint64_t *distance)
{
    uint64_t call, inside, target, after_call;
    struct binary *binary = binary_at(cache, gap.caller, &call);
    struct machine_code inner, between;
    if (!binary || binary != binary_at(cache, gap.callee, &inside) ||
        !binary_code(binary, inside, &inner) || !inner.function_end)
        return LINK_UNKNOWN;
    code_follows_call(&inner, call + 1, &target);
    if (!target && !(target = find_closure_owner(cache, binary, gap)))
        return LINK_UNKNOWN;
    if (target == inner.function_start)
        return LINK_DIRECT;
    if (!binary_code(binary, target, &between) || between.function_start != target)
        return LINK_UNKNOWN;
    unsigned count = code_count_calls(&between, inner.function_start, &after_call);
    if (!count)
        return LINK_UNKNOWN;
    *distance = (count == 1 ? after_call : target + 1) - (call + 1);
    return LINK_THROUGH_ONE;
}

// The functions that call `main` or a thread's body. Frame pointers lead no further than these.
static bool is_start_symbol(struct str symbol)
{
    static const char *const names[] = {
        "main",
        "_start",
        "_dl_start",
        "_dl_start_user",
        "__libc_start_main",
        "__libc_start_call_main",
        "libc_start_main_stage2",
        "start_thread",
        "start",
        "clone",
        "__clone",
        "clone3",
        "__clone3",
        "__start_context",
        "execute_native_thread_routine",
        "runtime.goexit",
        "runtime.mcall",
        "runtime.morestack",
        "runtime.mstart",
        "runtime.rt0_go",
    };
    symbol = str_take_until(&symbol, '@');
    if (str_ends_with(symbol, ".abi0"))
        symbol = str_drop_last(symbol, strlen(".abi0"));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_is(symbol, names[i]))
            return true;
    return false;
}

static enum start_match judge_start(struct location_cache *cache, uint32_t location)
{
    uint64_t offset;
    struct binary *binary = binary_at(cache, location, &offset);
    const char *symbol = binary ? binary_symbol(binary, offset) : NULL;
    if (symbol && is_start_symbol(str_of(symbol)))
        return START_YES;
    const struct unwind_rule *rule = location_cache_rule(cache, location);
    if (rule && !rule->is_inferred ? rule->is_outermost : binary && binary_is_entry(binary, offset))
        return START_YES;
    return !symbol && cache->info.items[location].is_runtime ? START_PERHAPS : START_NO;
}

enum start_match location_cache_start_match(struct location_cache *cache, uint32_t location)
{
    if (cache->info.items[location].start == START_UNASKED)
        cache->info.items[location].start = (uint8_t)judge_start(cache, location);
    return cache->info.items[location].start;
}

// The program is the lowest binary of a process, and may have the C library linked in. Returns 0 if
// the call is not found.
static uint64_t startup_address(struct file_table *files, const struct address_space *space,
                                enum startup_call call)
{
    bool has_seen_program = false;
    for (size_t i = 0; space->current && i < space->current->all.len; i++) {
        const struct mapping *mapping = &space->current->all.items[i];
        const struct mapped_file *file = &files->list.items[mapping->file];
        if (file->kind != FILE_BINARY ||
            (file->is_runtime ? call == CALL_AT_ENTRY : has_seen_program))
            continue;
        has_seen_program |= !file->is_runtime;
        if (file->is_runtime &&
            !str_starts_with(str_base_name(files_path(files, mapping->file)), "libc."))
            continue;
        struct binary *binary =
            module_cache_binary(files->module_cache, files_module(files, mapping->file));
        uint64_t offset = binary ? binary_startup_call(binary, call) : 0;
        if (offset && offset - mapping->offset < mapping->end - mapping->start)
            return mapping->start + offset - mapping->offset;
    }
    return 0;
}

size_t location_cache_startup_callers(struct location_cache *cache,
                                      const struct address_space *space, uint32_t location,
                                      uint64_t addresses[STARTUP_CALL_COUNT])
{
    uint64_t offset;
    struct binary *binary = binary_at(cache, location, &offset);
    const char *symbol = binary ? binary_symbol(binary, offset) : NULL;
    enum startup_call call;
    if (symbol && !strcmp(symbol, "main"))
        call = CALL_OF_MAIN;
    else if (symbol && !strcmp(symbol, "__libc_start_main"))
        call = CALL_AT_ENTRY;
    else if (binary && offset + 1 == binary_startup_call(binary, CALL_OF_MAIN))
        call = CALL_IN_LIBC;
    else
        return 0;
    size_t count = 0;
    while (call < STARTUP_CALL_COUNT &&
           (addresses[count] = startup_address(cache->files, space, call++)))
        count++;
    return count;
}
