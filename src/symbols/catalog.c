#include "symbols/catalog.h"

#include <unistd.h>

#include "base/memory.h"
#include "symbols/search.h"

void catalog_init(struct catalog *catalog, struct run *run, const struct symbol_options *options)
{
    *catalog = (struct catalog){.run = run, .options = options};
}

void catalog_deinit(struct catalog *catalog)
{
    VEC_EACH (entry, &catalog->entries) {
        binary_free(entry->binary);
        jit_map_free(entry->jit_map);
        free(entry->live_path);
    }
    VEC_FREE(&catalog->entries);
    VEC_EACH (folder, &catalog->folders)
        close(folder->fd);
    VEC_FREE(&catalog->folders);
    intern_deinit(&catalog->guests);
    VEC_EACH (path, &catalog->guest_jit_maps)
        free(*path);
    VEC_FREE(&catalog->guest_jit_maps);
    kernel_symbols_deinit(&catalog->kernel);
}

struct catalog_entry *catalog_entry(struct catalog *catalog, uint32_t module)
{
    if (module >= catalog->entries.len)
        VEC_RESIZE(&catalog->entries, (size_t)module + 1, 0);
    return &catalog->entries.items[module];
}

struct str catalog_module_path(const struct catalog *catalog, uint32_t module)
{
    return run_string(catalog->run, catalog->run->code.modules.items[module].path);
}

void catalog_adopt(struct catalog *catalog, uint32_t module, struct elf_file *file,
                   const char *root)
{
    struct catalog_entry *entry = catalog_entry(catalog, module);
    entry->was_searched = true;
    entry->binary = binary_new(file, catalog_module_path(catalog, module), root, catalog->options,
                               catalog->run->needs.lines);
}

// A copy in another place is as new as the copying, which says nothing of its build.
static bool changed_since_recording(const struct catalog *catalog, const struct elf_file *file,
                                    struct str recorded_path)
{
    struct timespec changed = file->status.st_mtim, recorded = catalog->recorded_by;
    if (!recorded.tv_sec || !file->path || !str_is(recorded_path, file->path))
        return false;
    return changed.tv_sec != recorded.tv_sec ? changed.tv_sec > recorded.tv_sec
                                             : changed.tv_nsec > recorded.tv_nsec;
}

struct binary *catalog_binary(struct catalog *catalog, uint32_t module)
{
    struct catalog_entry *entry = catalog_entry(catalog, module);
    if (entry->was_searched)
        return entry->binary;
    entry->was_searched = true;
    struct str path = catalog_module_path(catalog, module);
    struct str build_id =
        run_string(catalog->run, catalog->run->code.modules.items[module].build_id);
    if ((!path.len && !build_id.len) || module_path_flags(path))
        return NULL;
    if (str_starts_with(path, "[") && !build_id.len &&
        (catalog->is_foreign || !kernel_is_running(&catalog->kernel_identity, catalog->options)))
        return NULL;
    bool saw_other_build;
    struct elf_file *file = search_binary(catalog->options, path, build_id, &saw_other_build);
    entry->is_doubtful = file && !build_id.len && changed_since_recording(catalog, file, path);
    if (file)
        catalog_adopt(catalog, module, file, catalog->options->symfs);
    else
        entry->fault = saw_other_build ? MODULE_REBUILT : MODULE_MISSING;
    return entry->binary;
}

void catalog_entry_open_jit_map(struct catalog_entry *entry, const char *path)
{
    struct stat status;
    int fd = path && !entry->jit_map ? open_regular_file(path, &status) : -1;
    if (fd >= 0)
        entry->jit_map = jit_map_new(fd);
}

struct jit_map *catalog_jit_map(struct catalog *catalog, uint32_t module)
{
    struct catalog_entry *entry = catalog_entry(catalog, module);
    const char *path = catalog_module_path(catalog, module).ptr, *symfs = catalog->options->symfs;
    AUTO_FREE char *copy = symfs ? memory_printf("%s/%s", symfs, path) : NULL;
    catalog_entry_open_jit_map(entry, entry->live_path);
    catalog_entry_open_jit_map(entry, copy);
    catalog_entry_open_jit_map(entry, path);
    entry->fault = entry->jit_map ? MODULE_SOUND : MODULE_MISSING;
    return entry->jit_map;
}

static void *read_kernel(void *argument)
{
    struct catalog *catalog = argument;
    kernel_symbols_load(&catalog->kernel, &catalog->kernel_identity, catalog->options);
    return NULL;
}

void catalog_start_kernel(struct catalog *catalog)
{
    if (!catalog->has_kernel && !catalog->is_reading_kernel)
        catalog->is_reading_kernel =
            pthread_create(&catalog->kernel_reader, NULL, read_kernel, catalog) == 0;
}

struct kernel_symbols *catalog_kernel(struct catalog *catalog)
{
    if (catalog->is_reading_kernel)
        pthread_join(catalog->kernel_reader, NULL);
    else if (!catalog->has_kernel)
        read_kernel(catalog);
    catalog->is_reading_kernel = false;
    catalog->has_kernel = true;
    return &catalog->kernel;
}

void catalog_close(struct catalog *catalog, uint32_t module)
{
    struct catalog_entry *entry = catalog_entry(catalog, module);
    binary_free(entry->binary);
    entry->binary = NULL;
}

enum module_fault catalog_fault(struct catalog *catalog, uint32_t module)
{
    return catalog_entry(catalog, module)->fault;
}

void catalog_warn_of_doubts(const struct catalog *catalog, struct warnings *warnings)
{
    enum { MOST_NAMED = 3 };
    CLEANUP(buffer_deinit) struct buffer paths = {0};
    size_t count = 0;
    for (uint32_t module = 0; module < catalog->entries.len; module++)
        if (catalog->entries.items[module].is_doubtful && count++ < MOST_NAMED)
            buffer_printf(&paths, "%s%s", paths.len ? ", " : "",
                          catalog_module_path(catalog, module).ptr);
    if (count > MOST_NAMED)
        buffer_printf(&paths, " and %zu more", count - MOST_NAMED);
    if (count)
        warnings_add(warnings, WARNING_DOUBT,
                     "names may be wrong, as %s changed after the recording, which has no build id "
                     "to check; record again, with --buildid-mmap",
                     buffer_c_str(&paths));
}
