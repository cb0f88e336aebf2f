#include "perf/places.h"

#include "base/memory.h"

void places_init(struct place_table *places, struct file_table *files)
{
    *places = (struct place_table){files, NEW(struct cached_place, 1 << PLACE_CACHE_BITS)};
}

void places_deinit(struct place_table *places)
{
    free(places->cache);
    VEC_FREE(&places->facts);
}

static uint32_t add_kernel_function(struct file_table *files, uint32_t file, uint64_t address)
{
    struct run *run = files->catalog->run;
    struct frame frame = {.function = run_intern(run, files_path(files, file)),
                          .flags = FRAME_SYMBOL | FRAME_KERNEL};
    uint32_t module = files_module(files, files_add_kernel(files, FILE_KERNEL, STR(MODULE_KERNEL)));
    return run_add_location(run,
                            (struct location){module, run_add_frames(run, &frame, 1), address});
}

// A signal handler "returns" to the very start of a function, and a chain through code without
// frame pointers picks up pointers to functions. No call comes before either.
static bool follows_call(struct file_table *files, uint32_t file, uint64_t offset)
{
    struct binary *binary = catalog_binary(files->catalog, files_module(files, file));
    if (!binary)
        return offset > 0;
    const struct unwind_rule *rule =
        files->list.items[file].is_runtime ? binary_unwind_rule(binary, offset - 1) : NULL;
    return offset && !(rule && rule->is_signal_frame) &&
           !binary_is_only_function_start(binary, offset);
}

static uint32_t add_mapped(struct file_table *files, const struct mapping *mapping,
                           uint64_t address, bool is_after_call)
{
    enum file_kind kind = files->list.items[mapping->file].kind;
    if (kind == FILE_KERNEL_FUNCTION)
        return add_kernel_function(files, mapping->file, address);
    if (kind == FILE_BINARY) {
        address += mapping->offset - mapping->start;
        // What follows a call may belong to another line, inlined call or function.
        if (is_after_call && follows_call(files, mapping->file, address))
            address--;
    }
    return run_add_address(files->catalog->run, files_module(files, mapping->file), address);
}

uint32_t places_add(struct place_table *places, const struct address_space *space, uint64_t address,
                    bool is_after_call, bool is_kernel)
{
    struct file_table *files = places->files;
    const struct mapping *mapping = address_space_find(space, address);
    // A recorder need not say where the kernel is.
    struct mapping kernel = {0};
    if (!mapping && is_kernel) {
        kernel.file = files_add_kernel(files, FILE_KERNEL, STR(MODULE_KERNEL));
        mapping = &kernel;
    }
    struct run *run = files->catalog->run;
    uint32_t location = mapping
                            ? add_mapped(files, mapping, address, is_after_call)
                            : run_add_address(run, 0, run->needs.addresses ? address : NO_ADDRESS);
    if (location >= places->facts.len)
        VEC_RESIZE(&places->facts, (size_t)location + 1, 0);
    places->facts.items[location].is_runtime =
        mapping && files->list.items[mapping->file].is_runtime;
    return location;
}

static struct binary *binary_at(struct place_table *places, uint32_t location, uint64_t *offset)
{
    struct catalog *catalog = places->files->catalog;
    const struct location *place = &catalog->run->code.locations.items[location];
    *offset = place->address;
    return catalog_binary(catalog, place->module);
}

static bool is_trampoline(struct catalog *catalog, uint32_t location)
{
    const struct run *run = catalog->run;
    uint32_t module = run->code.locations.items[location].module;
    if (!(module_path_flags(run_string(run, run->code.modules.items[module].path)) & FRAME_JIT))
        return false;
    struct jit_map *map = catalog_jit_map(catalog, module);
    return map && jit_map_is_pythons(map);
}

const struct unwind_rule *places_read_rule(struct place_table *places, uint32_t location)
{
    uint64_t offset;
    struct binary *binary = binary_at(places, location, &offset);
    struct place_facts *facts = &places->facts.items[location];
    facts->has_rule = true;
    facts->is_trampoline = !binary && is_trampoline(places->files->catalog, location);
    return facts->rule = binary ? binary_unwind_rule(binary, offset) : NULL;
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

static enum start_verdict judge_start(struct place_table *places, uint32_t location)
{
    uint64_t offset;
    struct binary *binary = binary_at(places, location, &offset);
    const char *symbol = binary ? binary_symbol(binary, offset) : NULL;
    if (symbol && is_start_symbol(str_of(symbol)))
        return START_YES;
    const struct unwind_rule *rule = places_rule(places, location);
    if (rule ? rule->is_outermost : binary && binary_is_entry(binary, offset))
        return START_YES;
    return !symbol && places->facts.items[location].is_runtime ? START_PERHAPS : START_NO;
}

enum start_verdict places_start_verdict(struct place_table *places, uint32_t location)
{
    if (places->facts.items[location].start == START_UNASKED)
        places->facts.items[location].start = (uint8_t)judge_start(places, location);
    return places->facts.items[location].start;
}
