#include "views/remedies.h"

#include "base/memory.h"
#include "profile/truncation.h"

// ---- What made a module's code.

enum toolchain { TOOLS_C, TOOLS_RUST, TOOLS_GO, TOOLS_JVM, TOOLS_NODE, TOOLS_PYTHON, TOOLS_JIT };

// A JIT's code is in no file, but its runtime's is. TOOLS_JIT stands for none or several.
static enum toolchain find_runtime(const struct profile *profile)
{
    static const struct {
        const char *prefix;
        enum toolchain tools;
    } runtimes[] = {{"libjvm.", TOOLS_JVM},
                    {"node", TOOLS_NODE},
                    {"libnode.", TOOLS_NODE},
                    {"python", TOOLS_PYTHON},
                    {"libpython", TOOLS_PYTHON}};
    enum toolchain found = TOOLS_JIT;
    for (uint32_t module = 0; module < profile->code.modules.len; module++) {
        struct str name = str_base_name(profile_module_path(profile, module));
        for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
            if (!str_starts_with(name, runtimes[i].prefix))
                continue;
            if (found != TOOLS_JIT && found != runtimes[i].tools)
                return TOOLS_JIT;
            found = runtimes[i].tools;
        }
    }
    return found;
}

// Both have paths, but a demangled C++ symbol has an argument list too.
static bool is_rust_symbol(struct str name)
{
    return memmem(name.ptr, name.len, "::", 2) && !str_find_char(name, '(') &&
           !str_ends_with(name, "@plt");
}

static enum toolchain toolchain_of_frame(const struct profile *profile, const struct frame *frame)
{
    struct str file = profile_string(profile, frame->file);
    struct str function = profile_string(profile, frame->function);
    if (str_ends_with(file, ".go") || str_starts_with(function, "runtime.") ||
        str_is(function, "main.main"))
        return TOOLS_GO;
    bool is_rust = file.len ? str_ends_with(file, ".rs") : is_rust_symbol(function);
    return is_rust ? TOOLS_RUST : TOOLS_C;
}

static uint8_t *find_toolchains(const struct profile *profile)
{
    uint8_t *toolchains = NEW(uint8_t, profile->code.modules.len);
    enum toolchain runtime = find_runtime(profile);
    for (uint32_t module = 0; module < profile->code.modules.len; module++)
        if (module_path_flags(profile_module_path(profile, module)) & FRAME_JIT)
            toolchains[module] = (uint8_t)runtime;
    VEC_EACH (location, &profile->code.locations) {
        struct frame_list frames = profile_frames(profile, location->frames);
        if (frames.len && toolchains[location->module] == TOOLS_C)
            toolchains[location->module] = (uint8_t)toolchain_of_frame(profile, &frames.items[0]);
    }
    return toolchains;
}

static enum toolchain toolchain_of(struct adviser *adviser, uint32_t module)
{
    if (!adviser->toolchains)
        adviser->toolchains = find_toolchains(adviser->profile);
    return adviser->toolchains[module];
}

void adviser_deinit(struct adviser *adviser)
{
    free(adviser->toolchains);
}

// ---- How the profile was made.

static bool has_fact(const struct profile *profile, struct str key, const char *value)
{
    const struct metadata_entry *entry = profile_find_metadata(profile, key);
    return entry && str_is(profile_string(profile, entry->text), value);
}

static bool has_method(const struct profile *profile, const char *method)
{
    return has_fact(profile, STR(META_CALL_GRAPH), method);
}

bool module_is_unusable(const struct profile *profile, uint32_t module)
{
    enum module_fault fault = profile_module_fault(profile, module);
    return fault == MODULE_MISSING || fault == MODULE_REBUILT;
}

static bool is_from_perf(const struct profile *profile)
{
    return profile->format && str_starts_with(str_of(profile->format), "perf-");
}

// ---- Lost samples.

