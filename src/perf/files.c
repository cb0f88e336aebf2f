#include "perf/files.h"

#include <inttypes.h>

#include "base/memory.h"
#include "symbols/live.h"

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

static uint32_t files_add_jit(struct file_table *files, uint32_t pid)
{
    AUTO_FREE char *path = memory_printf("/tmp/perf-%" PRIu32 ".map", pid);
    uint32_t file = files_intern(
        files, (struct file_key){intern_add(&files->texts, str_of(path)), .kind = FILE_JIT});
    if (files->is_live)
        module_cache_add_live_jit_map(files->module_cache, files_module(files, file), pid);
    return file;
}

uint32_t files_add(struct file_table *files, const struct mmap_record *mmap)
{
    if (mmap->is_kernel)
        return files_add_kernel_mapping(files, mmap);
    if (is_anonymous(mmap->path))
        return files_add_jit(files, mmap->pid);
    struct file_key key = {.path = intern_add(&files->texts, mmap->path),
                           .kind = FILE_BINARY,
                           .device = mmap->device,
                           .inode = mmap->inode,
                           .generation = mmap->generation};
    key.build_id = intern_build_id(files, mmap->build_id);
    uint32_t number = files_intern(files, key);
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

uint32_t files_module(struct file_table *files, uint32_t number)
{
    struct mapped_file *file = &files->list.items[number];
    if (file->module != NO_ID)
        return file->module;
    if (!file->build_id && file->path < files->build_ids.len)
        file->build_id = files->build_ids.items[file->path];
    struct profile *profile = files->module_cache->profile;
    struct module module = {.path = profile_intern(profile, files_path(files, number))};
    module.build_id = profile_intern(profile, intern_get(&files->texts, file->build_id));
    return file->module = profile_add_module(profile, module);
}

void files_deinit(struct file_table *files)
{
    intern_deinit(&files->texts);
    intern_deinit(&files->keys);
    VEC_FREE(&files->list);
    VEC_FREE(&files->build_ids);
}
