// The part of the module cache that opens the files of processes which are still running.
#include "symbols/module_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "base/kernel_clock.h"
#include "base/memory.h"
#include "base/number.h"
#include "symbols/lines.h"

// By the clock that files' times follow.
static int64_t time_of_mapping(const struct live_file *wanted)
{
    int64_t age_ns = wanted->mapped_ns ? kernel_clock_ns() - wanted->mapped_ns : 0;
    return clock_read_ns(CLOCK_REALTIME) - age_ns;
}

// A time that is yet to come is from another machine's clock, and says nothing.
static bool is_since_mapping(struct timespec time, const struct live_file *wanted)
{
    int64_t time_ns = file_time_ns(time);
    return time_ns > time_of_mapping(wanted) && time_ns <= clock_read_ns(CLOCK_REALTIME);
}

// How a file was reached, which decides what shows that it is the one that was mapped.
enum route { BY_OWN_ROOT, BY_OUR_ROOT, BY_MAPPING, BY_PROGRAM, ROUTE_COUNT };

// An inode's number is not enough: `cp` keeps it, and a new file often gets that of a deleted one.
static bool is_mapped_inode(const struct stat *status, const struct live_file *wanted,
                            enum route route)
{
    // Deleting or renaming a file changes its ctime, but not what a process holds.
    if (is_since_mapping(route >= BY_MAPPING ? status->st_mtim : status->st_ctim, wanted))
        return false;
    if (!wanted->inode)
        return route != BY_PROGRAM;
    // On overlayfs and btrfs, stat and the kernel's record may disagree about both numbers.
    uint64_t device = major(status->st_dev) | (uint64_t)minor(status->st_dev) << 32;
    return wanted->inode == status->st_ino || (route == BY_OWN_ROOT && device != wanted->device);
}

// A file that is only in memory has no path. scorch holds the one that it preloads.
static struct elf_file *open_own_memory_file(const struct live_file *wanted)
{
    struct elf_file *file = NULL;
    DIR *descriptors = opendir("/proc/self/fd");
    for (struct dirent *entry; descriptors && !file && (entry = readdir(descriptors));) {
        AUTO_FREE char *path = memory_printf("/proc/self/fd/%s", entry->d_name);
        char target[NAME_MAX] = "";
        if (readlink(path, target, sizeof target - 1) > 0 && str_is(wanted->path, target))
            file = elf_file_open(path);
    }
    if (descriptors)
        closedir(descriptors);
    return file;
}

static struct elf_file *open_live_file(const struct live_file *wanted, const char *root)
{
    AUTO_FREE char *inside = memory_printf("%s%.*s", root, STR_ARGS(wanted->path));
    // These two reach a file that was deleted; the first needs privilege.
    AUTO_FREE char *mapped = memory_printf("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64,
                                           wanted->pid, wanted->start, wanted->end);
    AUTO_FREE char *program = memory_printf("/proc/%" PRIu32 "/exe", wanted->pid);
    const char *paths[ROUTE_COUNT] = {inside, inside + strlen(root), mapped, program};
    for (enum route route = 0; route < ROUTE_COUNT; route++) {
        struct elf_file *file = elf_file_open(paths[route]);
        if (file &&
            (wanted->build_id.len ? build_id_matches(wanted->build_id, buffer_str(&file->build_id))
                                  : is_mapped_inode(&file->status, wanted, route)))
            return file;
        elf_file_free(file);
    }
    return str_starts_with(wanted->path, "/memfd:") ? open_own_memory_file(wanted) : NULL;
}

// `cp` over a mapped file would take its pages away. Package managers rename instead.
static struct elf_file *keep_safe(struct elf_file *file, struct str path)
{
    enum { MAX_COPY_SIZE = 64 << 20 };
    if (file->size > MAX_COPY_SIZE || str_starts_with(path, "/usr/") ||
        str_starts_with(path, "/lib"))
        return file;
    struct elf_file *copy = elf_file_copy((struct str){file->image, file->size});
    if (!copy)
        return file;
    elf_file_free(file);
    return copy;
}