const struct advice *remedy_for_losses(const struct adviser *adviser)
{
    static const struct advice for_perf = {
        "record with a lower %s, or give perf larger buffers with -m", {SETTING_FREQUENCY}};
    static const struct advice for_copies = {"record with a lower %s, or with %s fp",
                                             {SETTING_FREQUENCY, SETTING_CALL_GRAPH}};
    static const struct advice for_chains = {"record with a lower %s", {SETTING_FREQUENCY}};
    static const struct advice for_tracepoint = {"record a rarer event, or less work at once"};
    const struct profile *profile = adviser->profile;
    if (is_from_perf(profile))
        return &for_perf;
    // Every hit of a tracepoint is sampled, whatever the frequency.
    const struct metadata_entry *period = profile_find_metadata(profile, STR(META_PERIOD));
    if (period && str_is(profile_string(profile, period->unit), UNIT_COUNT))
        return &for_tracepoint;
    return has_method(profile, CALL_GRAPH_DWARF) ? &for_copies : &for_chains;
}

// ---- Missing names.

#define JVM_FRAMES "-XX:+PreserveFramePointer"
#define JVM_MAP "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit " JVM_FRAMES

static const struct advice for_unmapped = {"the recording doesn't say what was mapped there"};

static const struct advice *remedy_for_jit_names(struct adviser *adviser, uint32_t module)
{
    static const struct advice for_no_map[] = {
        [TOOLS_JVM] = {"have the JVM write this map, with " JVM_MAP},
        [TOOLS_NODE] = {"have Node write this map, with node --perf-basic-prof "
                        "--interpreted-frames-native-stack"},
        [TOOLS_PYTHON] = {"have the JIT write this map; Python's own does so with python -X perf"},
        [TOOLS_JIT] = {"have the JIT write this map, as with node --perf-basic-prof or " JVM_MAP},
    };
    static const struct advice for_gaps = {
        "the map doesn't list that code, which the JIT may have discarded before writing it"};
    return profile_module_fault(adviser->profile, module) == MODULE_LACKS_NAMES
               ? &for_gaps
               : &for_no_map[toolchain_of(adviser, module)];
}

static const struct advice *remedy_for_kernel_names(const struct profile *profile, uint32_t module)
{
    static const struct advice by_fault[] = {
        [MODULE_VALID] = {"make the profile again as root, who may see /proc/kallsyms"},
        [MODULE_MISSING] = {"the kernel hid its names; 'scorch doctor' says how to record them"},
        [MODULE_REBUILT] = {"another kernel was recorded; give %s a folder with its proc/kallsyms, "
                            "or %s one with its vmlinux",
                            {SETTING_SYMFS, SETTING_DEBUG_DIR}},
        [MODULE_LACKS_NAMES] = {"/proc/kallsyms doesn't list that code"},
    };
    static const struct advice for_perf = {
        "read the recording as root, who may see /proc/kallsyms"};
    enum module_fault fault = profile_module_fault(profile, module);
    return fault == MODULE_MISSING && is_from_perf(profile) ? &for_perf : &by_fault[fault];
}

const struct advice *remedy_for_names(struct adviser *adviser, uint32_t module)
{
    static const struct advice by_fault[] = {
        [MODULE_VALID] = {"give it debug symbols, and make the profile again"},
        [MODULE_MISSING] = {"the file is missing; say where it is with %s", {SETTING_SYMFS}},
        [MODULE_REBUILT] = {"the file is not the build that was recorded; record again, or say "
                            "where the recorded build is with %s",
                            {SETTING_SYMFS}},
        [MODULE_LACKS_NAMES] = {"build it without stripping, or say where its debug symbols are "
                                "with %s",
                                {SETTING_DEBUG_DIR}},
    };
    static const struct advice for_package = {
        "install its debug symbols, or say where they are with %s", {SETTING_DEBUG_DIR}};
    static const struct advice for_no_file = {"that code is in no file that could name it"};
    static const char *const system_folders[] = {"/usr/", "/lib", "/bin/", "/sbin/", NULL};
    struct str path = profile_module_path(adviser->profile, module);
    enum module_fault fault = profile_module_fault(adviser->profile, module);
    if (!path.len)
        return &for_unmapped;
    if (module_path_flags(path) & FRAME_JIT)
        return remedy_for_jit_names(adviser, module);
    if (module_path_flags(path) & FRAME_KERNEL)
        return remedy_for_kernel_names(adviser->profile, module);
    if (str_starts_with(path, "["))
        return &for_no_file;
    if (fault == MODULE_LACKS_NAMES && str_starts_with_any(path, system_folders))
        return &for_package;
    return &by_fault[fault];
}

