#include "record/runtimes/dotnet.h"

#include <inttypes.h>

#include "base/memory.h"
#include "record/process/proc.h"
#include "record/runtimes/leftovers.h"

// A map without a jitdump. The zero tells this setting from one that a script has made.
#define VARIABLE "DOTNET_PerfMapEnabled"
#define ONLY_A_MAP "03"

struct dotnet {
    struct runtime_host *host;
    bool has_asked;
    struct leftovers leftovers;
};

static void *dotnet_open(struct runtime_host *host)
{
    struct dotnet *dotnet = NEW(struct dotnet, 1);
    dotnet->host = host;
    leftovers_init(&dotnet->leftovers);
    return dotnet;
}

static void dotnet_prepare(void *state, struct environment *environment)
{
    static const char *const settings[] = {VARIABLE, "COMPlus_PerfMapEnabled",
                                           "DOTNET_PerfMapJitDumpPath",
                                           "COMPlus_PerfMapJitDumpPath"};
    struct dotnet *dotnet = state;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (environment_get(environment, settings[i]))
            return;
    environment_set(environment, VARIABLE, ONLY_A_MAP);
    dotnet->has_asked = true;
}

// A process that is gone had no time to want a map. One that may not be read is another user's.
static bool has_our_setting(uint32_t pid)
{
    CLEANUP(buffer_deinit) struct buffer value = {0};
    environment_read(pid, VARIABLE, &value);
    environment_read(pid, "COMPlus_PerfMapEnabled", &value);
    return str_is(buffer_str(&value), ONLY_A_MAP) || (!value.len && !proc_is_alive(pid));
}

// A program that is one file has the runtime linked in, but still maps its code in this way.
static bool dotnet_preview(void *state, const struct mmap_record *mapping)
{
    struct dotnet *dotnet = state;
    bool is_first_code = str_starts_with(mapping->path, "/memfd:doublemapper") && !mapping->offset;
    if (!dotnet->has_asked ||
        !(is_first_code || str_is(str_base_name(mapping->path), "libcoreclr.so")) ||
        !has_our_setting(mapping->pid))
        return false;
    leftovers_add(&dotnet->leftovers, "/tmp/perf-%" PRIu32 ".map", mapping->pid);
    // Versions before 8 write these too.
    leftovers_add(&dotnet->leftovers, "/tmp/perfinfo-%" PRIu32 ".map", mapping->pid);
    leftovers_add(&dotnet->leftovers, "/tmp/jit-%" PRIu32 ".dump", mapping->pid);
    return false;
}

// Processes need no state of their own.
static void *dotnet_notice(void *state, void *process, const struct runtime_mapping *mapping)
{
    return str_is(str_base_name(mapping->record->path), "libcoreclr.so") ? state : process;
}

// Returns 0 unless the frame is of a managed method whose name is known.
static uint32_t method_of(const struct runtime_sample *sample, const struct unwound_frame *frame)
{
    struct location_cache *cache = &sample->walker->location_cache;
    if (!location_cache_is_jit(cache, frame->location))
        return 0;
    uint32_t named = jit_process_locate(location_cache_jit(cache, frame->location), frame->location,
                                        cache->info.items[frame->location].is_in_call,
                                        sample->stack->moment, &(bool){0});
    const struct profile *profile = sample->walker->profile;
    struct frame_list frames = profile_frames(profile, profile->code.locations.items[named].frames);
    return frames.len ? frames.items[0].function : 0;
}

// A method that is recompiled in the middle of a loop goes on in a new frame, whose record has the
// old frame's link but an address in the old code. So the method seems to be its own caller. The
// true caller's address is in the old frame's record, which is the next with the same link.
static void find_caller_of_replaced(const struct runtime_sample *sample,
                                    struct unwound_frame *frame)
{
    const struct unwound_stack *stack = sample->stack;
    struct unwound_frame *caller = frame + 1;
    uint64_t offset = caller->stack_pointer - 2 * sizeof(uint64_t) - stack->copy_address;
    if (!caller->stack_pointer || offset >= stack->copy.len || !method_of(sample, frame) ||
        method_of(sample, frame) != method_of(sample, caller))
        return;
    struct str words = str_skip(stack->copy, offset);
    for (size_t i = 2; i + 1 < words.len / sizeof(uint64_t); i += 2) {
        uint64_t link = word_at(words, 0), end = caller->stack_pointer + i * sizeof link;
        if (end > link)
            return;
        if (word_at(words, i) != link)
            continue;
        uint64_t address = word_at(words, i + 1);
        *caller = (struct unwound_frame){address, end,
                                         location_cache_find(&sample->walker->location_cache,
                                                             sample->space, address, true, false)};
        return;
    }
}

// The runtime's native code is machinery where it leads to managed code. Its precompiled methods,
// which no map names, are library.
static void dotnet_edit(void *state, void *process, const struct runtime_sample *sample)
{
    static const char *const native[] = {"libcoreclr.so", "libclrjit.so",     "libclrgc",
                                         "libhostfxr.so", "libhostpolicy.so", NULL};
    static const char *const libraries[] = {"System.", "libSystem.", NULL};
    struct runtime_host *host = ((struct dotnet *)state)->host;
    const struct profile *profile = host->profile;
    struct unwound_stack *stack = sample->stack;
    for (size_t i = stack->kernel_frames; i + 1 < stack->frames.len; i++)
        find_caller_of_replaced(sample, &stack->frames.items[i]);
    bool leads_to_managed = false;
    VEC_EACH (frame, &stack->frames) {
        uint32_t module = profile->code.locations.items[frame->location].module;
        struct str name = str_base_name(profile_module_path(profile, module));
        bool is_native = str_starts_with_any(name, native) || str_is(name, "dotnet");
        if (location_cache_is_jit(&sample->walker->location_cache, frame->location))
            leads_to_managed = true;
        else if (is_native && leads_to_managed)
            runtime_fold(host, frame);
        else if (is_native || str_starts_with_any(name, libraries))
            runtime_mark_as_library(host, frame);
    }
}

static void dotnet_close(void *state)
{
    struct dotnet *dotnet = state;
    leftovers_close(&dotnet->leftovers);
    free(dotnet);
}

const struct runtime runtime_dotnet = {
    .name = ".NET",
    .open = dotnet_open,
    .prepare = dotnet_prepare,
    .preview_server = dotnet_preview,
    .preview_mapping = dotnet_preview,
    .notice = dotnet_notice,
    .edit = dotnet_edit,
    .close = dotnet_close,
};
