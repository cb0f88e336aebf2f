#include "formats/firefox/libs.h"

#include <ctype.h>

void lib_finder_deinit(struct lib_finder *finder)
{
    module_cache_deinit(&finder->module_cache);
    buffer_deinit(&finder->text);
    VEC_FREE(&finder->modules);
    VEC_FREE(&finder->flags);
}

static uint32_t add_module(struct lib_finder *finder, const struct firefox_lib *lib)
{
    struct profile *profile = finder->module_cache.profile;
    struct str name = firefox_text(finder->file, lib->name);
    struct str code_id = firefox_text(finder->file, lib->code_id);
    // A kernel module has the path of its file, but is known by its name in brackets.
    struct str path =
        !lib->path || str_starts_with(name, "[") ? name : firefox_text(finder->file, lib->path);
    finder->text.len = 0;
    for (size_t i = 0; i < code_id.len; i++)
        buffer_add_char(&finder->text, (char)tolower((unsigned char)code_id.ptr[i]));
    struct module module = {profile_intern(profile, path)};
    module.build_id = profile_intern(profile, buffer_str(&finder->text));
    return profile_add_module(profile, module);
}

uint32_t lib_finder_module(struct lib_finder *finder, const struct firefox_lib *lib)
{
    VEC_RESIZE(&finder->modules, finder->file->lib_count, 0xff);
    uint32_t *module = &finder->modules.items[lib->number];
    if (*module == NO_ID)
        *module = add_module(finder, lib);
    return *module;
}

uint32_t lib_finder_flags(struct lib_finder *finder, uint32_t module)
{
    const struct profile *profile = finder->module_cache.profile;
    VEC_RESIZE(&finder->flags, profile->code.modules.len, 0xff);
    uint32_t *flags = &finder->flags.items[module];
    if (*flags == NO_ID)
        *flags =
            module_path_flags(profile_string(profile, profile->code.modules.items[module].path));
    return *flags;
}

// Breakpad's id is the build id's first 16 bytes, padded with zeros and printed as a GUID is: with
// the first three fields reversed.
static bool matches_breakpad_id(struct str build_id, struct str breakpad_id)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    if (!build_id.len || breakpad_id.len < 2 * sizeof order)
        return true; // there is no telling
    for (size_t i = 0; i < 2 * sizeof order; i++) {
        size_t at = 2 * (size_t)order[i / 2] + i % 2;
        if (tolower((unsigned char)breakpad_id.ptr[i]) !=
            (at < build_id.len ? build_id.ptr[at] : '0'))
            return false;
    }
    return true;
}

// Notes in the profile why there is none.
static bool find_offset(struct lib_finder *finder, const struct firefox_lib *lib, uint32_t module,
                        uint64_t address, uint64_t *offset)
{
    const struct binary *binary = module_cache_binary(&finder->module_cache, module);
    enum module_fault fault = MODULE_LACKS_NAMES;
    if (!binary)
        fault = module_cache_fault(&finder->module_cache, module);
    else if (!lib->code_id && !matches_breakpad_id(buffer_str(&binary_file(binary)->build_id),
                                                   firefox_text(finder->file, lib->breakpad_id)))
        fault = MODULE_REBUILT;
    else if (binary_offset_of_relative(binary, address, offset))
        return true;
    profile_set_module_fault(finder->module_cache.profile, module, fault);
    return false;
}

uint32_t lib_finder_location(struct lib_finder *finder, const struct firefox_lib *lib,
                             uint64_t address, uint32_t flags)
{
    struct profile *profile = finder->module_cache.profile;
    uint32_t module = lib ? lib_finder_module(finder, lib) : 0;
    flags |= lib_finder_flags(finder, module);
    uint64_t offset;
    if (module && find_offset(finder, lib, module, address, &offset))
        return profile_add_address(profile, module, offset);
    struct frame unnamed = {.flags = flags | FRAME_SYMBOL};
    return profile_add_location(
        profile, (struct location){module, profile_add_frames(profile, &unnamed, 1), address});
}

const struct firefox_lib *libs_find_mapped(const lib_list *libs, uint64_t address)
{
    size_t low = 0, high = libs->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (libs->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < libs->items[low - 1].end ? &libs->items[low - 1] : NULL;
}