// ---- Stacks that stop short.

// Go and V8 always keep frame pointers, so no flag would help them.
static const struct advice for_frame_pointers[] = {
    [TOOLS_C] = {"build it and its callers with -fno-omit-frame-pointer"},
    [TOOLS_RUST] = {"build it with RUSTFLAGS='-C force-frame-pointers=yes'"},
    [TOOLS_GO] = {"Go's own profiler, runtime/pprof, can follow these stacks"},
    [TOOLS_JVM] = {"run java with " JVM_FRAMES},
    [TOOLS_NODE] = {"Node's own profiler, node --cpu-prof, can follow these stacks"},
    [TOOLS_PYTHON] = {"use a Python that was built with -fno-omit-frame-pointer"},
    [TOOLS_JIT] = {"have the JIT keep frame pointers, as with java " JVM_FRAMES},
};

// The marks came with the input, which doesn't say how its stacks were found.
static const struct advice for_unknown_method = {
    "'scorch info' on the recording that this was made from names the remedy"};

const struct advice *remedy_for_broken(struct adviser *adviser, uint32_t module)
{
    static const struct advice for_unwinding = {"record with %s dwarf", {SETTING_CALL_GRAPH}};
    static const struct advice for_tables[] = {
        [TOOLS_C] = {"build it with -fasynchronous-unwind-tables -fno-omit-frame-pointer"},
        [TOOLS_RUST] = {"build it with RUSTFLAGS='-C force-unwind-tables=yes -C "
                        "force-frame-pointers=yes'"},
    };
    const struct profile *profile = adviser->profile;
    struct str path = profile_module_path(profile, module);
    bool was_unwound = has_method(profile, CALL_GRAPH_DWARF);
    if (!was_unwound && !has_method(profile, CALL_GRAPH_FRAME_POINTERS))
        return &for_unknown_method;
    if (module_is_unusable(profile, module) && !module_path_flags(path))
        return remedy_for_names(adviser, module);
    enum toolchain tools = toolchain_of(adviser, module);
    // A JVM's code has no tables, so only scorch's own recorder can unwind it.
    if (!was_unwound && (tools != TOOLS_JVM || !is_from_perf(profile)))
        return &for_unwinding;
    if (!path.len)
        return &for_unmapped;
    return tools < COUNT_OF(for_tables) ? &for_tables[tools] : &for_frame_pointers[tools];
}

const struct advice *remedy_for_truncated(struct adviser *adviser, uint32_t module)
{
    static const struct advice for_jfr = {
        "allow deeper stacks, with java -XX:FlightRecorderOptions:stackdepth=2048"};
    static const struct advice for_copy = {"copy more of each stack, with %s dwarf,65528",
                                           {SETTING_CALL_GRAPH}};
    static const struct advice for_chain = {
        "allow deeper stacks, with sudo sysctl kernel.perf_event_max_stack=1024"};
    const struct profile *profile = adviser->profile;
    struct str cause = STR(META_TRUNCATED_BY);
    if (has_method(profile, CALL_GRAPH_JVM))
        return &for_jfr;
    if (has_method(profile, CALL_GRAPH_FRAME_POINTERS) ||
        has_fact(profile, cause, truncation_name(TRUNCATED_BY_CHAIN_LENGTH)))
        return &for_chain;
    if (has_fact(profile, cause, truncation_name(TRUNCATED_BY_KERNELS_COPY)))
        return &for_frame_pointers[toolchain_of(adviser, module)];
    return has_method(profile, CALL_GRAPH_DWARF) ? &for_copy : &for_unknown_method;
}
