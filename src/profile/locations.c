#include "profile/locations.h"

#include "base/hash.h"
#include "profile/profile.h"

void location_tables_init(struct location_tables *tables)
{
    *tables = (struct location_tables){0};
    VEC_PUSH(&tables->modules, {0});
}

void location_tables_deinit(struct location_tables *tables)
{
    VEC_FREE(&tables->modules);
    index_deinit(&tables->module_index);
    VEC_FREE(&tables->module_faults);
    intern_deinit(&tables->frame_lists);
    VEC_FREE(&tables->locations);
    index_deinit(&tables->location_index);
}

uint32_t profile_add_module(struct profile *profile, struct module module)
{
    struct location_tables *tables = &profile->code;
    if (!memcmp(&tables->modules.items[0], &module, sizeof module))
        return 0;
    struct index_probe probe =
        index_probe(&tables->module_index, hash_bytes(&module, sizeof module));
    for (uint32_t id; index_next(&tables->module_index, &probe, &id);)
        if (!memcmp(&tables->modules.items[id], &module, sizeof module))
            return id;
    index_insert(&tables->module_index, &probe, tables->modules.len);
    VEC_PUSH(&tables->modules, module);
    return (uint32_t)tables->modules.len - 1;
}

uint32_t profile_add_frames(struct profile *profile, const struct frame *frames, size_t count)
{
    return intern_add_array(&profile->code.frame_lists, frames, count, sizeof *frames);
}

struct frame_list profile_frames(const struct profile *profile, uint32_t frames)
{
    struct str bytes = intern_get(&profile->code.frame_lists, frames);
    if (!bytes.len)
        return (struct frame_list){0};
    return (struct frame_list){(const void *)bytes.ptr, bytes.len / sizeof(struct frame)};
}

static uint32_t location_intern(struct location_tables *tables, struct location wanted,
                                bool by_frames)
{
    uint64_t hash = hash_integer(wanted.address ^ (uint64_t)wanted.module << 44);
    struct index_probe probe =
        index_probe(&tables->location_index, by_frames ? hash_integer(hash + wanted.frames) : hash);
    for (uint32_t id; index_next(&tables->location_index, &probe, &id);) {
        const struct location *known = &tables->locations.items[id];
        if (known->module == wanted.module && known->address == wanted.address &&
            (!by_frames || known->frames == wanted.frames))
            return id;
    }
    index_insert(&tables->location_index, &probe, tables->locations.len);
    VEC_PUSH(&tables->locations, wanted);
    return (uint32_t)tables->locations.len - 1;
}

uint32_t profile_add_location(struct profile *profile, struct location location)
{
    // The first location at an address is found without its frames, since it may get them later.
    if (location.address != NO_ADDRESS) {
        uint32_t first = location_intern(&profile->code, location, false);
        if (profile->code.locations.items[first].frames == location.frames)
            return first;
    }
    return location_intern(&profile->code, location, true);
}

uint32_t profile_add_frame_location(struct profile *profile, struct frame frame)
{
    return profile_add_location(
        profile, (struct location){0, profile_add_frames(profile, &frame, 1), NO_ADDRESS});
}

uint32_t profile_add_address(struct profile *profile, uint32_t module, uint64_t address)
{
    return location_intern(&profile->code, (struct location){module, 0, address},
                           address == NO_ADDRESS);
}

void profile_set_module_fault(struct profile *profile, uint32_t module, enum module_fault fault)
{
    VEC_RESIZE(&profile->code.module_faults, profile->code.modules.len, MODULE_VALID);
    profile->code.module_faults.items[module] = (uint8_t)fault;
}

enum module_fault profile_module_fault(const struct profile *profile, uint32_t module)
{
    return module < profile->code.module_faults.len ? profile->code.module_faults.items[module]
                                                    : MODULE_VALID;
}

static bool is_jit_map(struct str path)
{
    struct str name = str_base_name(path);
    return str_starts_with(name, "perf-") && str_ends_with(name, ".map") &&
           char_is_digit(name.ptr[strlen("perf-")]);
}

uint32_t module_path_flags(struct str path)
{
    // perf puts the kernel and its modules in brackets, but also these parts of a process.
    static const char *const user_regions[] = {
        "[unknown]", "[vdso",  "[vsyscall]", "[vectors]", "[sigpage]", "[uprobes",
        "[heap]",    "[stack", "[anon",      "[JIT]",     NULL,
    };
    if (is_jit_map(path))
        return FRAME_JIT;
    if (str_starts_with_any(path, user_regions))
        return 0;
    return str_starts_with(path, "[") || str_ends_with(path, "vmlinux") ? FRAME_KERNEL : 0;
}

bool module_is_runtime(struct str path)
{
    static const char *const names[] = {"libc.so", "libc-2", "libpthread", "libstdc++",
                                        "libc++",  "ld-",    "[vdso]",     NULL};
    return str_starts_with_any(str_base_name(path), names);
}