// A path to a process's `folder` that outlasts the process, as a new string.
static char *hold_folder(struct module_cache *module_cache, uint32_t pid, const char *folder)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/root%s", pid, folder);
    struct stat status;
    int fd = -1;
    if (stat(path, &status) == 0) {
        VEC_EACH (held, &module_cache->folders)
            if (held->device == status.st_dev && held->inode == status.st_ino)
                fd = held->fd;
        if (fd < 0 && (fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) >= 0)
            VEC_PUSH(&module_cache->folders, {fd, status.st_dev, status.st_ino});
    }
    return fd < 0 ? memory_printf("%s", path) : memory_printf("/proc/self/fd/%d", fd);
}

// Returns the module of an earlier mapping of the same inode, if the file can't have changed
// between the two mappings, or else NO_ID.
static uint32_t find_same_build(struct module_cache *module_cache, const struct live_file *wanted)
{
    int64_t mapped_ns = time_of_mapping(wanted);
    for (uint32_t module = 0; module < module_cache->entries.len; module++) {
        struct module_cache_entry *entry = &module_cache->entries.items[module];
        struct validity *validity = &entry->validity;
        if (!validity->inode || validity->inode != wanted->inode ||
            validity->device != wanted->device || mapped_ns < validity->from_ns ||
            !str_equal(module_cache_module_path(module_cache, module), wanted->path))
            continue;
        struct stat status;
        if (mapped_ns <= validity->until_ns ||
            (stat(entry->live_path, &status) == 0 &&
             file_time_ns(status.st_ctim) == validity->changed_ns))
            return module;
    }
    return NO_ID;
}

static void note_validity(struct module_cache_entry *entry, const struct live_file *wanted,
                          const struct stat *status, const char *root)
{
    enum { SLACK_NS = 1000000 }; // two clocks can't be read at the same instant
    int64_t changed_ns = file_time_ns(status->st_ctim);
    entry->validity = (struct validity){wanted->device, wanted->inode, changed_ns,
                                        MIN(changed_ns, time_of_mapping(wanted) - SLACK_NS),
                                        clock_read_ns(CLOCK_REALTIME)};
    free(entry->live_path);
    entry->live_path = memory_printf("%s%.*s", root, STR_ARGS(wanted->path));
}

static uint32_t add_module(struct module_cache *module_cache, struct str path, struct str build_id)
{
    struct profile *profile = module_cache->profile;
    struct module identity = {.path = profile_intern(profile, path)};
    identity.build_id = profile_intern(profile, build_id);
    return profile_add_module(profile, identity);
}

// A made-up build id keeps this module apart from other builds at its path, and stops later
// searches from finding one of them.
static uint32_t add_unknown_build(struct module_cache *module_cache, const struct live_file *wanted)
{
    uint32_t module = add_module(module_cache, wanted->path, STR("0000000000000000"));
    struct module_cache_entry *entry = module_cache_entry(module_cache, module);
    struct stat status;
    bool is_replaced = stat(module_cache_module_path(module_cache, module).ptr, &status) == 0 &&
                       is_since_mapping(status.st_ctim, wanted);
    entry->was_searched = true;
    entry->fault = is_replaced ? MODULE_REBUILT : MODULE_MISSING;
    return module;
}

// Takes over `file`.
static void adopt_live_file(struct module_cache *module_cache, uint32_t module,
                            struct elf_file *file, const char *root)
{
    struct module_cache_entry *entry = module_cache_entry(module_cache, module);
    entry->binary = module_cache->pool ? binary_pool_take(module_cache->pool, entry->stamp) : NULL;
    if (entry->binary) {
        entry->was_searched = true;
        binary_move(entry->binary, file, root, module_cache->options);
        elf_file_free(file);
    } else {
        struct str path = module_cache_module_path(module_cache, module);
        module_cache_adopt(module_cache, module, keep_safe(file, path), root);
    }
}

