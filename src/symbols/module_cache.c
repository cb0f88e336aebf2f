#include "symbols/module_cache.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/setting.h"
#include "symbols/search.h"

void module_cache_init(struct module_cache *module_cache, struct profile *profile,
                       const struct symbol_options *options)
{
    *module_cache = (struct module_cache){.profile = profile, .options = options};
}

static void give_up_binary(struct module_cache *module_cache, struct module_cache_entry *entry)
{
    if (entry->binary && entry->stamp.place && module_cache->pool)
        binary_pool_give(module_cache->pool, entry->binary, entry->stamp);
    else
        binary_free(entry->binary);
    entry->binary = NULL;
}

void module_cache_deinit(struct module_cache *module_cache)
{
    VEC_EACH (entry, &module_cache->entries) {
        give_up_binary(module_cache, entry);
        jit_process_free(entry->jit);
        free(entry->live_path);
        free(entry->missing_file);
    }
    VEC_FREE(&module_cache->entries);
    VEC_EACH (folder, &module_cache->folders)
        close(folder->fd);
    VEC_FREE(&module_cache->folders);
    intern_deinit(&module_cache->guests);
    VEC_EACH (path, &module_cache->guest_jit_maps)
        free(*path);
    VEC_FREE(&module_cache->guest_jit_maps);
    kernel_symbols_deinit(&module_cache->kernel);
}

struct module_cache_entry *module_cache_entry(struct module_cache *module_cache, uint32_t module)
{
    if (module >= module_cache->entries.len)
        VEC_RESIZE(&module_cache->entries, (size_t)module + 1, 0);
    return &module_cache->entries.items[module];
}

struct str module_cache_module_path(const struct module_cache *module_cache, uint32_t module)
{
    return profile_module_path(module_cache->profile, module);
}

void module_cache_adopt(struct module_cache *module_cache, uint32_t module, struct elf_file *file,
                        const char *root)
{
    struct module_cache_entry *entry = module_cache_entry(module_cache, module);
    entry->was_searched = true;
    entry->binary = binary_new(file, module_cache_module_path(module_cache, module), root,
                               module_cache->options, module_cache->profile->needs.lines);
}

// Some formats count their times from 1970, and those hold after the file was copied. Returns 0 if
// the time is unknown.
static int64_t recorded_by_ns(const struct module_cache *module_cache)
{
    const int64_t year_2001_ns = INT64_C(1000000000) * 1000000000;
    const struct profile *profile = module_cache->profile;
    bool has_date = module_cache->is_foreign && profile->samples.start_ns > year_2001_ns;
    return has_date ? MAX(profile->samples.start_ns, profile->samples.last_ns)
                    : profile->written_ns;
}

// For a module without a build id: why the file at its path is not to be used, if it isn't. A copy
// elsewhere is the user's choice, and its time says nothing about its build.
static enum module_fault fault_of_path(struct module_cache *module_cache, uint32_t module)
{
    // The path gave no names when the profile was stored, so a file that gives some is another.
    enum module_fault stored = profile_module_fault(module_cache->profile, module);
    if (module_cache->is_foreign && stored != MODULE_VALID)
        return stored;
    struct stat status;
    int64_t recorded_ns = recorded_by_ns(module_cache);
    bool is_newer = recorded_ns &&
                    !stat(module_cache_module_path(module_cache, module).ptr, &status) &&
                    file_time_ns(status.st_mtim) > recorded_ns;
    return is_newer || module_cache_entry(module_cache, module)->is_replaced ? MODULE_REBUILT
                                                                             : MODULE_VALID;
}

struct binary *module_cache_binary(struct module_cache *module_cache, uint32_t module)
{
    struct module_cache_entry *entry = module_cache_entry(module_cache, module);
    if (entry->was_searched)
        return entry->binary;
    entry->was_searched = true;
    struct str path = module_cache_module_path(module_cache, module);
    struct str build_id = profile_string(
        module_cache->profile, module_cache->profile->code.modules.items[module].build_id);
    if ((!path.len && !build_id.len) || module_path_flags(path))
        return NULL;
    if (str_starts_with(path, "[") && !build_id.len &&
        (module_cache->is_foreign ||
         !kernel_is_running(&module_cache->kernel_identity, module_cache->options)))
        return NULL;
    enum module_fault fault = build_id.len ? MODULE_VALID : fault_of_path(module_cache, module);
    bool saw_other_build;
    struct elf_file *file = search_binary(module_cache->options, path, build_id,
                                          fault == MODULE_VALID, &saw_other_build);
    if (file)
        module_cache_adopt(module_cache, module, file, module_cache->options->symfs);
    else
        entry->fault = fault ?: saw_other_build ? MODULE_REBUILT : MODULE_MISSING;
    return entry->binary;
}

void module_cache_add_jit(struct module_cache *module_cache, uint32_t module, uint32_t pid,
                          struct str dump_path)
{
    struct module_cache_entry *entry = module_cache_entry(module_cache, module);
    if (!entry->jit)
        entry->jit =
            jit_process_new(module_cache->profile, pid, false, module_cache->options->symfs);
    jit_process_add_file(entry->jit, JIT_MAP, module_cache_module_path(module_cache, module).ptr);
    AUTO_FREE char *path = memory_printf("%.*s", STR_ARGS(dump_path));
    if (dump_path.len)
        jit_process_add_file(entry->jit, JIT_DUMP, path);
}

static void *read_kernel(void *argument)
{
    struct module_cache *module_cache = argument;
    kernel_symbols_load(&module_cache->kernel, &module_cache->kernel_identity,
                        module_cache->options);
    return NULL;
}

void module_cache_start_kernel(struct module_cache *module_cache)
{
    if (!module_cache->has_kernel && !module_cache->is_reading_kernel)
        module_cache->is_reading_kernel =
            pthread_create(&module_cache->kernel_reader, NULL, read_kernel, module_cache) == 0;
}

struct kernel_symbols *module_cache_kernel(struct module_cache *module_cache)
{
    if (module_cache->is_reading_kernel)
        pthread_join(module_cache->kernel_reader, NULL);
    else if (!module_cache->has_kernel)
        read_kernel(module_cache);
    module_cache->is_reading_kernel = false;
    module_cache->has_kernel = true;
    return &module_cache->kernel;
}

void module_cache_close(struct module_cache *module_cache, uint32_t module)
{
    struct module_cache_entry *entry = module_cache_entry(module_cache, module);
    if (entry->binary && binary_missing_file(entry->binary))
        entry->missing_file = memory_printf("%s", binary_missing_file(entry->binary));
    give_up_binary(module_cache, entry);
}

enum module_fault module_cache_fault(struct module_cache *module_cache, uint32_t module)
{
    return module_cache_entry(module_cache, module)->fault;
}

void module_cache_warn_of_missing_files(const struct module_cache *module_cache,
                                        struct warnings *warnings)
{
    for (uint32_t module = 0; module < module_cache->entries.len; module++) {
        const struct module_cache_entry *entry = &module_cache->entries.items[module];
        if (entry->jit)
            jit_process_warn(entry->jit, warnings);
        const char *file = entry->binary ? binary_missing_file(entry->binary) : entry->missing_file;
        if (file)
            warnings_add(warnings, WARNING_DOUBT,
                         "%s lacks inlined functions, as %s is missing or of another build; give "
                         "the folder of its .dwo or .dwp files with %s",
                         module_cache_module_path(module_cache, module).ptr, file,
                         setting_name(SETTING_DEBUG_DIR));
    }
}