uint32_t module_cache_add_live_file(struct module_cache *module_cache,
                                    const struct live_file *wanted)
{
    uint32_t module = find_same_build(module_cache, wanted);
    if (module != NO_ID)
        return module;
    AUTO_FREE char *root = memory_printf("/proc/%" PRIu32 "/root", wanted->pid);
    struct elf_file *file = open_live_file(wanted, root);
    if (!file)
        return wanted->build_id.len ? add_module(module_cache, wanted->path, wanted->build_id)
                                    : add_unknown_build(module_cache, wanted);
    CLEANUP(buffer_deinit) struct buffer id = {0};
    buffer_add(&id, buffer_str(&file->build_id));
    if (!id.len)
        elf_file_add_stand_in_id(file, &id);
    module = add_module(module_cache, wanted->path, buffer_str(&id));
    struct module_cache_entry *entry = module_cache_entry(module_cache, module);
    AUTO_FREE char *held_root = hold_folder(module_cache, wanted->pid, "");
    note_validity(entry, wanted, &file->status, held_root);
    if (entry->binary) {
        elf_file_free(file);
        return module;
    }
    entry->stamp = file_stamp_of(wanted->path, buffer_str(&id), &file->status);
    adopt_live_file(module_cache, module, file, held_root);
    return module;
}

// The process's id in its own namespace is the last on the "NSpid:" line of its status.
static int64_t innermost_pid(uint32_t pid)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/status", pid);
    struct stat status;
    CLEANUP(line_reader_deinit)
    struct line_reader reader = line_reader_of(open_regular_file(path, &status));
    if (reader.fd < 0)
        return pid;
    int64_t inner = 0;
    for (struct str line; !inner && line_reader_next(&reader, &line);)
        if (str_starts_with(line, "NSpid:") && !number_parse_int(str_take_last_word(&line), &inner))
            break;
    close(reader.fd);
    return inner ? inner : pid;
}

// Returns a new string.
static char *find_jit_map(struct module_cache *module_cache, uint32_t pid)
{
    AUTO_FREE char *folder = hold_folder(module_cache, pid, "/tmp");
    return memory_printf("%s/perf-%" PRId64 ".map", folder, innermost_pid(pid));
}

static bool stat_temporary_folder(uint32_t pid, struct stat *status)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/root/tmp", pid);
    return stat(path, status) == 0;
}

// Returns 0 for a process that was never noted.
static uint32_t find_guest(const struct module_cache *module_cache, uint32_t pid)
{
    uint32_t id = intern_find(&module_cache->guests, (struct str){(const char *)&pid, sizeof pid});
    return id == NO_ID ? 0 : id;
}

void module_cache_note_live_process(struct module_cache *module_cache, uint32_t pid)
{
    struct stat theirs, ours;
    if (!stat_temporary_folder(pid, &theirs))
        return;
    bool is_ours =
        stat("/tmp", &ours) == 0 && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
    if (is_ours && !find_guest(module_cache, pid)) // or else its id was used again
        return;
    uint32_t index =
        intern_add(&module_cache->guests, (struct str){(const char *)&pid, sizeof pid}) - 1;
    if (index == module_cache->guest_jit_maps.len)
        VEC_PUSH(&module_cache->guest_jit_maps, NULL);
    free(module_cache->guest_jit_maps.items[index]);
    module_cache->guest_jit_maps.items[index] = find_jit_map(module_cache, pid);
}

// Returns a new string.
static char *recall_jit_map(struct module_cache *module_cache, uint32_t pid)
{
    struct stat status;
    uint32_t guest = find_guest(module_cache, pid);
    if (stat_temporary_folder(pid, &status))
        return find_jit_map(module_cache, pid);
    return guest ? memory_printf("%s", module_cache->guest_jit_maps.items[guest - 1])
                 : memory_printf("/tmp/perf-%" PRIu32 ".map", pid);
}

void module_cache_add_live_jit(struct module_cache *module_cache, uint32_t module, uint32_t pid,
                               struct str dump_path)
{
    struct module_cache_entry *entry = module_cache_entry(module_cache, module);
    if (!entry->jit)
        entry->jit = jit_process_new(module_cache->profile, pid, true, NULL);
    AUTO_FREE char *map =
        jit_process_knows_path(entry->jit, JIT_MAP) ? NULL : recall_jit_map(module_cache, pid);
    jit_process_add_file(entry->jit, JIT_MAP, map);
    if (!dump_path.len)
        return;
    AUTO_FREE char *root = hold_folder(module_cache, pid, "");
    AUTO_FREE char *dump = memory_printf("%s%.*s", root, STR_ARGS(dump_path));
    jit_process_add_file(entry->jit, JIT_DUMP, access(root, F_OK) ? dump + strlen(root) : dump);
}
